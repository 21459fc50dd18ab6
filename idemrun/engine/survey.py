"""The state of a whole ledger. Takes no key and writes nothing."""

import time
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from idemrun.core.decision import Life
from idemrun.core.errors import Refused
from idemrun.core.reconcile import Known
from idemrun.core.record import Record
from idemrun.core.units import moment
from idemrun.ledger.door import Ledger
from idemrun.system.caller import Caller


class Condition(StrEnum):
    """In the order in which they are shown."""

    IN_DOUBT = "in_doubt"
    RESCUED = "rescued"
    UNREADABLE = "unreadable"
    OVERDUE = "overdue"
    RUNNING = "running"
    DONE = "done"
    CLEARED = "cleared"

    @property
    def needs_attention(self) -> bool:
        return self not in (Condition.RUNNING, Condition.DONE, Condition.CLEARED)


class Item(NamedTuple):
    slug: str
    condition: Condition
    record: Record | None = None
    problem: Refused | None = None
    rivals: tuple[Record, ...] = ()

    @property
    def name(self) -> str:
        return self.record.name if self.record else self.slug

    @property
    def since(self) -> float | None:
        if self.record is None:
            return None
        started = None if self.record.settled else moment(self.record.started_at)
        return started or self.record.changed_at


class Survey(NamedTuple):
    totals: Counter[Condition]
    items: list[Item]  # what needs attention first, and within that the oldest
    vanished: bool

    @property
    def needs_attention(self) -> bool:
        return self.vanished or any(item.condition.needs_attention for item in self.items)


def survey(
    ledger: Ledger, caller: Caller | None, everything: bool = False, max_age: float | None = None
) -> Survey:
    counted, keys = (Counter[str](), ledger.scan(True)) if everything else ledger.attention()
    items, listed = [], []
    for slug, _, known, problem in keys:
        if problem:
            items.append(Item(slug, Condition.UNREADABLE, problem=problem))
        elif known:
            listed.append(known)
    items += (_aged(item, max_age) for item in judge(ledger, listed, caller))
    totals = Counter(item.condition for item in items)
    totals.update({Condition(state): count for state, count in counted.items()})
    if not everything:  # some may have been settled while we looked
        items = [item for item in items if item.condition not in ("done", "cleared")]
    order = list(Condition)
    items.sort(key=lambda item: (order.index(item.condition), item.since or 0, item.slug))
    return Survey(totals, items, ledger.has_vanished())


def judge(ledger: Ledger, listed: list[Known], caller: Caller | None) -> Iterator[Item]:
    """The condition of each. With no `caller`, one that must be watched counts as running."""
    while listed:
        moved = []
        for known, life in zip(listed, ledger.lives(listed, caller), strict=True):
            if (record := known.record) is None:  # it was removed while we looked
                continue
            if life is not Life.MOVED:
                yield Item(record.slug, _condition(known, life), record, rivals=known.rivals)
                continue
            try:
                moved.append(ledger.listed(record.slug))
            except Refused as error:
                yield Item(record.slug, Condition.UNREADABLE, problem=error)
        listed = moved


def _condition(known: Known, life: Life) -> Condition:
    assert known.record
    if known.done and known.rescued:
        return Condition.RESCUED
    if known.record.settled:
        return Condition(known.record.state)
    return Condition.RUNNING if life is Life.ALIVE else Condition.IN_DOUBT


def _aged(item: Item, max_age: float | None) -> Item:
    running = item.condition is Condition.RUNNING
    if running and max_age is not None and time.time() - (item.since or 0) > max_age:
        return item._replace(condition=Condition.OVERDUE)
    return item
