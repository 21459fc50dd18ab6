"""A database on a real server, outside pytest, for the benchmarks of the rule psql."""

import argparse
import signal
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import postgres_servers
from support.databases import Database
from support.sandbox import Sandbox

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped


def parser(description):
    made = argparse.ArgumentParser(description=description.splitlines()[0])
    made.add_argument("--release", choices=("debian", "newest"), default="debian")
    return made


@contextmanager
def database(release):
    with (
        tempfile.TemporaryDirectory(prefix="idemrun-bench-") as root,
        postgres_servers.server(release=release) as server,
        closing(Sandbox(Path(root))) as box,
    ):
        yield Database(server, box)
