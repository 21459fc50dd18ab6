"""Forgetting old settled records, and evidence that has served its purpose."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.record import Record
from idemrun.engine import evidence
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.selection import KeySelection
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
        for entry in ledger.select(KeySelection(match))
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


def sweep_evidence(
    ledger: Ledger, age: float, match: Callable[[str], object] | None, gone: list[Old], apply: bool
) -> Iterator[str]:
    """Name, and with `apply` remove, this host's evidence. That of a key in doubt stays."""
    forgotten = {old.name for old in gone}
    for found in evidence.listed(ledger):
        if match and not match(found.key):
            continue
        with suppress(Refused, OSError):
            known = ledger.read(found.key)
            if known.is_unsettled:
                continue
            is_old = os.stat(found.path).st_mtime <= time.time() - age
            if known.done or is_old or found.key in forgotten:
                if apply:
                    os.unlink(found.path)
                yield found.path
