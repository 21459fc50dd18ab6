"""The hours, days, weeks and months that keys are named after."""

import re
from datetime import datetime, tzinfo
from typing import NamedTuple

from idemrun.core.keys import PERIODS

_YEARS = range(1971, 9000)


class Named(NamedTuple):
    """A time as the user wrote it, such as `2026-12-25` or `2026-W52`."""

    text: str
    start: datetime  # naive unless it gave an offset
    fits: tuple[str, ...]  # each kind of period that it pins down: a date fits all but "hour"


def named(text: str) -> Named:
    fits: tuple[str, ...]
    if re.fullmatch(r"\d{4}-\d\d", text):
        full, fits = f"{text}-01", ("month",)
    elif re.fullmatch(r"\d{4}-W\d\d", text):
        full, fits = text, ("week",)
    else:
        full, fits = text, ()
    try:
        start = datetime.fromisoformat(full)
    except ValueError:
        start = datetime.min
    if start.year not in _YEARS or not (fits or re.match(r"\d{4}-\d\d-\d\d($|[T ])", text)):
        raise ValueError("expected a time such as 2026-12-25, 2026-12-25T09, 2026-W52 or 2026-12")
    whole_day = len(text) == len("2026-12-25")
    return Named(text, start, fits or tuple(p for p in PERIODS if p != "hour" or not whole_day))


def at_end_of(key: str) -> tuple[str, str] | None:
    """The kind and the label of the period with which the key ends, if it seems to."""
    for period, form in PERIODS.items():
        shape = re.sub(r"\d", r"\\d", datetime(2000, 1, 3).strftime(form))
        if found := re.search(f"-({shape})$", key):
            return period, found[1]
    return None


def label(period: str, moment: float, zone: tzinfo | None) -> str:
    """The period that holds `moment`, as keys spell it. Labels of one kind sort by time."""
    return datetime.fromtimestamp(moment, zone).strftime(PERIODS[period])


def moment_of(at: Named, period: str, zone: tzinfo | None) -> float:
    """A moment in the period that `at` names."""
    if period not in at.fits:
        raise ValueError(f"that is not one {period}")
    if at.start.tzinfo:
        return at.start.timestamp()
    wanted = at.start.strftime(PERIODS[period])
    for fold in (0, 1):  # a time that the clocks skip is read as one after the gap, or before it
        moment = at.start.replace(tzinfo=zone, fold=fold).timestamp()
        if label(period, moment, zone) == wanted:
            return moment
    raise ValueError(f"the clocks skip that {period} in this time zone")


def before(period: str, moment: float, zone: tzinfo | None, count: int) -> list[str]:
    """The labels of the `count` periods before that of `moment`, oldest first.

    Real time is walked in steps shorter than any period, so that an hour which the clocks skip
    is left out and one that they repeat counts once.
    """
    step = 15 * 60 if period == "hour" else 12 * 3600
    found = [label(period, moment, zone)]
    while len(found) <= count:
        moment -= step
        if (earlier := label(period, moment, zone)) < found[-1]:
            found.append(earlier)
    return found[:0:-1]
