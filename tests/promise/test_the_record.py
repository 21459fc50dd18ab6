"""The intent comes before the effect, the record right after it, and a lost record is an error."""

from support.front_ends import (
    DONE,
    EVERY,
    LOOK,
    REFUSED,
    UNRECORDED,
    GuardedCall,
    SingleRun,
    through,
)
from support.sandbox import quote


@through(*EVERY)
def test_the_intent_is_on_record_when_the_effect_starts(box, front):
    front.behave(first='cp -R "$IDEMRUN_LEDGER" before')
    front.run().expect(DONE)
    key, box.ledger = front.key(), box.work / "before"
    assert box.record(key)["state"] == "attempting"


@through(*EVERY)
def test_no_effect_starts_if_its_intent_cannot_be_written(box, front, disk):
    disk.make_read_only()
    front.run().expect(REFUSED)
    assert box.effects() == 0


@through(*EVERY, needing=["id-regex"])
def test_a_search_for_the_id_that_would_never_end_does_not_hold_up_the_record(box, front):
    front.behave(then=f"echo {'a' * 200}")
    front.run(id_regex="(a+)+b").expect(DONE)
    assert (box.effects(), front.state()) == (1, "done")


@through(*EVERY, needing=["verify"])
def test_the_record_comes_before_the_check_that_verifies_it(box, front):
    front.run(check=f'{LOOK} && cp -R "$IDEMRUN_LEDGER" then', verify=True).expect(DONE)
    key, box.ledger = front.key(), box.work / "then"
    assert box.record(key)["state"] == "done"


@through(GuardedCall)
def test_a_guarded_program_is_told_to_pass_such_a_success_on_to_the_operator(box, front):
    away = box.root / "away"
    front.behave(then=f'mv "$IDEMRUN_LEDGER" {quote(away)}; echo id-1')
    told = front.run().expect(UNRECORDED).process
    away.rename(box.ledger)
    assert all(words in told.stderr for words in (front.key(), "id id-1", "ask the operator"))
    assert told.pastes == []
    assert "--done --force --id id-1" in box.run("status").stdout


@through(*(each for each in EVERY if each is not GuardedCall))
def test_a_success_that_cannot_be_recorded_is_an_error_with_a_line_that_mends_it(box, front):
    away = box.root / "away"
    front.behave(then=f'mv "$IDEMRUN_LEDGER" {quote(away)}; echo id-1')
    paste = front.run().expect(UNRECORDED).process.pastes[0]
    away.rename(box.ledger)
    assert front.state() == "attempting"
    box.host("operator").sh(paste).expect(0)  # which has no rescue copy to go by
    record = box.record(front.key())
    assert (record["state"], record["remoteId"], box.effects()) == ("done", "id-1", 1)


@through(*EVERY)
def test_a_success_that_was_not_recorded_is_not_repeated_even_if_nobody_mends_it(box, front):
    away = box.root / "away"
    front.behave(then=f'mv "$IDEMRUN_LEDGER" {quote(away)}; echo id-1')
    front.run().expect(UNRECORDED)
    away.rename(box.ledger)
    assert "id-1" in front.run(check="exit 1", settle=0).expect(DONE).value
    assert (box.effects(), front.state()) == (1, "done")


@through(SingleRun)
def test_a_slow_verification_does_not_mark_the_record_of_a_later_attempt(box, front):
    gate = box.gate()
    slow = front.start(check=f"{LOOK} && {gate.shell}; exit 1", verify=True, settle=0)
    gate.wait()
    box.run("resolve", front.key(), "--not-done", "--force").expect(0)
    front.run().expect(DONE)
    later = box.record(front.key())
    gate.open()
    front.finish(slow).expect(DONE)
    assert box.record(front.key()) == later
