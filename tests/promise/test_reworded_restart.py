"""A call that meets an earlier call's doubt asks the check about that call, with that call's data.

Here "ann" is the call that was killed, and "bob" is the same work in other words.
"""

import pytest

from support.front_ends import (
    BUSY,
    CANNOT_TELL,
    DONE,
    IN_DOUBT,
    LOOK,
    RECHECKING,
    RECHECKING_ONCE,
    RECHECKING_SERIALLY,
    through,
)

ASKING = {"check": LOOK, "recheck": True, "settle": 0}


def kept_data(box):
    return list(box.root.rglob("evidence/*.check"))


def states(box, front):
    return sorted(record["state"] for record in map(box.record, front.keys()))


@through(*RECHECKING)
def test_the_new_call_runs_if_the_old_one_had_no_effect(box, front):
    front.crash("ann", after_effect=False, **ASKING)
    (kept,) = kept_data(box)
    assert kept.stat().st_mode & 0o077 == 0
    front.run("bob", **ASKING).expect(DONE)
    assert (box.lines(), states(box, front)) == (["bob hello"], ["cleared", "done"])
    assert kept_data(box) == []


@through(*RECHECKING_ONCE)
def test_the_old_call_stands_for_the_new_one_if_only_one_is_allowed(box, front):
    front.crash("ann", **ASKING)
    front.run("bob", text="reworded", **ASKING).expect(DONE)
    assert (box.lines(), states(box, front), kept_data(box)) == (["ann hello"], ["done"], [])


@through(*RECHECKING_SERIALLY)
def test_the_new_call_is_told_what_succeeded_and_runs_when_it_is_made_again(box, front):
    front.crash("ann", **ASKING)
    told = front.run("bob", wait=30, **ASKING).expect(BUSY).said
    assert "SUCCEEDED" in told and "resolve" not in told
    assert (box.lines(), states(box, front)) == (["ann hello"], ["done"])
    front.run("bob", **ASKING).expect(DONE)
    assert box.lines() == ["ann hello", "bob hello"]


@through(*RECHECKING)
def test_other_words_under_the_same_key_are_not_looked_for_in_place_of_the_old(box, front):
    front.crash("ann", **ASKING)
    front.run("ann", text="reworded", **ASKING).expect(DONE)
    assert box.lines() == ["ann hello"]


@through(*RECHECKING)
def test_the_check_comes_from_the_present_rule_and_may_be_unable_to_tell(box, front):
    front.crash("ann", after_effect=False, **ASKING)
    unsure_of_ann = f'[ "$1" != ann ] || {CANNOT_TELL}; {LOOK}'
    front.run("bob", **ASKING | {"check": unsure_of_ann}).expect(IN_DOUBT)
    assert (box.lines(), len(kept_data(box))) == ([], 1)


@through(*RECHECKING)
def test_an_effect_that_lands_while_the_old_call_settles_is_found(box, front):
    front.crash("ann", after_effect=False, **ASKING)
    lands_late = f'{LOOK} && exit; [ "$1" != ann ] || echo "$1 $2" >> "$TARGET"; exit 1'
    front.run("bob", **ASKING | {"check": lands_late, "settle": 0.1})
    assert (box.lines(), states(box, front)) == (["ann hello"], ["done"])


@through(*RECHECKING_ONCE)
def test_doubt_does_not_stay_behind_when_the_new_calls_own_check_finds_the_effect(box, front):
    finds_any = ASKING | {"check": 'grep -q . "$TARGET"'}
    front.crash("ann", **finds_any)
    front.run("bob", **finds_any).expect(DONE)
    assert (box.lines(), states(box, front)) == (["ann hello"], ["done", "done"])


@pytest.mark.parametrize("first", [{"keep_output": 0}, {"no_evidence": True}, {"recheck": False}])
@through(*RECHECKING_ONCE, needing=["no-evidence"])
def test_with_no_data_the_new_call_stops(box, front, first):
    front.crash("ann", after_effect=False, **ASKING | first)
    assert kept_data(box) == []
    front.run("bob", **ASKING).expect(IN_DOUBT)
    assert box.lines() == []


@through(*RECHECKING_SERIALLY)
def test_data_that_was_cut_short_counts_as_none(box, front):
    front.crash("ann", **ASKING)
    (kept,) = kept_data(box)
    kept.write_bytes(kept.read_bytes()[:-5])
    front.run("bob", **ASKING).expect(IN_DOUBT)
    assert box.lines() == ["ann hello"]
