"""Copying one ledger into another, which only ever gains records."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, StrEnum, auto
from functools import partial
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.record import RETURNED, Record
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.store import Change

_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,99}")


class Fate(StrEnum):
    COPIED = "copied"
    SAME = "already there"
    DIFFERS = "different"
    FAILED = "not copied"


class WhyNotCopied(Enum):
    STRAY = auto()  # no key has a record of that name, so another store may not take it
    BLOCKED = auto()  # in the target, its key is busy or its record cannot be read
    CUT_SHORT = auto()


class CopiedKey(NamedTuple):
    name: str
    fate: Fate
    why: WhyNotCopied | Refused | tuple[Record, Record] | None = None  # the last: two that differ


class LedgerCopy:
    """`items` is up to date even when `run` is cut short."""

    def __init__(self, source: Ledger, target: Ledger) -> None:
        self._source, self._target = source, target
        self.items: dict[str, CopiedKey] = {}  # by slug
        self.unsettled: list[str] = []  # among those copied
        self.outputs_left_out = 0
        self._had_output: set[str] = set()

    @property
    def totals(self) -> Counter[Fate]:
        return Counter(item.fate for item in self.items.values())

    def run(self) -> None:
        self._source.refuse_if_vanished()
        self._target.refuse_if_vanished()
        for slug, record, _ in self._target.change_all(map(self._change, self._records())):
            assert record
            self.items[slug] = CopiedKey(record.name, Fate.COPIED)
            self.outputs_left_out += slug in self._had_output
            if not record.settled:
                self.unsettled.append(record.name)

    def _records(self) -> Iterator[Record]:
        """The records include what only a rescue copy knows, which would otherwise be lost."""
        for slug, _, known, problem in self._source.scan(parse_settled=True):
            if known is None or known.record is None:
                self.items[slug] = CopiedKey(slug, Fate.FAILED, problem)
            elif not _SLUG.fullmatch(slug):
                self.items[slug] = CopiedKey(slug, Fate.FAILED, WhyNotCopied.STRAY)
            elif not known.record.is_roster:  # the target makes its own
                yield known.record

    def _change(self, record: Record) -> Change:
        if not self._target.store.keep_output and RETURNED not in record.details:
            if record.output:
                self._had_output.add(record.slug)
            record = _without_output(record)
        # Stands unless the target lets us see what it has.
        self.items[record.slug] = CopiedKey(record.name, Fate.FAILED, WhyNotCopied.BLOCKED)
        return Change(record.slug, record, partial(self._is_new, record))

    def _is_new(self, record: Record, there: Record | None) -> bool:
        if there is None:
            self.items[record.slug] = CopiedKey(record.name, Fate.FAILED, WhyNotCopied.CUT_SHORT)
        elif _same(record, there):
            self.items[record.slug] = CopiedKey(record.name, Fate.SAME)
        else:
            self.items[record.slug] = CopiedKey(record.name, Fate.DIFFERS, (record, there))
        return there is None


def _without_output(record: Record) -> Record:
    return record._replace(output=None, output_dropped=None)


def _same(one: Record, other: Record) -> bool:
    """Whether two records are equal, apart from what a store adds or leaves out."""
    if one.output is None or other.output is None:
        one, other = _without_output(one), _without_output(other)
    return _plain(one) == _plain(other)


def _plain(record: Record) -> Record:
    return record._replace(nonce=None, remote_id=record.remote_id or None)
