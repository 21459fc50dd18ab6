"""The fault matrix. Each fault is followed by a rerun and a count of the effects."""

import os
import shutil
import signal
import sys
from collections import Counter

import psutil
import pytest

from support.sandbox import IDEMRUN, is_gone, until


def rerun(box, *options):
    return box.run("-k", "k", "--settle", "0", *options, *box.effect())


def at_gate(box, *options, then="echo the-id"):
    """Start a command that has had its effect and is waiting to end."""
    gate = box.gate()
    process = box.start("-k", "k", *options, *box.effect(f"{gate.shell}; {then}"))
    return process, gate, gate.wait()


def test_a_kill_of_the_first_pid_loses_nothing(box):
    process, gate, _ = at_gate(box)
    process.kill()
    until(lambda: is_gone(process.pid))
    rerun(box).expect(121)
    gate.open()
    process.finish()
    assert (box.record("k")["state"], box.record("k")["remoteId"]) == ("done", "the-id")
    rerun(box).expect(0)
    assert box.effects() == 1


def test_a_callers_own_timeout_loses_nothing(box):
    gate = box.gate()
    caller = """
import subprocess, sys
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
process.stdout.readline(); process.kill(); process.wait(); process.stdout.close()
"""
    line = ("-k", "k", *box.effect(f"{gate.shell}; seq 100000; echo the-id"))
    process = box.spawn(sys.executable, "-c", caller, IDEMRUN, *line)
    assert process.wait() == 0
    gate.open()
    process.finish()
    assert box.record("k")["remoteId"] == "the-id"


def test_a_kill_of_the_recorder_leaves_the_orphan_holding_the_key(box):
    process, gate, command = at_gate(box, then=":")
    psutil.Process(command).parent().kill()
    assert process.wait() == -signal.SIGKILL
    assert "recorder was killed" in process.hear("recorder")
    assert f"pid {command} (sh)" in rerun(box, "--check", "false").expect(121).stderr
    gate.open()
    until(lambda: is_gone(command))
    rerun(box).expect(122)
    rerun(box, *box.CHECK).expect(0)
    assert box.effects() == 1


def test_an_effect_and_then_exit_28(box):
    box.run("-k", "k", *box.effect("exit 28")).expect(28)
    rerun(box).expect(122)
    assert rerun(box, *box.CHECK).expect(0).stdout == "id-1\n"
    assert box.effects() == 1


def test_a_term_that_leaves_a_grandchild_working(box):
    gate = box.gate()
    worker = f"{gate.shell}; {box.EFFECT}"
    process = box.start("-k", "k", "--", "sh", "-c", 'sh -c "$0" & wait', worker)
    grandchild = gate.wait()
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert f"pid {grandchild}" in rerun(box, *box.CHECK).expect(121).stderr
    assert "endedAt" not in box.record("k")  # so --settle will count from the grandchild's end
    gate.open()
    until(lambda: is_gone(grandchild))
    rerun(box, *box.CHECK).expect(0)
    assert box.effects() == 1


def test_force_frees_a_key_that_leftovers_hold(box):
    gate = box.gate()
    box.run("-k", "k", "--", "sh", "-c", f"(exec >&- 2>&-; {gate.block}) & exit 1").expect(1)
    busy = rerun(box).expect(121)
    box.sh(busy.pastes[1]).expect(0)
    rerun(box).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("wait", [False, True])
def test_racers_make_one_effect(box, check, wait, scale):
    options = (*(box.CHECK if check else ()), *(("--wait", "100") if wait else ()))
    start = box.gate()
    line = ("sh", "-c", f'{start.shell}; exec "$@"', "-", IDEMRUN, "-k", "k", "--json", *options)
    racers = [box.spawn(*line, *box.effect()) for _ in range(scale(8, full=32))]
    for _ in racers:
        start.wait()
    for _ in racers:
        start.open()
    statuses = Counter(racer.finish().json["status"] for racer in racers)
    assert statuses["created"] == box.effects() == 1
    assert statuses.keys() <= {"created", "skipped"} | (set() if wait else {"busy"})


def test_the_directory_is_removed(box):
    process, gate, _ = at_gate(box)
    shutil.rmtree(box.ledger)
    gate.open()
    process.finish().expect(120)
    assert rerun(box, "--print-id").expect(0).stdout == "the-id\n"
    assert box.effects() == 1


def test_the_directory_is_emptied(box):
    process, gate, _ = at_gate(box)
    for path in box.ledger.iterdir():
        path.unlink()
    gate.open()
    process.finish().expect(0)
    rerun(box).expect(0)
    assert box.effects() == 1


def test_the_disk_turns_read_only(box, disk):
    process, gate, _ = at_gate(box)
    disk.make_read_only()
    gate.open()
    process.finish().expect(120)
    rerun(box).expect(0)
    box.host("without-the-rescue-copy").run("-k", "k", *box.effect()).expect(122)
    assert box.effects() == 1


def test_a_disk_that_fills_still_takes_the_record_and_its_id(box, disk):
    process, gate, _ = at_gate(box, then="seq 10000; echo the-id")
    disk.fill()
    gate.open()
    process.finish().expect(0)
    assert (box.record("k")["state"], box.record("k")["remoteId"]) == ("done", "the-id")
    assert rerun(box).expect(0).stdout == ""
    assert "No space left" in box.run("-k", "other", *box.effect()).expect(125).stderr
    assert box.effects() == 1


def test_a_daemon_holds_nothing_once_the_record_is_settled(box):
    gate = box.gate()
    daemon = f"{{ {gate.block}; echo late; echo alive > survived; }} &"
    line = ("-k", "k", "--no-effect-on", "7")
    cleared = box.start(*line, "--", "sh", "-c", f"{daemon} exit 7")
    assert cleared.wait() == 7
    done = box.start(*line, "--", "sh", "-c", f"{daemon} echo early")
    assert done.wait() == 0
    box.run("resolve", "k", "--done").expect(0)
    gate.open()
    gate.open()
    assert (cleared.finish().stdout, done.finish().stdout) == ("late\n", "early\nlate\n")
    assert box.record("k")["output"] == "early\n"


def test_a_daemon_gets_no_sigpipe_when_our_reader_has_left(box):
    gate = box.gate()
    daemon = f"{{ {gate.block}; seq 200000 && {box.EFFECT}; }} &"
    process = box.start("-k", "k", "--", "sh", "-c", daemon)
    assert process.wait() == 0
    process.stdout.close()
    gate.open()
    until(lambda: not process.members())
    assert box.effects() == 1


def test_output_that_comes_just_after_the_end_is_added(box):
    late = f'until grep -q "^state: .done" "{box.path("k")}"; do :; done; echo late'
    for _ in range(20):  # on a busy machine, "just after" can miss the 200 ms
        box.path("k").unlink(missing_ok=True)
        ran = box.run("-k", "k", "--", "sh", "-c", f"echo early; {{ {late}; }} &").expect(0)
        assert ran.stdout == "early\nlate\n"
        if box.record("k")["output"] != "early\n":
            break
    assert (box.record("k")["output"], box.record("k")["remoteId"]) == ("early\nlate\n", "late")


@pytest.mark.parametrize("wait", [(), ("--wait", "1d")])
def test_a_nested_call_for_the_same_key_stops_at_once(box, wait):
    inner = (IDEMRUN, "-k", "k", *wait, *box.effect())
    assert "its own" in box.run("-k", "k", "--", *inner).expect(121).stderr
    box.run("-k", "outer", "--", IDEMRUN, "-k", "inner", *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(("ending", "status", "effects"), [(0, 0, 1), (28, 122, 1), (7, 0, 2)])
def test_wait_decides_afresh(box, ending, status, effects):
    _, gate, _ = at_gate(box, "--no-effect-on", "7", then=f"exit {ending}")
    rerun(box, "--wait", "50ms").expect(121)
    waiter = box.start("-k", "k", "--wait", "1d", *box.effect())
    waiter.hear("waiting")
    gate.open()
    waiter.finish().expect(status)
    assert box.effects() == effects


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_waiter_that_was_told_to_stop_never_runs(box, number):
    _, gate, _ = at_gate(box, "--no-effect-on", "7", then="exit 7")
    waiter = box.start("-k", "k", "--wait", "1d", *box.effect())
    waiter.hear("waiting")
    waiter.send_signal(number)
    assert waiter.wait() == -number
    gate.open()
    assert "was not started" in waiter.finish().stderr
    assert box.effects() == 1


def test_a_timeout_ends_the_whole_tree_orphans_and_new_sessions_too(box):
    gate = box.gate()
    stubborn = f"trap '' TERM; {gate.shell}; {box.EFFECT}"
    escape = "import os, sys; os.fork() and sys.exit(); os.setsid(); os.execlp(*sys.argv[1:])"
    command = ("sh", "-c", f'"$@"; {gate.block}', "-", sys.executable, "-Sc", escape)
    line = ("-k", "k", "--timeout", "3", "--kill-after", "0.1")
    process = box.start(*line, "--", *command, "sh", "sh", "-c", stubborn)
    orphan = gate.wait()
    assert "timed out after 3s" in process.finish().expect(124).stderr
    until(lambda: is_gone(orphan))
    rerun(box).expect(122)
    assert box.effects() == 0


def test_a_command_that_exits_0_on_the_timeouts_term_is_still_in_doubt(box):
    script = "trap 'exit 0' TERM; while :; do sleep 0.01; done"
    box.run("-k", "k", "--timeout", "0.5", "--", "sh", "-c", script).expect(124)
    assert box.record("k")["state"] == "failed"
    assert "endedAt" not in box.record("k")  # --settle must not run during --kill-after


def test_a_stalled_reader_does_not_hold_up_the_record(box):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    gate = box.gate()
    process = box.start("-k", "k", *box.effect(f"{gate.shell}; echo the-id"), stdout=writer)
    os.close(writer)
    gate.wait()
    gate.open()
    until(lambda: box.record("k")["state"] == "done")
    with open(reader, "rb") as pipe:
        assert pipe.read().lstrip(b"\0") == b"id-1\nthe-id\n"
    process.finish().expect(0)
