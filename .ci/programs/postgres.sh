# The server and the connection pooler, for PostgreSQL ledgers and for the rule psql.
from_debian pgbouncer postgresql
# The newest release too, under a name that does not hide Debian's.
from_conda postgres postgresql
ln -sf "$tools/postgres/bin/psql" "$tools/bin/psql-newest"
