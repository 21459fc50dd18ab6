"""Ledgers on real servers, outside pytest, for the benchmarks of shared ledgers."""

import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import ledgers, postgres_servers, s3_servers
from support.sandbox import Sandbox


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
            ledger = ledgers.S3(box, undo.enter_context(s3_servers.minio(root)))
            if not proxied:
                box.env["AWS_ENDPOINT_URL"] = ledger.direct
        else:
            ledger = {"local": ledgers.Local, "git": ledgers.GitPath, "http": ledgers.GitHttp}[
                kind
            ](box)
        undo.enter_context(closing(ledger))
        undo.enter_context(closing(box))
        yield ledger.use()
