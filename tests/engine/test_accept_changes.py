"""--accept-changes: a done key takes on its present fingerprint, and never runs again for it."""

import json

import pytest

from support.front_ends import DONE, IN_DOUBT, REFUSED, BatchItem, PlanStep, SingleRun
from support.sheets import pay

ACCEPT = "--accept-changes"


@pytest.mark.parametrize("kind", [SingleRun, BatchItem, PlanStep])
def test_a_change_is_accepted_once_and_a_later_one_is_noticed(box, kind):
    front = kind(box)
    front.run(text="one", strict=True).expect(DONE)
    before = box.record("post-ann")
    assert ACCEPT in front.run(text="two", strict=True).expect(REFUSED).said

    front.run(text="two", strict=True, accept_changes=True, dry_run=True).expect(DONE)
    assert box.record("post-ann") == before
    assert front.run(text="two", strict=True, accept_changes=True).expect(DONE).value == "id-1\n"
    assert "warning" not in front.run(text="two", strict=True).expect(DONE).said
    front.run(text="one", strict=True).expect(REFUSED)

    after = box.record("post-ann")
    event = after["history"][-1]
    what = "the row" if kind is BatchItem else "the command"
    assert (event["what"], event["user"]) == (f"accepted a change of {what}", before["user"])
    assert event["formerFingerprint"] == before["fingerprint"] != after["fingerprint"]
    assert (after["createdAt"], after["remoteId"]) == (before["createdAt"], "id-1")
    assert box.lines() == ["ann one"]


def test_keys_that_are_not_done_are_decided_as_usual(box):
    front = BatchItem(box)
    front.run("ann", text="one").expect(DONE)
    front.crash("cy", text="one")
    front.run("ann", "bob", "cy", text="two", accept_changes=True).expect(IN_DOUBT)
    assert box.lines() == ["ann one", "cy one", "bob two"]
    assert box.record("post-cy")["state"] == "attempting"


def test_a_key_that_has_not_changed_is_not_written(box):
    pay(box, "email,amount\nann,60\n").expect(0)
    before = box.path("dec-ann").read_bytes()
    assert "accepted" not in pay(box, "email,amount\nann,60\n", ACCEPT).expect(0).stderr
    assert box.path("dec-ann").read_bytes() == before


def test_new_values_of_a_plans_variables_can_be_accepted(box):
    plan = {"vars": {"note": ""}, "steps": [{"key": "k", "run": [*box.effect()[1:], "{note}"]}]}
    (box.work / "plan.yaml").write_text(json.dumps(plan))

    def run(note, *more):
        return box.run("batch", "--plan", "plan.yaml", "--var", f"note={note}", *more)

    run("a").expect(0)
    assert ACCEPT in run("b").expect(REFUSED).stderr
    run("b", ACCEPT).expect(0)
    run("b").expect(0)
    assert box.effects() == 1
