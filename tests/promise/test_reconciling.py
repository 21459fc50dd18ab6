"""--reconcile starts nothing, and records only what a run's own decision would allow."""

import json

import pytest

from support.front_ends import (
    CANNOT_TELL,
    DONE,
    IN_DOUBT,
    LOOK,
    REFUSED,
    BatchItem,
    PlanStep,
    SingleRun,
)

# A plan's step takes the same path as a batch's item, so only CI repeats each rule for it.
reconciling = pytest.mark.parametrize(
    "front",
    [SingleRun, BatchItem, pytest.param(PlanStep, marks=pytest.mark.thorough)],
    ids=lambda each: each.__name__,
    indirect=True,
)


def reconcile(front, status, **options):
    """The status that it gives the one action. Whatever happens, no command may start."""
    before = front.box.lines()
    options = {"check": LOOK, "settle": 0, **options}
    ending = front.run(reconcile=True, json=True, **options).expect(status)
    assert front.box.lines() == before
    return json.loads(ending.value)["status"], ending.process


def leave(front, record, is_there):
    if record == "doubt":
        front.crash()
    elif record == "done":
        front.run().expect(DONE)
    front.box.target.write_text("ann hello\n" if is_there else "")


@reconciling
@pytest.mark.parametrize(
    ("record", "is_there", "said", "state"),
    [
        (None, True, "already_existed", "done"),
        (None, False, "not_run", None),
        ("doubt", True, "already_existed", "done"),
        ("doubt", False, "not_run", "cleared"),
        ("done", True, "skipped", "done"),
        ("done", False, "missing", "done"),
    ],
)
def test_each_record_with_each_answer(box, front, record, is_there, said, state):
    leave(front, record, is_there)
    status = IN_DOUBT if said == "missing" else DONE
    files = {path: path.read_bytes() for path in box.ledger.glob("*.yaml")}
    assert reconcile(front, status, dry_run=True)[0] == said
    assert {path: path.read_bytes() for path in box.ledger.glob("*.yaml")} == files
    found, process = reconcile(front, status)
    assert (found, front.state() if front.keys() else None) == (said, state)
    if said == "missing":
        assert "look at the target first" in process.stderr
        box.sh(*process.pastes).expect(0)
    front.run().expect(DONE)
    assert box.lines() == ["ann hello"]


@reconciling
@pytest.mark.parametrize(
    ("record", "said"), [(None, "cannot_tell"), ("doubt", "in_doubt"), ("done", "cannot_tell")]
)
def test_a_check_that_cannot_tell_changes_nothing(front, record, said):
    leave(front, record, is_there=False)
    before = front.keys() and front.state()
    assert reconcile(front, IN_DOUBT, check=CANNOT_TELL)[0] == said
    assert (front.keys() and front.state()) == before


@reconciling
@pytest.mark.parametrize("strict", [{}, {"strict": True}], ids=["lax", "strict"])
def test_a_done_action_that_has_changed_is_never_called_missing(front, strict):
    front.run(text="60").expect(DONE)
    said, process = reconcile(front, IN_DOUBT, text="600", **strict)
    assert (said, process.pastes) == ("cannot_tell", [])


@reconciling
def test_a_live_attempt_is_left_alone(box, front):
    gate = box.gate()
    front.behave(first=gate.shell)
    running = front.start()
    gate.wait()
    assert reconcile(front, IN_DOUBT)[0] == "busy"
    gate.open()
    front.finish(running).expect(DONE)
    assert box.effects() == 1


@reconciling
def test_it_needs_a_check(box, front):
    assert "needs a check" in front.run(reconcile=True).expect(REFUSED).said
    assert (box.effects(), front.keys()) == (0, [])
