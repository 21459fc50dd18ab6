"""A git ledger inside a Python program that has children of its own."""

import sys

import pytest

from support.ledgers import on

pytestmark = on("git")
PRELUDE = """
import os, signal, threading, idemrun
def effect():
    with open(os.environ["TARGET"], "a") as target:
        target.write("effect\\n")
"""
REAPING = """
def reap(*_):
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass
signal.signal(signal.SIGCHLD, reap)
"""


@pytest.mark.parametrize(
    "habit", ["signal.signal(signal.SIGCHLD, signal.SIG_IGN)", REAPING], ids=["ignores", "reaps"]
)
def test_a_failed_fetch_or_push_is_noticed_whoever_gets_gits_status(box, ledger, habit):
    refuse = box.script("pre-receive", "exit 1")
    script = f"""{PRELUDE}{habit}
def is_refused(key):
    try:
        ledger.run(key, effect)
    except idemrun.Refused:
        return True
ledger = idemrun.Ledger()
ledger.run("k", effect)
os.rename("{refuse}", "{ledger.origin}/hooks/pre-receive")
assert is_refused("new")
os.rename("{ledger.origin}", "away")
assert is_refused("k")
"""
    box.call(sys.executable, "-c", script).expect(0)
    assert box.effects() == 1


def test_a_git_that_is_killed_with_its_shell_has_not_succeeded(box, ledger):
    box.script("git", "printf 0; kill -9 0")
    assert "git was killed" in box.run("status").expect(125).stderr


def test_a_fork_while_git_is_being_started_holds_nothing_up(box, ledger):
    """Another thread forks as each pipe is made, and its children live until the end."""
    script = f"""{PRELUDE}
ledger, (until, end), real_pipe = idemrun.Ledger(), os.pipe(), os.pipe
def fork():
    if os.fork() == 0:
        os.close(end)
        os.read(until, 1)
        os._exit(0)
def pipe():
    ends = real_pipe()
    (thread := threading.Thread(target=fork)).start()
    thread.join(0.01)
    return ends
os.pipe = pipe
signal.alarm(60)
ledger.run("k", effect)
"""
    box.call(sys.executable, "-c", script).expect(0)
    assert (box.effects(), ledger.record("k")["state"]) == (1, "done")
