"""--keep-going past a failure on the word of the check."""

import signal

import pytest

LINE = ("batch", "--key", "k-{item}", "--keep-going")
LOOK = 'grep -qx "$IDEMRUN_ITEM" "$TARGET"'
EFFECT = 'echo "$IDEMRUN_ITEM" >> "$TARGET"'


def when_b(shell):
    script = f'if [ "$IDEMRUN_ITEM" = b ]; then {shell}; fi; {EFFECT}; echo id7'
    return ("a", "b", "c", "--", "sh", "-c", script)


@pytest.mark.parametrize(
    ("failure", "options", "status"),
    [
        ("exit 9", (), 9),
        ("exit 9", ("--tries", "2"), 9),
        ("kill -KILL $$", (), 137),
        ("exit 0", ("--need-id", "--id-regex", "id."), 120),
    ],
)
def test_a_failure_that_the_check_calls_absent_is_cleared(box, failure, options, status):
    ended = box.run(*LINE, "--check", LOOK, "--settle", "0", *options, *when_b(failure))
    assert "Failed with no effect: k-b" in ended.expect(status).stderr
    assert "IN DOUBT" not in ended.stderr
    assert (box.lines(), box.record("k-b")["state"]) == (["a", "c"], "cleared")


def test_a_failure_that_had_its_effect_is_done(box):
    ended = box.run(*LINE, "--check", LOOK, *when_b(f"{EFFECT}; exit 9")).expect(0)
    assert "k-b: done: the command failed" in ended.stderr
    assert (box.lines(), box.record("k-b")["state"]) == (["a", "b", "c"], "done")


def test_an_effect_that_lands_while_it_settles_is_found(box):
    # The first look after the failure misses the effect, which lands just behind it.
    check = f"{LOOK} && exit; if [ -e sent ]; then rm sent; {EFFECT}; fi; exit 1"
    ended = box.run(*LINE, "--check", check, "--settle", "1", *when_b(": > sent; exit 9"))
    ended.expect(0)
    assert (box.lines(), box.record("k-b")["state"]) == (["a", "b", "c"], "done")


def test_nothing_is_cleared_or_started_before_the_time_to_settle_is_over(box):
    process = box.start(*LINE, "--check", LOOK, "--settle", "1d", *when_b("exit 9"))
    process.hear("for a late effect")
    process.terminate()
    assert "IN DOUBT" in process.finish().expect(-signal.SIGTERM).stderr
    assert (box.lines(), box.record("k-b")["state"]) == (["a"], "failed")


def test_a_check_that_cannot_tell_stops_the_batch(box):
    check = ("--check", f"[ -e down ] && exit 7; {LOOK}", "--settle", "0")
    stopped = box.run(*LINE, *check, *when_b(": > down; exit 9")).expect(9)
    assert 'could not settle it: the check says "can\'t tell"' in stopped.stderr
    assert (box.lines(), box.record("k-b")["state"]) == (["a"], "failed")


def test_a_descendant_that_is_still_at_work_stops_the_batch(box):
    lingering = f"({box.gate().block}; {EFFECT}) >/dev/null 2>&1 & exit 9"
    stopped = box.run(*LINE, "--check", LOOK, "--settle", "0", *when_b(lingering)).expect(9)
    assert "the key is busy" in stopped.stderr
    assert (box.lines(), box.record("k-b")["state"]) == (["a"], "failed")


def test_a_command_that_was_told_to_stop_stops_the_batch(box):
    box.run(*LINE, "--check", LOOK, "--settle", "0", *when_b("kill $$")).expect(-signal.SIGTERM)
    assert box.lines() == ["a"]
