"""Naming a period with --at, and counting periods back."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from idemrun.core import periods
from idemrun.core.errors import Refused
from idemrun.options import build, table
from idemrun.options.values import Values


def key_at(per, at, zone="Europe/Paris"):
    values = Values()
    for option, text in ((table.KEY, "k"), (table.PER, per), (table.TZ, zone), (table.AT, at)):
        values.put(option, text)
    return build.key(values, (), (), 0).removeprefix("k-")


@pytest.mark.parametrize(
    ("per", "at", "label"),
    [
        ("day", "2026-12-25", "2026-12-25"),
        ("day", "2026-12-25 23:59", "2026-12-25"),
        ("day", "2026-12-25T23:30:00Z", "2026-12-26"),
        ("hour", "2026-12-25T09", "2026-12-25T09"),
        ("hour", "2026-12-25T09:15-05:00", "2026-12-25T15"),
        ("hour", "2026-10-25T02", "2026-10-25T02"),
        ("day", "2027-03-28T02:30", "2027-03-28"),
        ("week", "2027-01-03", "2026-W53"),
        ("week", "2026-W01", "2026-W01"),
        ("month", "2026-12", "2026-12"),
        ("month", "2026-12-31", "2026-12"),
    ],
)
def test_what_at_names(per, at, label):
    assert key_at(per, at) == label


def test_a_day_whose_midnight_is_skipped():
    assert key_at("day", "2026-09-06", "America/Santiago") == "2026-09-06"


@pytest.mark.parametrize(
    ("per", "at", "cause"),
    [
        ("hour", "2026-12-25", "not one hour"),
        ("day", "2026-12", "not one day"),
        ("month", "2026-W52", "not one month"),
        ("hour", "2027-03-28T02", "clocks skip"),
        *(
            ("day", text, "expected a time")
            for text in ("", "yesterday", "09:00", "12/11/2026", "2026-02-30", "0001-01-01")
        ),
        ("week", "2027-W53", "expected a time"),
    ],
)
def test_what_names_no_one_period_is_refused(per, at, cause):
    with pytest.raises(Refused, match=f"--at.*{cause}"):
        key_at(per, at)


@pytest.mark.parametrize(
    ("zone", "per", "now", "labels"),
    [
        ("Europe/Paris", "hour", "2027-03-28T04:10", "2027-03-28T01 2027-03-28T03"),
        ("Europe/Paris", "hour", "2026-10-25T03:10", "2026-10-25T01 2026-10-25T02"),
        ("Australia/Lord_Howe", "hour", "2026-10-04T03:20", "2026-10-04T01 2026-10-04T02"),
        ("Europe/Paris", "day", "2027-03-29T00:10", "2027-03-27 2027-03-28"),
        ("Europe/Paris", "day", "2026-10-25T23:50", "2026-10-23 2026-10-24"),
        ("Pacific/Apia", "day", "2012-01-01T05:00", "2011-12-29 2011-12-31"),
        ("UTC", "week", "2027-01-12T00:00", "2026-W53 2027-W01"),
        ("UTC", "month", "2027-03-31T12:00", "2026-12 2027-01 2027-02"),
    ],
)
def test_the_periods_before(zone, per, now, labels):
    moment = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo(zone)).timestamp()
    found = periods.before(per, moment, ZoneInfo(zone), len(labels.split()))
    assert found == labels.split()
    assert [key_at(per, label, zone) for label in found] == found
