"""Most tests run a fork in place of the installed program, so the two must look alike."""

import signal
import subprocess

import pytest

from support import forks
from support.sandbox import IDEMRUN, Fork, Process

pytestmark = pytest.mark.skipif(not forks.enabled, reason="--no-forks")

# What a command inherits: environment, directory, umask, descriptors, ignored signals and stdin.
LOOK = """
env | grep -av IDEMRUN_HELD | sort; pwd; umask; ls /dev/fd; grep -s ^Sig[BI] /proc/self/status
cksum; echo said >&2; kill -TERM $$
"""


def test_a_fork_and_a_started_program_give_the_same(box):
    results = {}
    for may_fork in (True, False):
        env = {"TZ": "Asia/Tokyo", "ODD": "\udce9", "TARGET": None}
        line = (IDEMRUN, "-k", "k", "--", "sh", "-c", LOOK)
        process = box.spawn(*line, env=env, stdin=subprocess.PIPE, may_fork=may_fork)
        results[type(process)] = process.finish(bytes(300_000)).expect(-signal.SIGTERM)
        box.path("k").unlink()
    assert results[Fork] == results[Process]
    assert b"ODD=\xe9\n" in results[Fork].raw


@pytest.mark.parametrize(
    "options", [{"env": {"PYTHONPATH": "x"}}, {"env": {"LANG": None}}, {"umask": 0o77}]
)
def test_what_a_fork_cannot_imitate_starts_the_program(box, options):
    process = box.spawn(IDEMRUN, "--version", may_fork=True, **options)
    assert isinstance(process, Process)
    process.finish().expect(0)
