"""Which of a series of periodic keys are still to be run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from idemrun.core import keys
from idemrun.core.errors import Unreadable
from idemrun.ledger.ledger import Ledger


class Due(NamedTuple):
    first: int | None  # None if no key has a record: a new job is not run for days before it began
    left: str | None = None  # the newest key from before those looked at, if work is left there
    left_is_done: bool = False  # then only what follows it is left
    holes: tuple[int, ...] = ()  # the keys before `first` that are not done


def due(ledger: Ledger, earlier: Sequence[str], before: str, width: int) -> Due:
    """Where to start: after the newest done key, else at the oldest that the job can have missed.

    `before` is the key that comes before `earlier`. Each ends in a period of `width` characters.
    """
    ledger.read_ahead(reversed(earlier))
    oldest = None
    for at in reversed(range(len(earlier))):
        known = ledger.read(earlier[at])
        if known.done:
            return Due(at + 1, holes=_holes(ledger, earlier[:at], before, width))
        if known.record:
            oldest = at
    if (older := _newest(ledger, before, width)) is None:
        return Due(oldest)
    is_done = ledger.read(older).done
    return Due(0) if is_done and older == before else Due(0, older, is_done)


def _holes(ledger: Ledger, passed: Sequence[str], before: str, width: int) -> tuple[int, ...]:
    """Which of the keys that are `passed` over are not done, from the job's first record on.

    A damaged record is no known hole, and does not keep later periods from running.
    """
    known = {}
    for at in reversed(range(len(passed))):
        with suppress(Unreadable):
            known[at] = ledger.read_cached(passed[at])
    began = next((at for at in range(len(passed)) if at not in known or known[at].record), None)
    try:
        if began != 0 and _newest(ledger, before, width):
            began = 0
    except Unreadable:
        began = 0
    if began is None:
        return ()
    return tuple(at for at in sorted(known) if at >= began and not known[at].done)


def _newest(ledger: Ledger, last: str, width: int) -> str | None:
    """Of the series' keys up to `last` that have a record. Only records of like name are read."""
    stem, period = last[:-width], last[-width:]
    shape = re.compile(re.escape(stem) + re.sub(r"\d", r"\\d", period))
    start = keys.slug(last).partition("@")[0][:-width]
    names = (_name(ledger, slug) for slug in ledger.slugs(start))
    older = sorted((name for name in names if shape.fullmatch(name) and name <= last), reverse=True)
    return next((name for name in older if ledger.read(name).record), None)


def _name(ledger: Ledger, slug: str) -> str:
    with suppress(Unreadable):
        if "@" in slug and (record := ledger.listed(slug).record):
            return record.name
    return slug
