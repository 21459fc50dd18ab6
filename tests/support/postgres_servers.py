"""PostgreSQL, its standby and PgBouncer, on loopback. None of them will run as root."""

import glob
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from support.programs import need
from support.s3_servers import free_ports
from support.sandbox import until

USER, PASSWORD = "jobs", "hush-p@ss/0123#4"  # a dummy that needs escaping in a URL
_NOBODY = pwd.getpwnam("nobody")
_UNPRIVILEGED = (
    {} if os.geteuid() else {"user": _NOBODY.pw_uid, "group": _NOBODY.pw_gid, "extra_groups": []}
)


def _program(name):
    """Debian keeps the server's programs off PATH, so `psql` stands for them there."""
    need("psql")
    places = [*sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True), "/usr/sbin"]
    return shutil.which(name, path=":".join(places)) or need(name)


def programs_of(release):
    """The directory of Debian's programs, or of the newest ones, which .ci/install adds."""
    return Path(_program("initdb") if release == "debian" else need("psql-newest")).resolve().parent


@contextmanager
def _directory():
    """Not under pytest's, which only its own user may enter."""
    with tempfile.TemporaryDirectory(prefix="idemrun-pg-", dir="/tmp") as made:
        if _UNPRIVILEGED:
            os.chown(made, _NOBODY.pw_uid, _NOBODY.pw_gid)
        yield Path(made)


def connect(port, database="postgres", user="admin"):
    where = {"host": "127.0.0.1", "port": port, "dbname": database, "user": user}
    return psycopg.connect(**where, password=PASSWORD, autocommit=True)


class Server:
    def __init__(self, directory, release):
        self.directory, (self.port,) = directory, free_ports(1)
        self.programs = programs_of(release)

    def _call(self, name, *arguments, check=True):
        options = {"cwd": self.directory, "env": {"LC_ALL": "C"}, **_UNPRIVILEGED}
        command = [self.programs / name, "-D", "data", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not (check and done.returncode), done.stderr

    def create(self):
        self._call("initdb", "--no-sync", "--username=admin", "--encoding=UTF8", "--auth=trust")
        (self.directory / "data/pg_hba.conf").write_text(
            "host all,replication admin 127.0.0.1/32 trust\n"
            "host all all 127.0.0.1/32 scram-sha-256\n"
            "local all all scram-sha-256\n"
        )
        self.start()
        self.sql(f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'")

    def follow(self, primary):
        source = ("-h", "127.0.0.1", "-p", str(primary.port), "-U", "admin")
        self._call("pg_basebackup", *source, "-R", "--no-sync", "--checkpoint=fast")
        self.start()
        primary.set("synchronous_standby_names", "*")
        until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])

    def start(self):
        # Unless idemrun asks for more, a commit that was answered is lost in a crash.
        # Only the server is ever crashed, not its machine, so writing is as good as syncing.
        careless = "-c synchronous_commit=off -c wal_writer_delay=10s -c fsync=off"
        where = f"-h 127.0.0.1 -p {self.port} -k {self.directory}"
        self._call("pg_ctl", "start", "-l", "log", "-o", f"{where} {careless}")

    def crash(self, check=True):
        self._call("pg_ctl", "stop", "-m", "immediate", check=check)

    def promote(self):
        self._call("pg_ctl", "promote")

    def set(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        self.sql("SELECT pg_reload_conf()")

    def sql(self, statement, values=None, database="postgres"):
        with connect(self.port, database) as connection:
            connection.execute("SET synchronous_commit = local")
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def server(standby_of=None, release="debian"):
    with _directory() as directory:
        made = Server(directory, release)
        try:
            made.follow(standby_of) if standby_of else made.create()
            yield made
        finally:
            made.crash(check=False)


@contextmanager
def pgbouncer(behind):
    """In transaction mode, handing each transaction to another of its few connections."""
    (port,) = free_ports(1)
    with _directory() as directory:
        (directory / "users").write_text(f'"{USER}" "{PASSWORD}"\n')
        (directory / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={behind.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
            "default_pool_size = 4\nserver_round_robin = 1\nserver_idle_timeout = 5\n"
            "server_reset_query_always = 1\n"
        )
        command = [_program("pgbouncer"), "--quiet", "ini"]
        process = subprocess.Popen(command, cwd=directory, env={}, **_UNPRIVILEGED)

        def answers():
            assert process.poll() is None
            with suppress(psycopg.OperationalError), connect(port, user=USER):
                return True

        try:
            until(answers)
            yield port
        finally:
            process.kill()
            process.wait()
