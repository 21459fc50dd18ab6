"""Ledgers on real servers, outside pytest, for the benchmarks of shared ledgers."""

import signal
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import ledgers, postgres_servers, s3_servers
from support.sandbox import Sandbox

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped


class Minio:
    """Can be crashed and started, as a PostgreSQL server can."""

    def __init__(self, directory):
        self._directory, self._running, self.port = directory, ExitStack(), None
        self.crash = self.close = self._running.close
        self.start()

    def start(self):
        self.port = self._running.enter_context(s3_servers.minio(self._directory, self.port))


@contextmanager
def fresh(kind, proxied=False):
    """An empty ledger of this kind in its sandbox: local, git, http, minio or postgres."""
    with ExitStack() as undo:
        root = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="idemrun-bench-")))
        box = Sandbox(root)
        if kind == "postgres":
            server = undo.enter_context(postgres_servers.server())
            ledger = ledgers.Postgres(box, server, None if proxied else server.port)
        elif kind == "minio":
            server = undo.enter_context(closing(Minio(root)))
            ledger = ledgers.S3(box, server.port)
            ledger.server = server
            if not proxied:
                box.env["AWS_ENDPOINT_URL"] = ledger.direct
        else:
            ledger = {"local": ledgers.Local, "git": ledgers.GitPath, "http": ledgers.GitHttp}[
                kind
            ](box)
        undo.enter_context(closing(ledger))
        undo.enter_context(closing(box))
        yield ledger.use()
