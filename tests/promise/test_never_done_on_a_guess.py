"""A caller is told "done" only if this very action has happened."""

from support.front_ends import (
    ASKING_AT_ONCE,
    BUSY,
    CANNOT_TELL,
    DONE,
    EVERY,
    LOOK,
    NOT_DONE,
    REFUSED,
    through,
)


@through(*EVERY)
def test_a_check_that_cannot_tell_neither_runs_an_action_nor_calls_it_done(box, front):
    front.run(check=CANNOT_TELL).expect(BUSY)
    assert (box.effects(), front.keys()) == (0, [])


@through(*EVERY)
def test_an_action_that_resembles_a_done_one_is_not_taken_for_it(box, front):
    front.run("ann").expect(DONE)
    front.run("ann", text="goodbye", strict=True).expect(REFUSED)
    front.run("Ann").expect(DONE)
    assert box.lines() == ["ann hello", "Ann hello"]


@through(*ASKING_AT_ONCE)
def test_a_failure_is_done_only_if_the_check_then_finds_its_effect(box, front):
    front.behave(first="exit 3")
    front.run(check=LOOK, settle=0).expect(NOT_DONE)
    assert (box.effects(), front.state()) == (0, "cleared")
    front.behave(then="exit 3")
    front.run(check=LOOK, settle=0).expect(DONE)
    assert (box.effects(), front.state()) == (1, "done")


@through(*EVERY, *ASKING_AT_ONCE, needing=["need-id"])
def test_a_success_with_no_id_and_no_effect_is_not_done(box, front):
    front.behave(first="echo nothing was posted; exit 0")
    front.run(need_id=True, id_regex="id-[0-9]+", check=LOOK, settle=0).expect(NOT_DONE)
    assert box.effects() == 0 and front.state() != "done"
