"""In a series of actions, at most one is ever in doubt, and it is named."""

from support.front_ends import CANNOT_TELL, IN_DOUBT, NOT_DONE, SERIAL, KeepGoingItem, through
from support.sandbox import quote


@through(*SERIAL)
def test_no_action_starts_while_an_earlier_one_is_in_doubt(box, front):
    front.crash("ann")
    in_doubt = front.key()
    # A list is run again whole. A caller that makes one call at a time just goes on to the next.
    names = ("ann", "bob") if front.takes_a_list else ("bob",)
    assert in_doubt in front.run(*names).expect(IN_DOUBT).said
    assert in_doubt in front.run(*names, check=CANNOT_TELL).expect(IN_DOUBT).said
    assert (box.lines(), front.keys()) == (["ann hello"], [in_doubt])


@through(*(each for each in SERIAL if each.takes_a_list))
def test_an_item_is_recorded_before_the_next_starts_and_doubt_ends_the_list(box, front):
    count_done = """grep -l '^state: .*done' "$IDEMRUN_LEDGER"/*.yaml | grep -c . >> done-so-far"""
    front.behave(first=count_done, then='[ "$1" != bob ]')
    unsure_of_bob = f'! grep -q bob "$TARGET" || {CANNOT_TELL}; exit 1'
    ending = front.run("ann", "bob", "eve", check=unsure_of_bob, settle=0).expect(NOT_DONE)
    assert "post-bob" in ending.said
    assert (box.work / "done-so-far").read_text().split() == ["0", "1"]
    assert (box.effects(), front.keys()) == (2, ["post-ann", "post-bob"])


@through(KeepGoingItem)
def test_no_item_follows_a_harmless_failure_that_could_not_be_recorded(box, front):
    record = quote(box.path("post-ann"))
    front.behave(first=f'[ "$1" = bob ] || {{ rm {record}; mkdir {record}; exit 7; }}')
    front.run("ann", "bob", no_effect_on=7).expect(NOT_DONE)
    assert box.effects() == 0
