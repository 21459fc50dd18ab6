"""Real npm and Python registries on loopback, with no uplink, and their real clients."""

import hashlib
import io
import json
import tarfile
import zipfile
from base64 import b64encode
from contextlib import contextmanager, suppress

from support import proxy
from support.programs import need
from support.s3_servers import free_ports, running

USER, PASSWORD = "team", "s3cret-pass"
_VERDACCIO = """
storage: storage
auth: {htpasswd: {file: htpasswd, max_users: -1}}
packages: {"**": {access: $authenticated, publish: $authenticated}}
web: {enable: false}
log: {type: stdout, level: warn}
"""


@contextmanager
def _serving(directory, command, port):
    digest = b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
    (directory / "htpasswd").write_text(f"{USER}:{{SHA}}{digest}\n")
    store = proxy.forwarding(port)

    def answers():
        with suppress(OSError):
            return store(proxy.Request("GET", "/", {}, b""))

    with running(directory, command, answers):
        yield store


def verdaccio(directory):
    """Gives the function that sends it a request. Even reading needs a login."""
    (port,) = free_ports(1)
    (directory / "config.yaml").write_text(_VERDACCIO)
    command = [need("verdaccio", "npm"), "-c", "config.yaml", "-l", f"127.0.0.1:{port}"]
    return _serving(directory, command, port)


def pypiserver(directory):
    """Like `verdaccio`. For a project that it lacks, it redirects to a closed port."""
    port, closed = free_ports(2)
    (directory / "packages").mkdir()
    command = [need("pypi-server", "twine"), "run", "-i", "127.0.0.1", "-p", str(port)]
    command += ["-P", "htpasswd", "-a", "update,list,download", "--server", "wsgiref"]
    command += ["--fallback-url", f"http://127.0.0.1:{closed}/simple/", "packages"]
    return _serving(directory, command, port)


class Registry:
    """One test's way to a server, through a proxy that counts the uploads which were accepted."""

    def __init__(self, box, server):
        self.box, self._server, self.accepted = box, server, 0
        self.name = f"pkg{hashlib.sha256(bytes(box.root)).hexdigest()[:10]}"
        self.before = self.after = lambda kind: None  # for `crash_at`, which waits for "upload"
        self.upload_rule = proxy.passing
        self.proxy = proxy.Proxy(self._store)
        self.url = f"http://{self.proxy.address}/"
        self.log_in(PASSWORD)

    def _store(self, request):
        if request.method == "GET":
            return self._server(request)
        return self.upload_rule(request, self._upload)

    def _upload(self, request):
        self.before("upload")
        reply = self._server(request)
        self.accepted += reply.status in (200, 201)
        self.after("upload")
        return reply

    def close(self):
        self.proxy.close()


class NpmRegistry(Registry):
    command = ("npm", "publish")

    @property
    def id(self):
        return f"{self.name}@1.0.0"

    def log_in(self, password):
        (self.box.home / ".npmrc").write_text(
            f"registry={self.url}\n{self.login(password)}\nupdate-notifier=false\n"
            "fetch-retry-mintimeout=1\nfetch-retry-maxtimeout=1\n"
        )

    def login(self, password=PASSWORD):
        return f"//{self.proxy.address}/:_auth={b64encode(f'{USER}:{password}'.encode()).decode()}"

    def build(self, text="one", directory=".", **fields):
        place = self.box.work / directory
        place.mkdir(parents=True, exist_ok=True)
        manifest = {"name": self.name, "version": "1.0.0", "files": ["index.js"], **fields}
        (place / "package.json").write_text(json.dumps(manifest))
        (place / "index.js").write_text(f"// {text}\n")


class PythonRegistry(Registry):
    command = ("twine", "upload", "dist/*.whl")

    @property
    def id(self):
        return f"{self.name}-1.0.0-py3-none-any.whl"

    @property
    def sdist(self):
        return f"{self.name}-1.0.0.tar.gz"

    def log_in(self, password):
        self.box.env |= {"TWINE_REPOSITORY_URL": self.url, "TWINE_NON_INTERACTIVE": "1"}
        self.box.env |= {"TWINE_USERNAME": USER, "TWINE_PASSWORD": password}

    def build(self, text="one"):
        """A wheel and a source distribution in dist/."""
        dist, stem = self.box.work / "dist", f"{self.name}-1.0.0"
        dist.mkdir(exist_ok=True)
        metadata = f"Metadata-Version: 2.1\nName: {self.name}\nVersion: 1.0.0\nSummary: {text}\n"
        with zipfile.ZipFile(dist / self.id, "w") as wheel:
            wheel.writestr(zipfile.ZipInfo(f"{stem}.dist-info/METADATA"), metadata)
        with tarfile.open(dist / self.sdist, "w:gz") as sdist:
            for name in ("PKG-INFO", "README"):
                member = tarfile.TarInfo(f"{stem}/{name}")
                member.size = len(metadata)
                sdist.addfile(member, io.BytesIO(metadata.encode()))


def everything_written(box):
    """All that idemrun keeps on disk: the ledger, and its state directory."""
    paths = [*box.ledger.rglob("*"), *(box.home / ".local").rglob("*")]
    return "".join(f"{p}\n{p.read_text(errors='replace')}" for p in paths if p.is_file())
