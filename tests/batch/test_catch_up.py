"""Missed periods: noticing them, and running each once and in order."""

import json
import re
import time
from datetime import datetime
from pathlib import Path

import pytest

from support import ledgers
from support.transcript import replay

ZONE = ("--tz", "Europe/Paris")
NIGHT = ("-k", "night", "--per", "day", *ZONE)
NOTE = 'echo "$IDEMRUN_PERIOD" >> "$TARGET"'
JOB = ("--", "sh", "-c", NOTE)


def at(day):
    return (*NIGHT, "--at", f"2026-12-{day}")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("last", "back", "days"),
    [
        ("2027-03-26T00:20+01", "2027-03-30T00:20+02", "03-26 03-27 03-28 03-29 03-30"),
        ("2026-10-23T23:40+02", "2026-10-27T23:40+01", "10-23 10-24 10-25 10-26 10-27"),
        ("2026-12-29T00:20+01", "2027-01-02T00:20+01", "12-29 12-30 12-31 01-01 01-02"),
    ],
)
def test_two_hosts_that_were_off_for_three_days(box, last, back, days):
    ledger = ledgers.GitPath(box).use()

    def host(name, now, zone):
        made = ledger.host(name, datetime.fromisoformat(now).timestamp() - time.time())
        made.env["TZ"] = zone
        return made

    nightly = (*NIGHT, "--catch-up", "7", "--wait", "60s", *JOB)
    monitor = ("status", "--expect", "night", "--per", "day", *ZONE, "--grace", "10m")
    host("before", last, "UTC").run(*nightly).expect(0)
    hosts = [host("east", back, "Asia/Tokyo"), host("west", back, "America/Lima")]
    assert "missing" in hosts[0].run(*monitor).expect(122).stdout
    for process in [each.start(*nightly) for each in hosts]:
        process.finish().expect(0)
    assert [line[5:] for line in box.lines()] == days.split()
    assert "5 done" in hosts[1].run(*monitor).expect(0).stdout


@pytest.mark.parametrize(
    ("done", "cleared", "ran"),
    [
        ("", "", "20"),
        ("19", "", "20"),
        ("17 20", "", "18 19"),
        ("16 18", "17", "19 20"),
        ("", "17 19", "17 18 19 20"),
        ("15", "", "16 17 18 19 20"),
        ("", "12 18", "16 17 18 19 20"),
        ("16", "", "17 18 19 20"),
    ],
)
def test_where_it_starts(box, done, cleared, ran):
    for days, program in ((done, "true"), (cleared, "false")):
        for day in days.split():
            box.run(*at(day), "--no-effect-on", "1", "--", program)
    foreseen = box.run(*at(20), "--catch-up", "4", "-n", *JOB).expect(0).stdout
    assert (foreseen.count("would run"), box.lines()) == (len(ran.split()), [])
    box.run(*at(20), "--catch-up", "4", *JOB).expect(0)
    assert box.lines() == [f"2026-12-{day}" for day in ran.split()]


def test_it_stops_at_a_day_in_doubt_and_asks_the_check_about_that_day(box):
    box.run(*at(17), *JOB).expect(0)
    line = (*at(20), "--catch-up", "5", "--settle", "0")
    job = ("--", "sh", "-c", f'{NOTE}; test "$IDEMRUN_PERIOD" != 2026-12-19')
    assert "new action" not in box.run(*line, *job).expect(1).stderr
    box.run(*line, *job).expect(122)
    assert box.effects() == 3
    box.run(*line, "--check", 'grep -q "$IDEMRUN_PERIOD" "$TARGET"', *job).expect(0)
    assert box.lines() == [f"2026-12-{day}" for day in range(17, 21)]


@pytest.mark.parametrize("key", ["night", "a night (1)"])
@pytest.mark.parametrize(
    ("day", "program", "warning"),
    [
        (16, "false", "-2026-12-16 is not done"),
        (10, "true", "-2026-12-10 was the last to be done"),
        (16, "true", None),
    ],
)
def test_what_has_slid_out_of_reach_is_named_and_the_rest_runs(box, key, day, program, warning):
    daily = ("-q", "-k", key, "--per", "day", "--at")
    box.run(*daily, "2026-12-01", "--", "true").expect(0)
    box.run(*daily, f"2026-12-{day}", "--", program)
    said = box.run(*daily, "2026-12-20", "--catch-up", "3", *JOB).expect(0).stderr
    assert f"warning: {key}{warning}" in said if warning else "reaches back" not in said
    assert box.lines() == [f"2026-12-{day}" for day in range(17, 21)]


def test_another_series_does_not_make_a_job_old(box):
    for key in ("night-2026-11", "night-2026-11-01T03", "night-x-2026-11-01", "night-2027-01-01"):
        box.run("-k", key, "--", "true").expect(0)
    box.run(*at(20), "--catch-up", "3", *JOB).expect(0)
    assert box.lines() == ["2026-12-20"]


PAST = (*NIGHT, "--at", "2020-02-29", "--settle", "0")


@pytest.mark.parametrize(
    ("check", "believed"),
    [
        (("--check", "grep -q today seen"), False),
        (("--check", "cat seen", "--contains", "today"), False),
        (("--check", "cat seen", "--any-output"), False),
        (("--creates", "/bin/sh"), False),
        (("--check", 'grep -q "$IDEMRUN_PERIOD" seen'), True),
        (("--check", "grep -q 2020.02.29 seen"), True),
        (("--check", "cat seen", "--contains", "2020-02-29"), True),
        (("--check", "by-period"), True),
        (("--check", "by-key"), True),
    ],
)
def test_there_counts_only_from_a_check_that_tells_periods_apart(box, check, believed):
    (box.work / "seen").write_text("today\nnight-2020-02-29\n")
    box.script("by-period", 'grep -q "$IDEMRUN_PERIOD" seen')
    box.script("by-key", 'grep -q "$IDEMRUN_KEY" seen')
    ran = box.run(*PAST, *check, *JOB).expect(0 if believed else 121)
    assert (box.path("night-2020-02-29").exists(), box.effects()) == (believed, 0)
    assert believed or "may not be about 2020-02-29" in ran.stderr


def test_absent_from_a_check_that_names_no_period_ends_no_doubt(box):
    line = (*PAST, "--check", "false", "--", "sh", "-c", f"{NOTE}; exit 1")
    box.run(*line).expect(1)
    assert "names no period" in box.run(*line).expect(122).stderr
    assert box.effects() == 1


def test_a_blind_check_stops_a_catch_up_only_at_a_missed_period(box):
    line = ("--per", "month", "--catch-up", "2", "--check", "true", *JOB)
    box.run("-k", "new", *line).expect(0)
    box.run("-k", "old", "--per", "month", "--at", "2020-01", "--", "true").expect(0)
    box.run("-k", "old", *line).expect(121)
    assert "2 done" in box.run("status").stdout


def test_a_derived_key_is_that_of_a_plain_run(box):
    line = ("--task", "t", "--step", "s", "--content", "v1", "--per", "week")
    box.run(*line, "--at", "2026-W52", *JOB).expect(0)
    box.run(*line, "--at", "2027-W01", "--catch-up", "3", *JOB).expect(0)
    box.run(*line, "--at", "2026-12-31", *JOB).expect(0)
    assert box.lines() == ["2026-W52", "2026-W53", "2027-W01"]


@pytest.mark.parametrize("more", [(), ("--input", "/dev/null")])
def test_a_key_that_changes_with_the_command_is_refused(box, more):
    line = ("--task", "t", "--step", "s", "--per", "day", "--catch-up", "3", *more)
    assert "needs --key or --content" in box.run(*line, *JOB).expect(125).stderr
    assert box.effects() == 0


def test_json_names_each_period(box):
    box.run(*at(18), *JOB).expect(0)
    for dry in (["-n"], []):
        lines = box.run(*at(20), "--catch-up", "3", "--json", *dry, *JOB).stdout.splitlines()
        assert [json.loads(line)["period"] for line in lines] == ["2026-12-19", "2026-12-20"]


@pytest.mark.parametrize(("year", "warned"), [(2020, False), (2262, True)])
def test_a_period_to_come_gets_a_warning(box, year, warned):
    ran = box.run("-q", *NIGHT, "--at", f"{year}-12-22", *JOB).expect(0)
    assert ("yet to come" in ran.stderr) == warned


def test_a_batch_item_is_told_its_period(box):
    box.run("batch", "-k", "{item}", "--per", "month", "--at", "2026-12", "a", *JOB).expect(0)
    assert box.lines() == ["2026-12"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--catch-up 3", "needs --per"),
        ("--at 2026-12-20", "needs --per"),
        ("--per day --catch-up 1001", "from 1 to 1000"),
        ("--per day --catch-up 3 --check true --contains x", "cannot tell the periods"),
        ("--per day --catch-up 3 --creates /x", "cannot tell the periods"),
        ("--per day --catch-up 3 --skip-exit 9", "cannot be given together"),
        ("--per day --catch-up 3 --input -", "cannot give stdin"),
    ],
)
def test_what_is_refused(box, line, cause):
    assert cause in box.run("-k", "k", *line.split(), *JOB).expect(125).stderr
    assert not box.ledger.exists()


def test_the_examples_of_the_operators_page(box):
    text = (Path(__file__).parents[2] / "man/idemrun-operator.7.md").read_text()
    assert replay(box, text) == text.count("\n$ ")


def test_each_hole_in_its_reach_is_named_with_the_way_to_run_it(box):
    for day in (14, 17, 19):
        box.run(*at(day), "--", "true").expect(0)
    box.run(*at(16), "--", "false").expect(1)
    said = box.run(*at(20), "--catch-up", "9", "-q", *JOB).expect(0).stderr
    assert re.findall(r"--at 2026-12-(\d+)", said) == ["15", "16", "18"]
    box.run(*at(18), *JOB).expect(0)
    said = box.run(*at(20), "--catch-up", "5", "-q", *JOB).expect(0).stderr
    assert re.findall(r"--at 2026-12-(\d+)", said) == ["15", "16"]
    assert box.lines() == ["2026-12-20", "2026-12-18"]


@pytest.mark.parametrize(("label", "is_named"), [("2020-02-29", True), ("2999-01-01", False)])
def test_clearing_a_past_period_says_how_to_run_it(box, label, is_named):
    box.run(*NIGHT, "--at", label, "--", "false").expect(1)
    said = box.run("resolve", f"night-{label}", "--not-done").expect(0).stderr
    assert (f"--at {label}" in said) == is_named


def test_grace_selects_the_period_that_status_expects(box):
    """The grace reaches back to the middle of a day, so that no midnight can fall in the test."""
    noon = datetime.fromisoformat("2020-02-29T12:00+01").timestamp()
    late = ("--per", "day", *ZONE, "--grace", f"{int(time.time() - noon)}s")
    assert 'not "absent"' in box.run("-k", "night", *late, "--check", "true", *JOB).stderr
    box.run("-k", "night", *late, "--at", "2020-02-27", *JOB).expect(0)
    box.run("-k", "night", *late, "--catch-up", "3", *JOB).expect(0)
    box.run("-k", "night", *late, *JOB).expect(0)
    box.run("status", "--expect", "night", *late).expect(0)
    assert "needs --per" in box.run("-k", "night", "--grace", "1h", *JOB).expect(125).stderr
    assert box.lines() == ["2020-02-27", "2020-02-28", "2020-02-29"]


@pytest.mark.parametrize("damaged", ["01", "08"], ids=["before its reach", "in its reach"])
def test_an_old_damaged_record_does_not_stop_later_days(box, damaged):
    box.run(*at(10), *JOB).expect(0)
    box.path(f"night-2026-12-{damaged}").write_text("{")
    said = box.run(*at(12), "--catch-up", 5, *JOB).expect(0).stderr
    assert box.lines() == ["2026-12-10", "2026-12-11", "2026-12-12"]
    assert "--at 2026-12-09" in said and f"--at 2026-12-{damaged}" not in said
