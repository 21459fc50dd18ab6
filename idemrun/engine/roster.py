"""Which calls one task has made under one rule, known without reading the whole ledger.

The roster is a `cleared` record with no history, so that any idemrun can read it and none finds
work in it. It only points: what became of a call is in that call's own record. If it is pruned,
damaged or copied to another ledger, it is made again from the names of the records.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from idemrun.core import keys
from idemrun.core.errors import Unreadable
from idemrun.core.record import CALLS, CLEARED, Record
from idemrun.core.units import timestamp
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host

_NOTE = "Not an action: it points to the calls that `guard --serial` and `--once` must look at."
RULE = "rule"  # a detail of a call: it says where, in the key, the task's name ends
_TAIL = re.compile(r"[0-9a-f]{16}(-\d{4}-[\dWT-]+)?")  # a digest, and perhaps a period


def is_call(task: str, rule: str, key: str) -> bool:
    return key.startswith(stem := _stem(task, rule)) and bool(_TAIL.fullmatch(key, len(stem)))


def rule_of(task: str, key: str) -> str | None:
    """The rule or step of `task` that would give this key."""
    found = re.fullmatch(rf"{re.escape(task)}-(.+)-{_TAIL.pattern}", key)
    return found[1] if found and found[1].strip() else None


def _stem(task: str, rule: str) -> str:
    return keys.derived(task, rule, b"")[:-16]


class Listing(NamedTuple):
    calls: tuple[str, ...] = ()
    current: bool = False  # no call that may be in doubt is missing
    once: bool = False  # no call that was done when it was written is missing either


class Roster:
    def __init__(self, ledger: Ledger, task: str, rule: str) -> None:
        self._ledger, self._task, self._rule, self._stem = ledger, task, rule, _stem(task, rule)
        self._place = keys.digest(os.fsencode(ledger.store.names[0]))[:16]
        self.key = f"{keys.derived(task, rule, b'')}-roster"

    def exists(self) -> bool:
        return self._ledger.store.read(keys.slug(self.key)) is not None

    def read(self, held: Held | None = None) -> Listing:
        record = None
        with suppress(Unreadable):
            record = held.read().stored if held else self._ledger.store.read(keys.slug(self.key))
        details = record.details if record else {}
        current = details.get("ledger") == self._place
        calls = tuple(self._stem + tail for tail in details.get(CALLS, "").split())
        return Listing(calls, current, current and bool(details.get("once")))

    def write(self, held: Held, listing: Listing) -> None:
        details = {
            CALLS: " ".join(key.removeprefix(self._stem) for key in listing.calls),
            "ledger": self._place if listing.current else "",
            "once": "true" if listing.once else "",
        }
        now = timestamp(host.stamp().time)
        record = Record(keys.slug(self.key), CLEARED, self.key, created_at=now, note=_NOTE)
        held.write(record.detailed(details))

    def is_sure_of(self, record: Record) -> bool:
        """The task `a-b` with the rule `c`, and `a` with `b-c`, have keys that begin alike."""
        return (
            record.details.get(RULE) == self._rule
            or "-" not in self._task + self._rule
            or record.name in self.read().calls
        )

    def census(self) -> Iterator[str]:
        """Every record that may be a call's, whoever wrote it. Only those of like name are read."""
        for slug in sorted(set[str]().union(*map(self._ledger.slugs, self._starts()))):
            if "@" in slug or is_call(self._task, self._rule, slug):
                record = self._ledger.listed(slug).record
                if record is None or record.details.get(RULE, self._rule) != self._rule:
                    continue
                if is_call(self._task, self._rule, record.name):
                    yield record.name

    def _starts(self) -> set[str]:
        """How the slugs of the calls begin. A long key's slug keeps only its first words."""
        starts: set[str] = set()
        for period in ("", "-0000-00-00T00"):
            one, other = (keys.slug(f"{self._stem}{digit * 16}{period}") for digit in "01")
            alike = takewhile(lambda pair: pair[0] == pair[1] != "@", zip(one, other, strict=True))
            starts.add("".join(char for char, _ in alike))
        return starts
