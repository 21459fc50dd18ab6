# The server and the connection pooler for PostgreSQL ledgers.
from_debian pgbouncer postgresql
