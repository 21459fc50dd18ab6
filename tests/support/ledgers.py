"""A sandbox's ledger on each kind of store, with a way to its bytes that does not use idemrun."""

import base64
import os
import subprocess
from urllib.parse import quote

import pytest
from ruamel.yaml import YAML

from idemrun.ledger.postgres.postgres_backend import TABLE

from support import s3_servers
from support.git import git, make_checkout
from support.postgres_proxy import PostgresProxy
from support.postgres_servers import PASSWORD, USER
from support.proxy import Proxy, Reply, forwarding
from support.sandbox import Sandbox

SUFFIX = ".ledger.yaml"
TOKEN = "dummy-token-0123456789"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class Ledger:
    """`place` is how idemrun should name it. `files` maps the names in it to their bytes."""

    proxy = None
    secrets = ()

    def __init__(self, box: Sandbox, place, given=None):
        self.box, self.place, self.given = box, place, given or place

    def use(self):
        self.box.env["IDEMRUN_LEDGER"] = self.given
        return self

    def host(self, name, clock=0):
        """Another machine, whose wall clock is `clock` seconds ahead."""
        other = self.box.host(name)
        if clock:
            shift = f"import time\nreal = time.time\ntime.time = lambda: real() + {clock}\n"
            (other.root / "sitecustomize.py").write_text(shift)
            other.env["PYTHONPATH"] = str(other.root)
        return other

    def record(self, slug):
        return YAML(typ="safe", pure=True).load(self.files().get(slug + SUFFIX, b""))

    def close(self):
        if self.proxy:
            self.proxy.close()


class Local(Ledger):
    def __init__(self, box):
        super().__init__(box, str(box.ledger))

    def files(self):
        return {path.name: path.read_bytes() for path in self.box.ledger.glob("[!.]*")}

    def plant(self, files):
        self.box.ledger.mkdir(exist_ok=True)
        for name, data in files.items():
            (self.box.ledger / name).write_bytes(data)


class GitPath(Ledger):
    def __init__(self, box):
        self.origin = make_checkout(box)
        super().__init__(box, f"git+file://{self.origin}", "git+origin")

    def host(self, name, clock=0):
        other = super().host(name, clock)
        git(other, "init", "-q")
        self.connect(other)
        return other

    def connect(self, box):
        git(box, "config", "remote.origin.url", self.origin)

    def _git(self, *arguments, data=b""):
        command = ["git", f"--git-dir={self.origin}", *arguments]
        options = {"input": data, "env": self.box.env, "stdout": subprocess.PIPE}
        return subprocess.run(command, check=True, **options).stdout

    def refs(self):
        return self._git("for-each-ref", "--format=%(refname)").decode().split()

    def files(self):
        refs = [ref for ref in self.refs() if ref.startswith("refs/idemrun/")]
        batch = self._git(
            "cat-file", "--batch", data="".join(f"{ref}:record.yaml\n" for ref in refs).encode()
        )
        found = {}
        for ref in refs:
            header, _, batch = batch.partition(b"\n")
            size = int(header.split()[-1])
            found[ref.removeprefix("refs/idemrun/")], batch = batch[:size], batch[size + 1 :]
        return found

    def plant(self, files, path=b"record.yaml"):
        commit = b"commit refs/idemrun/%b\ncommitter t <t@example.invalid> 0 +0000\ndata 0\n"
        stream = b"".join(
            commit % name.encode() + b"M 644 inline %b\ndata %d\n%b\n" % (path, len(data), data)
            for name, data in files.items()
        )
        self._git("fast-import", "--quiet", "--force", data=stream)


class GitHttp(GitPath):
    """Behind git's own HTTP backend, with the token where actions/checkout keeps it."""

    secrets = (TOKEN, BASIC)

    def __init__(self, box):
        super().__init__(box)
        self.proxy = Proxy(self._serve)
        self.url = f"http://{self.proxy.address}/origin.git"
        self.place = f"git+{self.url}"
        self.connect(box)

    def connect(self, box, basic=BASIC):
        credentials = box.root / "git-credentials.config"
        header = f"http.http://{self.proxy.address}/.extraheader"
        git(box, "config", "--file", credentials, header, f"AUTHORIZATION: basic {basic}")
        git(box, "config", f"includeIf.gitdir:{box.work.resolve()}/.git.path", credentials)
        git(box, "config", "remote.origin.url", self.url)

    def _serve(self, request):
        given = request.headers.get_all("Authorization", [])
        if len(given) > 1:  # as GitHub does
            return Reply(400, (("Content-Type", "text/plain"),), b"Duplicate header\n")
        if [value.split()[-1] for value in given] != [BASIC]:
            headers = (("WWW-Authenticate", 'Basic realm="git"'), ("Content-Type", "text/plain"))
            return Reply(401, headers, f"Bad credentials: {given}\n".encode())
        path, _, query = request.path.partition("?")
        env = {
            **self.box.env,
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.origin.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers["Git-Protocol"] or "",
            "HTTP_CONTENT_ENCODING": request.headers["Content-Encoding"] or "",
            "CONTENT_TYPE": request.headers["Content-Type"] or "",
            "REMOTE_USER": "ci",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        cgi = subprocess.run(
            ["git", "http-backend"], input=request.body, env=env, capture_output=True
        )
        head, _, body = cgi.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Reply(int(headers.pop("Status", "200")[:3]), tuple(headers.items()), body)


class S3(Ledger):
    secrets = (s3_servers.ACCESS_KEY, s3_servers.SECRET_KEY)

    def __init__(self, box, port):
        self.bucket, self.client = f"b{os.urandom(8).hex()}", s3_servers.client(port)
        self.client.create_bucket(Bucket=self.bucket)
        super().__init__(box, f"s3://{self.bucket}/ci/ledger")
        self.proxy, self.direct = Proxy(forwarding(port)), f"http://127.0.0.1:{port}"
        box.env |= {
            "AWS_ENDPOINT_URL": f"http://{self.proxy.address}",
            "AWS_ACCESS_KEY_ID": s3_servers.ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": s3_servers.SECRET_KEY,
        }

    def _bytes(self, key):
        return self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read()

    def files(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket)
        keys = [key for key in pages.search("Contents[].Key") if key and "/." not in key]
        return {key.removeprefix("ci/ledger/"): self._bytes(key) for key in keys}

    def plant(self, files):
        for name, data in files.items():
            self.client.put_object(Bucket=self.bucket, Key=f"ci/ledger/{name}", Body=data)


class Postgres(Ledger):
    """An empty database, reached through a proxy or on `port`."""

    def __init__(self, box, server, port=None):
        self.server, self.database = server, f"d{os.urandom(8).hex()}"
        server.sql(f"CREATE DATABASE {self.database} OWNER {USER}")
        self.secrets = (PASSWORD, quote(PASSWORD, safe=""))
        self.proxy = None if port else PostgresProxy(server.port)
        address = f"127.0.0.1:{port}" if port else self.proxy.address
        super().__init__(box, f"postgresql://{USER}@{address}/{self.database}", self.url(address))

    def host(self, name, clock=0):
        other = super().host(name, clock)
        other.env["PGPASSWORD"] = PASSWORD  # for a pasted line
        return other

    def close(self):
        super().close()
        # Each is 300 files. Left to pile up, they take many seconds to delete with the server.
        self.server.sql(f"DROP DATABASE {self.database} WITH (FORCE)")

    def url(self, address, user=USER):
        return f"postgres://{user}:{self.secrets[1]}@{address}/{self.database}"

    def sql(self, statement, values=None):
        return self.server.sql(statement, values, self.database)

    def _has_table(self):
        return self.sql("SELECT to_regclass('idemrun.records')") != [(None,)]

    def files(self):
        query = "SELECT name, data FROM idemrun.records WHERE ledger = ''"
        return dict(self.sql(query)) if self._has_table() else {}

    def plant(self, files):
        if not self._has_table():
            self.sql(f"SET ROLE {USER}; CREATE SCHEMA idemrun; {TABLE}")
        self.sql(
            "INSERT INTO idemrun.records SELECT '', * FROM unnest(%s::text[], %s::bytea[]) "
            "ON CONFLICT (ledger, name) DO UPDATE SET data = excluded.data",
            (list(files), list(files.values())),
        )


def on(*kinds, by_default=1):
    """Run a test with its `ledger` on each of these kinds of store.

    `tests/run` takes the first `by_default` of them, except those whose server is a system
    program. The others are thorough, and so left to CI.
    """
    cheap = set(kinds[:by_default]) & {"local", "git", "http", "moto"}
    thorough = [pytest.mark.thorough]
    cases = [pytest.param(kind, marks=[] if kind in cheap else thorough) for kind in kinds]
    return pytest.mark.parametrize("ledger", cases, indirect=True)
