"""A database of one test's own, as the target of psql."""

import secrets

from support.postgres_servers import PASSWORD, USER, connect
from support.sandbox import until

EFFECT = "INSERT INTO effects VALUES ('a');\n"
# A script waits here for as long as a test holds `Database.closed_gate`.
GATE = "SELECT FROM pg_advisory_xact_lock_shared(7);\n"


class Database:
    def __init__(self, server, box, user=USER):
        self.server, self.box, self.name = server, box, f"db_{secrets.token_hex(4)}"
        server.sql(f"CREATE DATABASE {self.name} OWNER {USER}")
        self.sql(f"CREATE TABLE effects (what text); ALTER TABLE effects OWNER TO {USER}")
        self.url = self.url_for(user)
        box.env["PGPASSWORD"] = PASSWORD
        box.env["PATH"] = f"{box.env['PATH'].partition(':')[0]}:{server.programs}:{box.env['PATH']}"

    def url_for(self, user=USER, port=None):
        return f"postgresql://{user}@127.0.0.1:{port or self.server.port}/{self.name}"

    def sql(self, statement, values=None):
        return self.server.sql(statement, values, self.name)

    def effects(self):
        return [what for (what,) in self.sql("SELECT what FROM effects ORDER BY 1")]

    def witnesses(self):
        """Whether each key's witness is complete, or None if there is no table of them."""
        if self.sql("SELECT to_regclass('idemrun.witness')") == [(None,)]:
            return None
        return dict(self.sql("SELECT key, complete FROM idemrun.witness"))

    def write(self, text, name="a.sql"):
        path = self.box.work / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def line(self, *options, psql=("-f", "a.sql"), url=None):
        return ("--auto", "--key", "k", *options, "--", "psql", url or self.url, *psql)

    def run(self, *options, psql=("-f", "a.sql"), url=None, **how):
        return self.box.run(*self.line(*options, psql=psql, url=url), **how)

    def closed_gate(self):
        """A connection. Close it to let the scripts at GATE go on."""
        connection = connect(self.server.port, self.name)
        connection.execute("SELECT pg_advisory_lock(7)")
        return connection

    def await_waiting(self, count=1):
        """Wait until that many sessions are waiting for a lock."""
        self._await_sessions("wait_event_type = 'Lock'", count)

    def await_quiet(self):
        self._await_sessions(f"usename = '{USER}'", 0)

    def _await_sessions(self, condition, count):
        query = f"SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND {condition}"
        until(lambda: self.sql(query, [self.name]) == [(count,)])
