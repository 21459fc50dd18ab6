"""Refusing a row that is the sum of others, which a payout would pay like any other row."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable

from idemrun.batch.cell_kinds import hundredths, kind_of
from idemrun.core.errors import Refused

_FOOTER = 3  # how many of the last rows are tested for being a total, and how many of the first
_WORD = (
    r"(?:grand |sub-?|sous-|eind|del|zwischen|end|gesamt|teil)?"
    r"(?:totaa?l(?:[est]|summa)?|sum|summ[ae]|gesamt(?:betrag)?|ergebnis)"
)
_OTHER_WORD = r"somme|somma|razem|celkem|összesen|yhteensä|toplam|итого?|всего|合計|合计|总计|総計"
_AFTER_A_NAME = r"totaa?le?|ergebnis|summe"  # not `sum`, which is also a surname
_TOTAL = re.compile(rf"(?i)(?:{_WORD}(?: ?\(.*\)| \S+)?|.+ (?:{_AFTER_A_NAME})|{_OTHER_WORD}) ?:?")
_SUBTOTAL = re.compile(rf"(?i)(?:(?P<of>.+) {_WORD}|(?:sub-?|sous-|zwischen|teil){_WORD}) ?:?")
_ENDINGS = ("tal", "taal", "ale", "ebnis", "umme", ":")  # a quick test, before _SUBTOTAL


class Totals:
    """Is given each row in turn, and refuses the file if one is a sum.

    `key` and `used` are the positions of the key's columns, and of those that the command gets.
    """

    def __init__(self, file: str, key: Collection[int], used: Collection[int]) -> None:
        self._file, self._key, self._used = file, key, used
        self._first: list[tuple[int, list[str]]] = []  # sorting by amount puts a total on top
        self._last: deque[tuple[int, list[str]]] = deque(maxlen=_FOOTER)

    def add(self, line: int, cells: list[str]) -> None:
        """A spreadsheet puts a subtotal, such as `Ann Total`, below each group of rows."""
        label = cells[0] or next(filter(None, cells))
        found = label.lower().endswith(_ENDINGS) and _SUBTOTAL.fullmatch(label)
        if found and self._last and found["of"] in (None, *self._last[-1][1]):
            raise Refused(
                f"{self._file}:{line}: the row begins with {label!r}, and would run too",
                "Remove it if it is a sum of other rows. If not, put another column first.",
            )
        self._last.append((line, cells))
        if len(self._first) < _FOOTER:
            self._first.append((line, cells))

    def finish(self, all_rows: Callable[[], Iterable[list[str]]]) -> None:
        """Test the rows at both ends. `all_rows` reads the file again, which is seldom needed."""
        for line, cells in self._last:
            if _TOTAL.fullmatch(label := next(filter(None, cells))):
                raise Refused(
                    f"{self._file}:{line}: a row at the end begins with {label!r}, and would run "
                    "too",
                    "Remove it if it is their sum. If not, move it up, or put another column "
                    "first.",
                )
        ends = dict((*self._first, *self._last))
        for line, cells in ends.items():
            if self._stands_out(cells, ends.values()) and (amount := self._sum(cells, all_rows)):
                raise Refused(
                    f"{self._file}:{line}: this row is unlike the others, and its {amount} is "
                    "their sum, but it would run too",
                    "Remove it if it is a total. If not, run it from a file of its own.",
                )

    def _stands_out(self, cells: list[str], near: Collection[list[str]]) -> bool:
        """Whether a row has a label in its key, where others have an address or a number."""
        return any(
            kind_of(cells[at]) is None and sum(bool(kind_of(other[at])) for other in near) > 1
            for at in self._key
        )

    def _sum(self, cells: list[str], all_rows: Callable[[], Iterable[list[str]]]) -> str | None:
        """The cell of a row that holds the sum of its column in all the other rows."""
        for at in (at for at in self._used if at not in self._key):
            own = hundredths(cells[at])
            if own and 2 * own == sum(hundredths("".join(r[at : at + 1])) or 0 for r in all_rows()):
                return cells[at]
        return None
