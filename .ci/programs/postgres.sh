# The server and the connection pooler, for PostgreSQL ledgers and for the rule psql.
from_debian pgbouncer postgresql
# The newest release too, under a name that does not hide Debian's.
from_conda postgres postgresql
ln -sf "$tools/postgres/bin/psql" "$tools/bin/psql-newest"
# A real project, for its folder of migrations.
from_pypi migrations --no-deps procrastinate==3.10.0
on_path migrations/bin/procrastinate
