"""The state of a whole ledger. Takes no key and writes nothing."""

import time
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from idemrun.core.decision import Life
from idemrun.core.errors import Unreadable
from idemrun.core.outcome import Notify
from idemrun.core.record import CLEARED, DONE, Record
from idemrun.core.units import moment
from idemrun.ledger import rescue
from idemrun.ledger.store import Store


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
    problem: str | None = None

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
    store: Store, notify: Notify, everything: bool = False, max_age: float | None = None
) -> Survey:
    rescued = rescue.entries(store)
    copies = {entry.slug: entry.record for entry in rescued if entry.record}
    counted: Counter[str | None] = Counter()
    items = [Item(e.slug, Condition.UNREADABLE, problem=e.problem) for e in rescued if e.problem]
    unsettled = []
    for slug, state, record, problem in store.scan(parse_settled=everything):
        if (copy := copies.pop(slug, None)) and not (record or problem):
            record = store.read(slug)  # it was only counted, but may be older than the copy
        if problem:
            items.append(Item(slug, Condition.UNREADABLE, problem=problem))
        elif record and copy and rescue.counts(copy, record):
            copies[slug] = copy
        elif record and not record.settled:
            unsettled.append(record)
        elif record and everything:
            items.append(Item(slug, Condition(record.state), record))
        else:
            counted[state] += 1
    items += map(from_copy, copies.values())
    items += (_aged(item, max_age) for item in judge(store, unsettled, notify))
    totals = Counter(item.condition for item in items)
    totals.update({Condition(str(state)): count for state, count in counted.items()})
    if not everything:  # some may have been settled while we looked
        items = [item for item in items if item.condition not in ("done", "cleared")]
    order = list(Condition)
    items.sort(key=lambda item: (order.index(item.condition), item.since or 0, item.slug))
    return Survey(totals, items, bool(rescued) and store.is_missing())


def from_copy(copy: Record) -> Item:
    conditions = {DONE: Condition.RESCUED, CLEARED: Condition.CLEARED}
    return Item(copy.slug, conditions.get(copy.state, Condition.IN_DOUBT), copy)


def judge(store: Store, unsettled: list[Record], notify: Notify) -> Iterator[Item]:
    """Which of these records are running, and which in doubt."""
    while unsettled:
        moved = []
        for record, life in zip(unsettled, store.lives(unsettled, notify), strict=True):
            if life is not Life.MOVED:
                condition = Condition.RUNNING if life is Life.ALIVE else Condition.IN_DOUBT
                yield Item(record.slug, condition, record)
                continue
            try:
                newer = store.read(record.slug)
            except Unreadable as error:
                yield Item(record.slug, Condition.UNREADABLE, problem=str(error))
                continue
            if newer and newer.settled:
                yield Item(newer.slug, Condition(newer.state), newer)
            elif newer:
                moved.append(newer)
        unsettled = moved


def _aged(item: Item, max_age: float | None) -> Item:
    running = item.condition is Condition.RUNNING
    if running and max_age is not None and time.time() - (item.since or 0) > max_age:
        return item._replace(condition=Condition.OVERDUE)
    return item
