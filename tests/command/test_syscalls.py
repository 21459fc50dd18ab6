"""Every system call that touches the ledger: their order, and a kill or an error at each."""

import re
import shutil
import signal
import sys
from collections import Counter
from typing import NamedTuple

import pytest

from support.programs import need
from support.sandbox import IDEMRUN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="strace is for Linux")

# A shell with no children, so that the processes in a trace are easy to tell apart.
LINE = ("-k", "k", "--settle", "0", "--", "/bin/sh", "-c", 'echo effect >> "$TARGET"; echo the-id')
SHARDS = 2

# strace picks files by their exact names, so these must not be random. It also counts calls for
# each process apart, so the forked one first counts past the calls that its parent made.
REPEATABLE = """
import itertools, os
counter = itertools.count(1)
os.urandom = lambda size: bytes([next(counter)]) * size
def count_past(path=os.environ["PADDING"]):
    for _ in range(3):
        try:
            os.path.exists(path), os.path.lexists(path), os.open(path, os.O_RDONLY)
        except OSError:
            pass
os.register_at_fork(after_in_child=count_past)
from idemrun.__main__ import main
main()
"""


class Call(NamedTuple):
    pid: str
    name: str
    rest: str


def traced(box, *line):
    trace = box.root / "trace"
    result = box.call(need("strace"), "-f", "-y", "-qq", "-o", trace, *line, *LINE)
    found = re.findall(r"^(\d+) +(\w+)\((.*)", trace.read_text(), re.MULTILINE)
    return result, [Call(*call) for call in found]


# The orders that a busy machine can bring about, each made likely by having strace delay a call.
PACES = {
    "no delay": (),
    "the command ends during a wait4": ("--inject=wait4:delay_enter=200ms",),
    "the command outlives the side threads' start": ("--inject=exit_group:delay_enter=200ms",),
    "the side threads start after the command's end": ("--inject=wait4:delay_exit=200ms",),
}


@pytest.mark.parametrize("pace", PACES)
def test_the_order_of_calls(box, pace):
    box.run("-k", "warm-up", "--", "true").expect(0)
    result, calls = traced(box, *PACES[pace], IDEMRUN)
    result.expect(0)
    started = next(at for at, call in enumerate(calls) if call.rest.startswith('"/bin/sh", ['))
    renamed = max(at for at, call in enumerate(calls) if call.name.startswith("rename"))
    command, recorder = calls[started].pid, calls[renamed].pid
    ended = next(at for at, call in enumerate(calls) if call[:2] == (command, "exit_group"))

    def durable_steps(part):
        return [
            call.name[:6] + " directory" * (f"<{box.ledger}>" in call.rest)
            for call in part
            if call.name.startswith(("rename", "fsync")) or '"version: 1' in call.rest
        ]

    wanted = ["write", "fsync", "rename", "fsync directory"]
    assert durable_steps(calls[:started]) == durable_steps(calls[ended:]) == wanted

    def by_the_recorder(part):
        return [call for call in part if call.pid == recorder]

    # strace lists a call where it began, so the wait4 that sees the end may stand before that end.
    reaped = max(at for at in range(renamed) if calls[at][:2] == (recorder, "wait4"))
    for _, name, rest in by_the_recorder(calls[ended:reaped]):  # no file, program or stream
        assert not re.match(r"open|exec|v?fork|\w*stat", name), (name, rest)
        assert not (name == "write" and rest.startswith(("1<", "2<"))), rest
    for _, name, rest in by_the_recorder(calls[reaped + 1 : renamed]):
        memory = name in ("brk", "mmap", "mremap", "munmap", "madvise", "futex")
        last_output = name == "read" and "<pipe:" in rest
        late_sigchld = name == "rt_sigreturn" or (name == "write" and '"\\21", 1' in rest)
        assert memory or last_output or late_sigchld or ".live" in rest, (name, rest)


def start_afresh(box):
    for directory in (box.ledger, box.home, box.tmp):
        shutil.rmtree(directory, ignore_errors=True)
    box.home.mkdir()
    box.tmp.mkdir()
    box.target.write_text("")


def ledger_calls(box, launcher):
    """strace's options that select the ledger's files, and each call on them with its number."""
    start_afresh(box)
    traced(box, *launcher)[0].expect(0)
    paths = set(re.findall(rf'{box.ledger}[^"<>]*', (box.root / "trace").read_text()))
    only = [f"--trace-path={path}" for path in (*paths, box.root, box.env["PADDING"])]
    start_afresh(box)
    counts, found = Counter(), []
    for call in traced(box, *only, *launcher)[1]:
        counts[call[:2]] += 1
        if box.env["PADDING"] not in call.rest:
            found.append((call.name, counts[call[:2]]))
    assert len(set(found)) == len(found) > 40
    return only, found


@pytest.mark.long
@pytest.mark.thorough
@pytest.mark.timeout(900)
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_a_fault_at_every_call(box, fault, shard):
    box.env["PADDING"] = str(box.root / "padding")
    launcher = (sys.executable, "-c", REPEATABLE)
    only, calls = ledger_calls(box, launcher)
    for name, number in calls[shard::SHARDS]:
        start_afresh(box)
        inject = [f"--inject={name}:{fault}:when={number}"]
        if fault == "error=EIO":  # faster, as no other call stops; but it cannot send a signal
            inject += ["--seccomp-bpf", f"--trace={name}"]
        result, seen = traced(box, *only, *inject, *launcher)
        where = f"{name} #{number}: exit {result.status}, {seen[-1]}\n{result.stderr}"
        if fault == "signal=KILL":
            assert result.status == -signal.SIGKILL, where
        else:
            assert "(INJECTED)" in (box.root / "trace").read_text(), where
            assert "Traceback" not in result.stderr, where
            # The status must tell the truth about whether the command ran.
            assert box.effects() == {0: 1, 120: 1, 125: 0, 126: 0}[result.status], where
        if box.path("k").exists():
            assert box.path("k").read_text().splitlines()[-1].startswith("# seal"), where
            assert box.record("k")["state"] in ("attempting", "done", "cleared"), where
        rerun_both_ways(box, where)


def rerun_both_ways(box, where):
    saved = box.root / "saved"
    shutil.rmtree(saved, ignore_errors=True)
    state = [path for path in (box.ledger, box.home) if path.exists()]
    for path in state:
        shutil.copytree(path, saved / path.name)
    effects = box.target.read_text()

    unchecked = box.run(*LINE)
    assert (unchecked.status, box.effects()) in ((0, 1), (122, 0), (122, 1)), where

    start_afresh(box)
    box.target.write_text(effects)
    for path in state:
        shutil.copytree(saved / path.name, path, dirs_exist_ok=True)
    assert (box.run(*box.CHECK, *LINE).status, box.effects()) == (0, 1), where
