"""The state of a whole ledger. Takes no key and writes nothing."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from idemrun.core import keys
from idemrun.core.decision import Life
from idemrun.core.errors import Refused
from idemrun.core.known import Known
from idemrun.core.record import CLEARED, DONE, Record
from idemrun.core.units import moment
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.selection import KeySelection
from idemrun.system.caller import Caller


class Condition(StrEnum):
    """In the order in which they are shown."""

    IN_DOUBT = "in_doubt"
    RESCUED = "rescued"
    UNREADABLE = "unreadable"
    OVERDUE = "overdue"
    FAILED = "failed"  # cleared, for a caller to whom that matters
    MISSING = "missing"  # expected, and not done
    RUNNING = "running"
    DONE = "done"
    CLEARED = "cleared"

    @property
    def needs_attention(self) -> bool:
        return self not in (Condition.RUNNING, Condition.DONE, Condition.CLEARED)


class SurveyedKey(NamedTuple):
    slug: str
    condition: Condition
    record: Record | None = None
    problem: Refused | None = None
    rivals: tuple[Record, ...] = ()
    key: str | None = None  # if it was asked for by name
    life: Life = Life.DEAD  # of its latest attempt

    @property
    def name(self) -> str:
        return self.key or (self.record.name if self.record else self.slug)

    @property
    def since(self) -> float | None:
        if self.record is None:
            return None
        started = None if self.record.settled else moment(self.record.started_at)
        return started or self.record.changed_at


class Survey(NamedTuple):
    totals: Counter[Condition]
    items: list[SurveyedKey]  # what needs attention first, and within that the oldest
    vanished: bool
    unmet: frozenset[str]  # the expected keys that are not done

    @property
    def needs_attention(self) -> bool:
        return self.vanished or any(item.condition.needs_attention for item in self.items)


class Scope(NamedTuple):
    """What a survey is about, beyond the keys that are not settled."""

    everything: bool = False
    match: Callable[[str], object] | None = None
    max_age: float | None = None
    failed: bool = False
    expected: Collection[str] = ()


def survey(ledger: Ledger, caller: Caller | None, scope: Scope) -> Survey:
    parsed = (DONE, CLEARED) if scope.everything else (CLEARED,) if scope.failed else ()
    if parsed or scope.match:
        counted, found = Counter[str](), ledger.select(KeySelection(scope.match, parsed))
    else:
        counted, found = ledger.attention()
    items, listed = [], []
    for slug, state, known, problem in found:
        if problem:
            items.append(SurveyedKey(slug, Condition.UNREADABLE, problem=problem))
        elif known:
            if not (known.record and known.record.is_roster):
                listed.append(known)
        elif state:
            counted[state] += 1
    if counted[CLEARED]:
        counted -= Counter({CLEARED: _rosters(ledger, scope)})
    items += (_in_scope(item, scope) for item in judge(ledger, listed, caller))
    totals = Counter(item.condition for item in items)
    totals.update({Condition(state): count for state, count in counted.items()})
    if not scope.everything:  # some may have been settled while we looked
        items = [item for item in items if item.condition not in ("done", "cleared")]
    unmet = [item for key in scope.expected if (item := _unmet(ledger, key))]
    by_slug = {item.slug: item for item in items}
    for item in unmet:  # a worse condition says more
        if (seen := by_slug.get(item.slug)) and seen.condition.needs_attention:
            continue
        if seen:
            totals[seen.condition] -= 1
        elif item.record and item.record.state == CLEARED and _matches(item.name, scope):
            totals -= Counter([Condition.CLEARED])
        by_slug[item.slug] = item
        totals[item.condition] += 1
    order = list(Condition)
    items = sorted(by_slug.values(), key=lambda x: (order.index(x.condition), x.since or 0, x.slug))
    return Survey(totals, items, ledger.has_vanished(), frozenset(item.name for item in unmet))


def _matches(key: str, scope: Scope) -> bool:
    return scope.match is None or bool(scope.match(key))


def _rosters(ledger: Ledger, scope: Scope) -> int:
    """How many of the records that were only counted are no actions, as far as names show."""
    count = 0
    for slug in ledger.slugs(""):
        if "-roster" in slug:
            with suppress(Refused):
                record = ledger.store.read(slug)
                count += bool(record and record.is_roster and _matches(record.name, scope))
    return count


def _unmet(ledger: Ledger, key: str) -> SurveyedKey | None:
    try:
        known = ledger.read(key)
    except Refused as error:
        return SurveyedKey(keys.slug(key), Condition.UNREADABLE, problem=error, key=key)
    return (
        None
        if known.done
        else SurveyedKey(keys.slug(key), Condition.MISSING, known.record, key=key)
    )


def judge(ledger: Ledger, listed: list[Known], caller: Caller | None) -> Iterator[SurveyedKey]:
    """The condition of each. With no `caller`, one that must be watched counts as running."""
    while listed:
        moved = []
        for known, life in zip(listed, ledger.lives(listed, caller), strict=True):
            if (record := known.record) is None:  # it was removed while we looked
                continue
            if life is not Life.MOVED:
                condition = _condition(known, life)
                yield SurveyedKey(record.slug, condition, record, rivals=known.rivals, life=life)
                continue
            try:
                moved.append(ledger.listed(record.slug))
            except Refused as error:
                yield SurveyedKey(record.slug, Condition.UNREADABLE, problem=error)
        listed = moved


def _condition(known: Known, life: Life) -> Condition:
    assert known.record
    if known.done and known.rescued:
        return Condition.RESCUED
    if known.record.settled:
        return Condition(known.record.state)
    return Condition.RUNNING if life is Life.ALIVE else Condition.IN_DOUBT


def _in_scope(item: SurveyedKey, scope: Scope) -> SurveyedKey:
    if item.condition is Condition.CLEARED and scope.failed:
        return item._replace(condition=Condition.FAILED)
    running = item.condition is Condition.RUNNING
    if running and scope.max_age is not None and time.time() - (item.since or 0) > scope.max_age:
        return item._replace(condition=Condition.OVERDUE)
    return item
