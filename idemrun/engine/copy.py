"""Copying one ledger into another, which only ever gains records."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.record import Record
from idemrun.ledger import rescue
from idemrun.ledger.recall import refuse_if_vanished
from idemrun.ledger.store import Change, Store

_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,99}")


class Fate(StrEnum):
    COPIED = "copied"
    SAME = "already there"
    DIFFERS = "different"
    FAILED = "not copied"


class Item(NamedTuple):
    name: str
    fate: Fate
    detail: str = ""


class Copy:
    """`items` is up to date even when `run` is cut short."""

    def __init__(self, source: Store, target: Store) -> None:
        if set(source.names) & set(target.names):
            raise Refused(f"--from and --to are the same ledger, {source.place}")
        self._source, self._target = source, target
        self._rescued = {copy.slug: copy for copy in rescue.every(target)}
        self.items: dict[str, Item] = {}  # by slug
        self.unsettled: list[str] = []  # among those copied
        self.outputs_left_out = 0
        self._had_output: set[str] = set()

    @property
    def totals(self) -> Counter[Fate]:
        return Counter(item.fate for item in self.items.values())

    def run(self) -> None:
        refuse_if_vanished(self._source)
        refuse_if_vanished(self._target)
        for slug, record, _ in self._target.change_all(map(self._change, self._records())):
            assert record
            self.items[slug] = Item(record.name, Fate.COPIED)
            self.outputs_left_out += slug in self._had_output
            if not record.settled:
                self.unsettled.append(record.name)

    def _records(self) -> Iterator[Record]:
        """With the successes that only a rescue copy knows, or they would be forgotten."""
        copies = {copy.slug: copy for copy in rescue.every(self._source)}
        for slug, _, record, problem in self._source.scan(parse_settled=True):
            copy = copies.pop(slug, None)
            if record is None:
                self.items[slug] = Item(slug, Fate.FAILED, str(problem))
            elif not _SLUG.fullmatch(slug):  # a stray file, whose name another store may not take
                self.items[slug] = Item(slug, Fate.FAILED, "no key has a record of that name")
            else:
                yield copy if copy and rescue.counts(copy, record) else record
        yield from copies.values()

    def _change(self, record: Record) -> Change:
        if not self._target.keep_output:
            if record.output:
                self._had_output.add(record.slug)
            record = _without_output(record)
        # Stands unless the target lets us see what it has.
        why = "its key is busy there, or its record there cannot be read"
        self.items[record.slug] = Item(record.name, Fate.FAILED, why)
        return Change(record.slug, record, partial(self._is_new, record))

    def _is_new(self, record: Record, there: Record | None) -> bool:
        if (copy := self._rescued.get(record.slug)) and rescue.counts(copy, there):
            there = copy
        if there is None:
            self.items[record.slug] = Item(record.name, Fate.FAILED, "the copy was cut short")
        elif _same(record, there):
            self.items[record.slug] = Item(record.name, Fate.SAME)
        else:
            detail = f"{_summary(record)} in --from, {_summary(there)} in --to"
            self.items[record.slug] = Item(record.name, Fate.DIFFERS, detail)
        return there is None


def _without_output(record: Record) -> Record:
    return record._replace(output=None, output_dropped=None)


def _same(one: Record, other: Record) -> bool:
    """But for what a store adds or leaves out."""
    if one.output is None or other.output is None:
        one, other = _without_output(one), _without_output(other)
    return _plain(one) == _plain(other)


def _plain(record: Record) -> Record:
    return record._replace(nonce=None, remote_id=record.remote_id or None)


def _summary(record: Record) -> str:
    named = f" (id {record.remote_id})" if record.remote_id else ""
    when = record.created_at or record.started_at
    return f"{record.state}{named}{f' at {when}' if when else ''}"
