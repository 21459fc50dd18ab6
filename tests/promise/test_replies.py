"""A reply settles a key only as the user has declared, and only if no other sign disagrees."""

from support.front_ends import DONE, EVERY, IN_DOUBT, NOT_DONE, through

PATTERNS = {"no_effect_if": "^refused$", "exists_if": "^duplicate$"}
with_patterns = through(*EVERY, needing=["no-effect-if", "exists-if"])


@with_patterns
def test_a_declared_refusal_clears_the_key_even_with_exit_0(box, front):
    front.behave(first="echo hello; echo refused; echo bye; exit 0")
    front.run(**PATTERNS).expect(1)
    assert (box.effects(), front.state()) == (0, "cleared")
    front.behave()
    front.run(**PATTERNS).expect(DONE)
    assert (box.effects(), front.state()) == (1, "done")


@with_patterns
def test_a_declared_duplicate_is_done_and_its_complaint_is_no_id(box, front):
    front.behave(first="echo duplicate; exit 3")
    said = front.run(**PATTERNS).expect(DONE).said
    assert "there already" in said and said.count("duplicate\n") <= 1
    assert (front.state(), box.record(front.key()).get("remoteId") or "") == ("done", "")
    front.behave()
    front.run(**PATTERNS).expect(DONE)
    assert box.effects() == 0


def assert_stays_in_doubt(box, front, **options):
    front.run(**options).expect(NOT_DONE)
    assert front.state() == "failed"
    front.run(**options).expect(IN_DOUBT)
    assert box.effects() == 1


@with_patterns
def test_a_reply_that_matches_both_patterns_is_doubt(box, front):
    front.behave(then="echo refused; echo duplicate")
    assert_stays_in_doubt(box, front, **PATTERNS)


@with_patterns
def test_a_refusal_beside_an_id_is_doubt(box, front):
    front.behave(then="echo id-1; echo refused; exit 1")
    assert_stays_in_doubt(box, front, no_effect_if="refused", id_regex="id-[0-9]+")


@with_patterns
def test_a_search_that_does_not_finish_neither_clears_a_key_nor_calls_it_done(box, front):
    front.behave(then=f"echo {'a' * 60}b; echo refused")
    assert_stays_in_doubt(box, front, no_effect_if="(a+)+$|refused")
