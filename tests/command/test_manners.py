"""A wrapper nobody notices: terminals, signals, descriptors and odd callers."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from support.programs import need
from support.sandbox import IDEMRUN, quote, until
from support.terminal import Terminal

WITH_AND_WITHOUT_TIMEOUT = pytest.mark.parametrize("timeout", [(), ("--timeout", "1h")])

# Notes each signal in the target. SIGUSR1 ends it: sent later, it cannot overtake a second copy.
COUNTER = """
import os, signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGUSR1:
    with open(os.environ["TARGET"], "a") as target:
        print(number.name, file=target)
"""
COUNTING = ("--", sys.executable, "-Sc", COUNTER)


def end_counter(box, front):
    """Through the recorder alone, which waits longest before it passes a signal on."""
    until(box.effects)
    psutil.Process(front).children()[0].send_signal(signal.SIGUSR1)


@WITH_AND_WITHOUT_TIMEOUT
def test_a_password_prompt(box, timeout):
    ask = "import getpass; print(len(getpass.getpass('Secret: ')))"
    terminal = Terminal(box, IDEMRUN, "-k", "k", *timeout, "--", sys.executable, "-c", ask)
    terminal.expect("Secret: ")
    terminal.send("hunter2\n")
    assert terminal.finish() == 0
    assert terminal.lines() == ["Secret:", "7"]


@WITH_AND_WITHOUT_TIMEOUT
@pytest.mark.parametrize(("keys", "name"), [("\x03", "SIGINT"), ("\x1c", "SIGQUIT")])
def test_a_key_press_is_delivered_once(box, timeout, keys, name):
    terminal = Terminal(box, IDEMRUN, "-k", "k", *timeout, *COUNTING)
    terminal.expect("ready")
    terminal.send(keys)
    end_counter(box, terminal.process.pid)
    assert terminal.finish() == 0
    assert box.lines() == [name]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT"])
def test_a_signal_reaches_the_command_once(box, send, name):
    process = box.start("-k", "k", *COUNTING)
    assert process.stdout.readline() == b"ready\n"
    send(process.pid, signal.Signals[name])
    end_counter(box, process.pid)
    process.finish().expect(0)
    assert (box.lines(), box.record("k")["state"]) == ([name], "done")


# Python may run a signal's handler between any two instructions, those of another handler too.
# The second witness of a signal for the group cuts in at each such point in turn.
CUTTING_IN = """
import itertools, os, signal, sys, time
from idemrun.command import signals
reader, writer = os.pipe()
inbox = signals.Inbox()
inbox.listen(reader)
def recorder():
    signal.raise_signal(signal.SIGTERM)
def front():
    os.write(writer, bytes([signal.SIGTERM]))
    signal.raise_signal(signals.POKE)
def cut_in(frame, event, _):
    frame.f_trace_opcodes = True
    if event == "opcode" and next(steps) == point:
        second()
    return cut_in
for first, second in itertools.permutations((recorder, front)):
    for point in itertools.count():
        inbox.defer()
        steps, time.monotonic = itertools.count(), itertools.repeat(0.0).__next__
        sys._getframe().f_trace_opcodes = True
        sys.settrace(cut_in)
        first()
        list(inbox.to_pass_on(os.getpid())), inbox.next_due()
        sys.settrace(None)
        if next(steps) <= point:
            break
        time.monotonic = lambda: float("inf")
        print(len(list(inbox.to_pass_on(os.getpid()))))
"""


def test_a_signal_for_the_group_is_not_passed_on_however_its_witnesses_overlap(box):
    passed_on = box.call(sys.executable, "-c", CUTTING_IN).expect(0).stdout.split()
    assert len(passed_on) > 50
    assert set(passed_on) == {"0"}


def test_ctrl_c_is_recorded_and_stops_the_callers_loop(box):
    loop = "for k in a b; do idemrun -k $k -- sh -c 'echo ready; read x'; done"
    terminal = Terminal(box, need("bash"), "-c", loop)
    terminal.expect("ready")
    terminal.send("\x03")
    assert terminal.finish() == -signal.SIGINT
    assert box.record("a")["ending"] == "was killed by SIGINT"
    assert not box.path("b").exists()


def test_ctrl_c_during_the_check_starts_nothing(box):
    check = ("--check", "echo ready > /dev/tty; sleep 1000")
    terminal = Terminal(box, IDEMRUN, "-k", "k", *check, *box.effect())
    terminal.expect("ready")
    terminal.send("\x03")
    assert terminal.finish() == -signal.SIGINT
    assert b"the command was not started" in terminal.raw
    assert (box.effects(), os.listdir(box.ledger)) == (0, [])


@pytest.mark.parametrize("line", ["-k k", "-k k --timeout 1h", "batch -k {item} k"])
def test_ctrl_z_and_fg(box, line):
    terminal = Terminal(box, need("bash"), "--norc", "-i", env={"PS1": "prompt> "})
    terminal.send(f"idemrun {line} -- sh -c 'echo re\"\"ady; read x </dev/tty; echo got-$x'\n")
    terminal.expect("ready")
    terminal.send("\x1a")
    terminal.expect("Stopped")
    job = psutil.Process(terminal.process.pid).children(recursive=True)
    until(lambda: {process.status() for process in job} == {psutil.STATUS_STOPPED})
    terminal.send("fg; exit\n")
    until(lambda: psutil.STATUS_STOPPED not in {process.status() for process in job})
    terminal.send("it\n")
    assert terminal.finish() == 0
    assert box.record("k")["remoteId"] == "got-it"


def test_nohup_survives_the_terminal(box):
    gate = box.gate()
    line = (need("nohup"), IDEMRUN, "-k", "k", *box.effect(first=gate.shell))
    terminal = Terminal(box, *line)
    gate.wait()
    terminal.hang_up()
    os.killpg(terminal.process.pid, signal.SIGHUP)
    gate.open()
    assert terminal.process.wait() == 0
    assert (box.work / "nohup.out").read_text() == "id-1\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_command_gets_the_callers_signal_dispositions(box):
    look = "grep -E '^Sig(Ign|Blk)' /proc/self/status"
    direct = box.sh(f"trap '' INT HUP; exec {look}").stdout
    wrapped = box.sh(f"trap '' INT HUP; exec idemrun -k k -- {look}").stdout
    standard = (1 << 31) - 1  # the C library keeps the next two for itself
    masks = [
        [int(word, 16) & standard for word in each.split()[1::2]] for each in (direct, wrapped)
    ]
    assert masks[0] == masks[1] != [0, 0]


def test_process_substitution_and_other_descriptors(box):
    line = "idemrun -k k -- sh -c 'cat $0 $1; echo c >&7' <(echo a) <(echo b) 7>&2"
    ran = box.sh(line, need("bash")).expect(0)
    assert (ran.stdout, ran.stderr) == ("a\nb\n", "c\n")


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "POSIX"])
def test_arguments_and_variables_that_are_not_utf8(box, locale):
    line = ("-k", "é", "--keep-command", "--", "sh", "-c", 'printf %s "$0$V"', b"\xff\xfe")
    env = {"LC_ALL": locale, "V": os.fsdecode(b"\xe9")}
    assert box.run(*line, env=env).expect(0).raw == b"\xff\xfe\xe9"
    again = box.run("--strict", *line).expect(0)
    assert (again.raw, "already done" in again.stderr) == (b"\xff\xfe\xe9", True)


def test_a_reader_that_leaves_hurts_nothing(box):
    ran = box.sh(f"idemrun -k k -- sh -c {quote(f'seq 500000 && {box.EFFECT}')} | head -1")
    assert (ran.stdout, ran.stderr) == ("1\n", "")
    assert box.record("k")["remoteId"] == "id-1"


@pytest.mark.parametrize(
    "redirection", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-", ">/dev/full", "2>/dev/full"]
)
def test_closed_or_full_descriptors(box, redirection):
    if "/dev/full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    for _ in range(2):
        ran = box.sh(f"idemrun -k k -- sh -c {quote(box.EFFECT)} {redirection}").expect(0)
        assert ("output was lost" in ran.stderr) == redirection.startswith(">")
    assert (box.effects(), box.record("k")["output"]) == (1, "id-1\n")


def test_an_empty_environment_as_under_cron(box):
    line = ("env", "-i", f"HOME={box.home}", IDEMRUN, "-k", "k", "--check", "ls /none 2>&-")
    printed = box.call(*line, "--absent-on", "2", "--", "env").expect(0).stdout
    names = {line.partition("=")[0] for line in printed.splitlines()}
    ours = {"HOME", "IDEMRUN_KEY", "IDEMRUN_ATTEMPT", "IDEMRUN_HELD"}
    assert names == ours or sys.platform != "linux"
    assert box.call(*line, "--", "env").expect(0).stdout == printed


def test_pasted_lines_work_where_idemrun_is_not_on_path(box):
    bare = {"PATH": "/usr/bin:/bin"}
    failed = box.run("-k", "k", "--json", "--", "false", env=bare).expect(1)
    box.sh(failed.json["recovery"][0], env=bare, cwd="/").expect(0)
    assert box.record("k")["state"] == "done"


def test_a_working_directory_that_was_removed(box):
    line = f"mkdir gone; cd gone; rmdir ../gone; idemrun -k k -- sh -c {quote(box.EFFECT)}"
    box.sh(line).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(
    "command",
    [
        "head -c 300000000 /dev/zero",
        "yes | head -c 4194304",
        "head -c 4194304 /dev/zero",
        "head -c 4194304 /dev/urandom",
        "yes 🎉aaaaaaaaaaaaaaaaaaaaaaaaaaa | head -c 4194304",
        "yes '\"' | head -c 4194304",
        r"echo 🎉; head -c 262139 /dev/zero | tr '\0' '\1'",  # the most that is kept as text
        r"echo 🎉; head -c 1000000 /dev/zero | tr '\0' '\1'",
    ],
)
def test_memory_stays_under_50_mib(box, command):
    # Through a small parent: a child's peak starts at that of whoever forked it.
    measure = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10), file=sys.stderr)
sys.exit(status)
"""
    for options in ("-qka", "-qka", "--json -qkb", "--json -qkb"):  # a run and a skip of each
        line = (IDEMRUN, *options.split(), "--keep-output", "4M", "--", "sh", "-c", command)
        ran = box.call(sys.executable, "-Sc", measure, *line, stdout=subprocess.DEVNULL)
        assert int(ran.expect(0).stderr.split()[-1]) < 50
