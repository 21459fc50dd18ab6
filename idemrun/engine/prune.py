"""Forgetting old settled records."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from idemrun.core.record import Record
from idemrun.ledger.door import Ledger
from idemrun.ledger.sieve import Sieve
from idemrun.ledger.store import Change


class Old(NamedTuple):
    changed_at: float
    slug: str
    name: str
    state: str


def find_old(ledger: Ledger, age: float, match: Callable[[str], object] | None) -> list[Old]:
    """Oldest first. Never a record that gives no time, nor one that a rescue copy adds to."""
    limit = time.time() - age
    return sorted(
        Old(changed_at, record.slug, record.name, record.state)
        for entry in ledger.select(Sieve(match))
        if entry.known and not entry.known.copies and (record := entry.known.record)
        if record.settled
        if (changed_at := record.changed_at) is not None and changed_at <= limit
    )


def remove(ledger: Ledger, found: list[Old]) -> Iterator[Old]:
    """Yields each record as it goes. A key that has come into use since it was listed stays."""

    def is_still(old: Old, record: Record | None) -> bool:
        return record is not None and (record.state, record.changed_at) == (
            old.state,
            old.changed_at,
        )

    by_slug = {old.slug: old for old in found}
    changes = (Change(old.slug, None, partial(is_still, old)) for old in found)
    return (by_slug[change.slug] for change in ledger.change_all(changes))
