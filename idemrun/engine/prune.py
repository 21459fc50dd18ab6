"""Forgetting old settled records."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from idemrun.core.record import Record
from idemrun.ledger import rescue
from idemrun.ledger.store import Change, Store


class Old(NamedTuple):
    changed_at: float
    slug: str
    name: str
    state: str


def find_old(store: Store, age: float) -> list[Old]:
    """Oldest first. A record that gives no time is never old."""
    limit = time.time() - age
    return sorted(
        Old(changed_at, record.slug, record.name, record.state)
        for entry in store.scan(parse_settled=True)
        if (record := entry.record) and record.settled
        if (changed_at := record.changed_at) is not None and changed_at <= limit
    )


def remove(store: Store, found: list[Old]) -> Iterator[Old]:
    """Yields each record as it goes. A key that has come into use since it was listed stays."""

    def is_still(old: Old, record: Record | None) -> bool:
        if record is None or (record.state, record.changed_at) != (old.state, old.changed_at):
            return False
        rescue.discard(store, old.slug)  # or a spent copy would count again
        return True

    by_slug = {old.slug: old for old in found}
    changes = (Change(old.slug, None, partial(is_still, old)) for old in found)
    return (by_slug[change.slug] for change in store.change_all(changes))
