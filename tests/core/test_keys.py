"""Derived keys and periods. These encodings are frozen: a change would run finished work again."""

from datetime import UTC, datetime
from hashlib import sha256
from zoneinfo import ZoneInfo

import pytest

from idemrun.core import keys

DERIVED = ("--task", "t", "--step", "s")


def key(box, *arguments, **options):
    return box.run("key", *arguments, **options).expect(0).stdout.removesuffix("\n")


def spelled_out(content):
    return "t-s-" + sha256(b"t:s:" + content).hexdigest()[:16]


def test_the_encodings(box):
    (box.work / "file").write_bytes(b"body")
    digest = sha256(b"body").hexdigest().encode()
    assert key(box, *DERIVED, "--content", "é") == spelled_out("é".encode())
    assert key(box, *DERIVED, "--", "é", "", b"\xff") == spelled_out(b"a2:\xc3\xa9,a0:,a1:\xff,")
    assert key(box, *DERIVED, "--input", "file", "--", "x") == spelled_out(b"a1:x,i%b," % digest)
    assert keys.slug("a b/c") == "a-b-c@" + sha256(b"a b/c").hexdigest()[:32]
    assert keys.fingerprint(["x"]) == "sha256:" + sha256(b"a1:x,").hexdigest()


def test_arguments_cannot_run_together(box):
    splits = [("a", "b"), ("a b",), ("ab",), ("a", "", "b"), ("a,a1:b",)]
    assert len({key(box, *DERIVED, "--", *words) for words in splits}) == len(splits)


def test_nothing_of_the_host_enters(box):
    elsewhere = box.host("elsewhere")
    there = key(elsewhere, "--step", "s", "--", "x", env={"IDEMRUN_TASK": "t", "TZ": "Asia/Tokyo"})
    assert there == key(box, *DERIVED, "--", "x")


def test_key_prints_what_a_run_uses(box):
    options = (*DERIVED, "--check", "false", "--timeout", "9")
    command = ("--", "sh", "-c", "echo $IDEMRUN_KEY")
    assert box.run(*options, *command).stdout.strip() == key(box, *options, *command)


def test_input_files_count_by_their_bytes(box):
    for text in ("one", "two", "one"):
        (box.work / "body").write_text(text)
        box.run(*DERIVED, "--input", "body", *box.effect()).expect(0)
    assert box.effects() == 2


def test_stdin_is_hashed_and_handed_on(box):
    command = ("--", "sh", "-c", 'cat >> "$TARGET"')
    for text in ("one\n", "two\n", "one\n"):
        ran = box.run(*DERIVED, "--input", "-", *command, input=text).expect(0)
        assert "stdin" not in ran.stderr
    assert box.lines() == ["one", "two"]


def test_a_skip_says_when_piped_stdin_was_not_part_of_the_key(box):
    box.run(*DERIVED, "--", "cat", input="one").expect(0)
    assert "stdin is not part" in box.run(*DERIVED, "--", "cat", input="two").stderr
    assert "stdin" not in box.run(*DERIVED, "--", "cat").stderr


def test_an_input_that_hashing_would_use_up_is_refused(box):
    assert "--input -" in box.run(*DERIVED, "--input", "/dev/stdin", "--", "cat", input="x").stderr


@pytest.mark.parametrize(
    ("period", "suffix"),
    [("hour", "2027-01-01T09"), ("day", "2027-01-01"), ("week", "2026-W53"), ("month", "2027-01")],
)
def test_periods(period, suffix):
    assert keys.with_period("k", period, datetime(2027, 1, 1, 9, 59, tzinfo=UTC)) == f"k-{suffix}"


def test_a_repeated_daylight_saving_hour_is_one_period():
    both = (datetime(2026, 10, 25, hour, 30, tzinfo=UTC) for hour in (0, 1))
    local = (moment.astimezone(ZoneInfo("Europe/Paris")) for moment in both)
    assert {keys.with_period("k", "hour", moment) for moment in local} == {"k-2026-10-25T02"}


@pytest.mark.parametrize("by", ["option", "local time"])
def test_the_period_follows_the_zone(box, by):
    zone = "Pacific/Kiritimati"
    options, env = (("--tz", zone), {}) if by == "option" else ((), {"TZ": zone})
    before = datetime.now(ZoneInfo(zone))
    found = key(box, "--key", "k", "--per", "hour", *options, env=env)
    assert found in {f"k-{now:%Y-%m-%dT%H}" for now in (before, datetime.now(ZoneInfo(zone)))}


def test_doubt_about_a_periodic_key_warns_of_the_boundary(box):
    assert "new action" in box.run("-k", "k", "--per", "day", "--", "false").expect(1).stderr
