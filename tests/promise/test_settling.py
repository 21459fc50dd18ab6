"""Who may settle doubt, and what must be gone once it is settled."""

import sys

import pytest

from support.front_ends import ASKING_AT_ONCE, DONE, EVERY, LOOK, GuardedCall, McpCall, through
from support.sandbox import IDEMRUN

TOKEN = "token-5ecret"
LEAK = 'echo "token-$((2 + 3))ecret" >&2; exit 3'  # no command line holds the token itself


def resolve_by_command(key, done):
    return IDEMRUN, "resolve", key, "--done" if done else "--not-done"


def resolve_in_python(key, done):
    return sys.executable, "-c", f"import idemrun; idemrun.Ledger().resolve({key!r}, done={done})"


by_each_operator = pytest.mark.parametrize("resolve", [resolve_by_command, resolve_in_python])


def files_with_the_token(box):
    files = (path for path in box.root.rglob("*") if path.is_file())
    return [path for path in files if TOKEN.encode() in path.read_bytes()]


def fail_and_leave_evidence(box, key):
    box.run("--key", key, "--check", "exit 1", "--settle", 0, "--", "sh", "-c", LEAK).expect(3)
    assert files_with_the_token(box)


@by_each_operator
@through(GuardedCall, McpCall)
def test_a_guarded_program_cannot_clear_the_doubt_of_its_own_task(box, front, resolve):
    front.crash()
    rules = front.write("guard.yaml", {"rules": [{"name": "post", "match": "post"}]})
    guard = ("guard", "--task", "t", "--rules", rules, "--")
    refusal = box.run(*guard, *resolve(front.key(), done=False))
    assert refusal.status != 0 and "own task" in refusal.stderr
    assert front.state() == "attempting"
    box.call(*resolve(front.key(), done=False)).expect(0)
    assert front.state() == "cleared"


@through(*EVERY)
@pytest.mark.parametrize("landed", [True, False], ids=["found by its check", "made again"])
def test_evidence_does_not_outlive_the_doubt_that_a_later_call_settles(box, front, landed):
    """A command left the evidence. Whatever front end comes to its key next must delete it."""
    front.crash(after_effect=landed)
    fail_and_leave_evidence(box, front.key())
    front.run(check=LOOK, settle=0).expect(DONE)
    assert (box.effects(), files_with_the_token(box)) == (1, [])


@through(*ASKING_AT_ONCE)
def test_evidence_does_not_outlive_a_failure_whose_effect_is_found_at_once(box, front):
    front.behave(then=LEAK)
    front.run(check=LOOK, settle=0).expect(DONE)
    assert (box.effects(), files_with_the_token(box)) == (1, [])


@by_each_operator
def test_evidence_does_not_outlive_a_ruling_of_done(box, resolve):
    fail_and_leave_evidence(box, "k")
    box.call(*resolve("k", done=True)).expect(0)
    assert not files_with_the_token(box)
