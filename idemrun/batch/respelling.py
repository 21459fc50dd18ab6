"""Refusing an item or row that is another one, spelt in a new way.

A spreadsheet that is saved again turns the member 00123 into 123. That gives a new key, and the
member would be paid twice. No key is ever changed here: the batch is refused before anything runs.

Long lists are compared in two stages. A rough form of every key, made in one pass over all of them,
finds the few pairs that may be alike. Only those are then compared cell by cell.
"""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import cache
from itertools import islice
from typing import NamedTuple

from idemrun.batch.cell_kinds import ADDRESS
from idemrun.batch.key_form import KeyForm, cells_of
from idemrun.batch.steps import Step
from idemrun.core.record import CLEARED
from idemrun.engine import similar_keys
from idemrun.ledger.ledger import Ledger
from idemrun.options import table

# Given the text with which all the batch's keys begin, it returns keys that are known to be done
# although the ledger may have no record of them, such as those that a database keeps itself.
KnownElsewhere = Callable[[str], Iterable[str]]

_NUMBER = re.compile(r"[0-9]+")
# A spreadsheet drops the + of a telephone number, and a report puts ' before a formula's sign.
_BEFORE_NUMBER, _BEFORE_FORMULA = re.compile(r"'?\+?(?=[0-9]+$)"), re.compile(r"'?(?=[=+@-])")
_HERE = r"(?:\./)*"
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+")


class Difference(Enum):
    CASE = "case"
    ZEROS = "zeros"
    DOT_SLASH = "dot-slash"
    SIGN = "sign"


class Respelt(NamedTuple):
    """A step with no record, and the other step or the recorded key that it looks like."""

    step: Step
    other: Step | str
    name: str  # of the column that differs, or `item`
    spelling: str  # what the other has there
    difference: Difference


def rounded(steps: Sequence[Step], form: KeyForm) -> tuple[Step, str] | None:
    """The first row with a cell such as 4.47701E+11 in its key, and that column's name."""
    for step in steps:
        if step.row and "+" in step.row.packed:
            cells = cells_of(step)
            for name, how in form.fields:
                if how != "exact" and _ROUNDED.fullmatch(cells[name]):
                    return step, name
    return None


def respelt(
    steps: Sequence[Step],
    form: KeyForm,
    ledger: Callable[[], Ledger],
    elsewhere: KnownElsewhere | None,
    most: int,
) -> list[Respelt]:
    """Up to `most` respelt steps. `ledger` opens the ledger, and is called only if it is needed.

    The steps must have distinct keys, made by the same options.
    """
    if all(how == "exact" for _, how in form.fields):
        return []
    search = _Search(steps, form, ledger, elsewhere)
    return list(islice(search.in_list(), most)) or list(islice(search.on_record(), most))


class _Search:
    def __init__(
        self,
        steps: Sequence[Step],
        form: KeyForm,
        ledger: Callable[[], Ledger],
        elsewhere: KnownElsewhere | None,
    ) -> None:
        self._steps, self._form, self._ledger = steps, form, ledger
        self._is_named = table.KEY in steps[0].values
        self._start = _composed(form.literals[0])
        self._elsewhere = cache(
            lambda: set(elsewhere(self._start) if elsewhere and self._is_named else ())
        )

    def _has_record(self, key: str) -> bool:
        """A cleared record does not count, since it says that there was no effect."""
        record = self._ledger().read(key).record if key else None
        return bool(record and record.state != CLEARED) or key in self._elsewhere()

    def _text(self, step: Step) -> str:
        """The step's key, or the text from which its key is derived."""
        if self._is_named:
            return step.key
        return _composed(self._form.filled(cells_of(step)))

    def in_list(self) -> Iterator[Respelt]:
        """Two numbers that are both listed are two things, so leading zeros count here."""
        texts = [s.key for s in self._steps] if self._is_named else map(self._text, self._steps)
        rough = "\0".join(texts).lower().replace("./", "").split("\0")
        if len(set(rough)) == len(rough):
            return
        groups: dict[str, list[Step]] = defaultdict(list)
        counts = Counter(rough)
        for text, step in zip(rough, self._steps, strict=True):
            if counts[text] > 1:
                groups[text].append(step)
        for group in groups.values():
            alike: dict[tuple[str, ...], list[Step]] = defaultdict(list)
            for step in group:
                alike[self._folded(step)].append(step)
            for first, *later in (same for same in alike.values() if len(same) > 1):
                pairs = [(step, first) for step in later if not self._has_record(step.key)]
                if not (pairs or self._has_record(first.key)):
                    pairs = [(first, later[0])]
                yield from filter(None, (self._compared(s, o, self._text(o)) for s, o in pairs))

    def _folded(self, step: Step) -> tuple[str, ...]:
        """The cells of the step's key, without the differences that are refused within a list."""
        cells = cells_of(step)
        return tuple(_folded(_composed(cells[name]), how) for name, how in self._form.fields)

    def on_record(self) -> Iterator[Respelt]:
        """A derived key does not show its cells, so it cannot be compared with a record."""
        if not (self._is_named and any(map(self._could_be_respelt, self._steps))):
            return
        own = [step.key for step in self._steps]
        # In `2026{id}`, the zeros at the start of the cell are not at the start of a number.
        before = self._form.literals[:-1]
        all_zeros = not all(before[1:]) or any(text[-1:].isdigit() for text in before)
        others = similar_keys.spelt_otherwise(self._ledger(), self._start, own, all_zeros)
        if self._elsewhere():
            others += sorted(self._elsewhere().difference(own))
        if not others:
            return
        by_rough: dict[str, list[str]] = defaultdict(list)
        for other, rough in zip(others, similar_keys.roughly(others, all_zeros), strict=True):
            by_rough[rough].append(other)
        for step, rough in zip(self._steps, similar_keys.roughly(own, all_zeros), strict=True):
            for other in by_rough.get(rough, ()):
                found = self._compared(step, other, other)
                if found and self._has_record(other) and not self._has_record(step.key):
                    yield found
                    break

    def _could_be_respelt(self, step: Step) -> bool:
        """Whether it is worth listing the ledger. It is not for a list of plain words."""
        cells = cells_of(step)
        return any(
            how == "lower"
            or re.search(r"[@./]", cells[name])
            or (step.is_row and _sign_of(cells[name]))
            or (step.item is not None and os.path.lexists(step.item))
            for name, how in self._form.fields
            if how != "exact"
        )

    def _compared(self, step: Step, other: Step | str, others_text: str) -> Respelt | None:
        """The first difference, if the other key is this step's with some cells respelt."""
        form, own = self._form, cells_of(step)
        cells = [_composed(text) for text in form.texts(own)]
        spellings = [
            _spellings(cell, own[name], how, step.is_row)
            for cell, (name, how) in zip(cells, form.fields, strict=True)
        ]
        literals = [re.escape(_composed(text)) for text in form.literals]
        pattern = literals[0] + "".join(
            f"({each}){after}" for (each, _), after in zip(spellings, literals[1:], strict=True)
        )
        period = self._text(step)[len(_composed(form.filled(own))) :]
        if found := re.fullmatch(pattern + re.escape(period), others_text):
            for at, theirs in enumerate(found.groups()):
                if theirs != cells[at]:
                    is_sign = theirs.lstrip("'+") == cells[at].lstrip("'+")
                    difference = Difference.SIGN if is_sign else spellings[at][1]
                    return Respelt(step, other, form.fields[at][0], theirs, difference)
        return None


def _composed(text: str) -> str:
    """With its accents written as they are in a key."""
    return unicodedata.normalize("NFC", text)


def _folded(cell: str, how: str | None) -> str:
    if how == "exact":
        return cell
    return cell.lower() if _ignores_case(cell, how) else re.sub(f"^{_HERE}", "", cell)


def _ignores_case(cell: str, how: str | None) -> bool:
    return how == "lower" or bool(ADDRESS.fullmatch(cell))


def _sign_of(cell: str) -> re.Match[str] | None:
    """The place of a sign that may come or go. It matches for any number, with a sign or none."""
    return _BEFORE_NUMBER.match(cell) or _BEFORE_FORMULA.match(cell)


def _spellings(text: str, cell: str, how: str | None, is_row: bool) -> tuple[str, Difference]:
    """A pattern for every spelling of `text`, which is `cell` as it stands in the key."""
    if how == "exact":
        return re.escape(text), Difference.CASE
    signs = ""
    if is_row and how in (None, "lower") and (sign := _sign_of(cell)):
        signs = r"'?\+?" if sign.re is _BEFORE_NUMBER else "'?"
        text, cell = text[sign.end() :], cell[sign.end() :]
    if is_row and _NUMBER.fullmatch(cell):  # it is spreadsheets that drop zeros
        return signs + re.sub("0*(?=[0-9])", "0*", text, count=1), Difference.ZEROS
    if _ignores_case(cell, how):
        return f"{signs}(?i:{re.escape(text)})", Difference.CASE
    return signs + _HERE + re.escape(re.sub(f"^{_HERE}", "", text)), Difference.DOT_SLASH
