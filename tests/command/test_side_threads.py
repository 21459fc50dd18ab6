"""A run ends, with all of its output and its record, whatever becomes of its side threads."""

import json
import subprocess
import sys

import pytest

from support.sandbox import IDEMRUN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory")

SIZE = 20_000_000  # more than is held in memory


def limited(box, limits, *arguments, **options):
    return box.spawn("sh", "-c", f'{limits}; exec "$@"', "sh", IDEMRUN, *arguments, **options)


@pytest.mark.parametrize("kibibytes", [60_000, pytest.param(500_000, marks=pytest.mark.thorough)])
def test_output_that_cannot_be_held_is_printed_and_ends_the_tries(box, kibibytes):
    script = f"head -c 200000 /dev/zero >&2; head -c {SIZE} /dev/zero; exit 3"
    line = ("-k", "k", "--tries", "3", "--keep-output", "0", "--no-effect-on", "3")
    ended = limited(box, f"ulimit -v {kibibytes}", *line, *box.effect(script)).finish().expect(3)
    assert (len(ended.raw), box.effects()) == (len("id-1\n") + SIZE, 1)
    assert "no further try" in ended.stderr and box.record("k")["state"] == "cleared"


def test_output_that_tmpdir_cannot_take_is_not_lost(box):
    line = ("-k", "k", "--tries", "2", "--", "head", "-c", SIZE, "/dev/zero")
    assert len(limited(box, "ulimit -f 1000", *line).finish().expect(0).raw) == SIZE


# A thread's stack is as large as the limit on the main one, so none fits in this much memory.
NO_THREADS = "ulimit -s 900000; ulimit -v 800000"


def test_a_run_needs_no_thread(box):
    script = "head -c 300000 /dev/zero >&2; head -c 300000 /dev/zero; echo refused >&2"
    line = ("-k", "k", "--no-effect-if", "refused", "--", "sh", "-c", script)
    ended = limited(box, NO_THREADS, *line).finish().expect(1)
    assert (len(ended.raw), ended.stderr.count("\0")) == (300_000, 300_000)
    assert box.record("k")["state"] == "cleared"


def test_a_proxy_with_no_thread_says_so(box):
    line = ("mcp", "--task", "t", "--tool", "post", "--", "cat")
    assert "no thread" in limited(box, NO_THREADS, *line).finish().expect(125).stderr


ENDLESS_REPLY = """
import json, os, sys
for line in sys.stdin:
    request = json.loads(line)
    while request["method"] == "tools/call":
        os.write(1, bytes(1 << 20))
    tools = {"tools": [{"name": "post", "inputSchema": {"type": "object"}}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": tools}), flush=True)
"""


@pytest.mark.thorough
def test_a_reply_that_exhausts_memory_leaves_doubt_and_no_hang(box):
    line = ("mcp", "--task", "t", "--tool", "post", "--", sys.executable, "-c", ENDLESS_REPLY)
    process = limited(box, "ulimit -v 500000", *line, stdin=subprocess.PIPE)
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "post"}}
    ended = process.finish(json.dumps(call).encode() + b"\n")
    assert "IN DOUBT" in ended.stdout and "Traceback" not in ended.stderr
    (path,) = (each for each in box.ledger.glob("*.yaml") if "roster" not in each.name)
    assert box.record(path.name.removesuffix(".ledger.yaml"))["state"] == "failed"
