"""Named texts: the cells of a row, or the variables that a step of a plan gets."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

ROW, VAR = "IDEMRUN_ROW_", "IDEMRUN_VAR_"
REPORTED = (
    *("idemrun_key", "idemrun_status", "idemrun_id", "idemrun_exit"),
    *("idemrun_done_at", "idemrun_changed", "idemrun_detail"),
)
MAX_CELL = 32 * 1024
JSON_LINES = (".jsonl", ".ndjson")

_ACCENTS = re.compile("[\u0300-\u036f\u200b\ufeff]")  # and two characters that nobody can see
_GAPS = re.compile(r"[^a-z0-9]+")


def name_of(heading: str) -> str:
    """The name by which a heading is matched: `Prénom (2)` is `prenom_2`.

    It is then written as `{prenom_2}` or `$IDEMRUN_ROW_PRENOM_2`. A shell reads only ASCII names,
    so any other letter is spelt by its code: `ø` is `u00f8`.
    """
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", heading.casefold()))
    spelt = re.sub(r"[^\0-\x7f]", lambda found: f"u{ord(found[0]):04x}", plain.lower())
    return _GAPS.sub("_", spelt).strip("_")


class Columns:
    """The headings of a table, and their names.

    A heading such as `#` gives no name, so no command gets that column.
    """

    def __init__(self, headings: Sequence[str], used: Collection[str], prefix: str = ROW) -> None:
        self.headings, self.prefix, self.is_table = tuple(headings), prefix, prefix == ROW
        self.names = tuple(map(name_of, headings))
        self.at: dict[str, int] = {}
        firsts: dict[str, int] = {}
        for at, name in enumerate(self.names):
            if name and (first := firsts.setdefault(name, at)) == at:
                self.at[name] = at
            elif name:
                one, other = headings[first], headings[at]
                if name in used or _letters(one) == _letters(other):
                    also = f", as {excerpt(other, 60)!r}" if other != one else ""
                    raise Refused(f"the column {excerpt(one, 60)!r} is there twice{also}")
                self.at.pop(name, None)  # as for `Tax` and `Tax %`: neither has the name
        self.is_report = any(name in self.at for name in REPORTED)
        # The positions of the columns that no earlier report added.
        self.own_places = [at for at, name in enumerate(self.names) if name not in REPORTED]
        # For each of those that a command can read, by name: its `NAME=`, and its position.
        self.variables = [
            (f"{prefix}{name.upper()}=", at)
            for name, at in sorted(self.at.items())
            if name not in REPORTED
        ]

    def row(self, cells: Iterable[str]) -> "Row":
        return Row(self, "\0".join(cells))


def _letters(heading: str) -> str:
    return re.sub(r"[\s_-]", "", heading.casefold())


class Row(NamedTuple):
    columns: Columns
    packed: str  # The cells, joined by NUL: one string takes a fifth of the memory of ten.

    @property
    def cells(self) -> list[str]:
        return self.packed.split("\0")

    def named(self) -> dict[str, str]:
        cells = self.cells
        return {name: cells[at] for name, at in self.columns.at.items()}

    def environment(self) -> dict[str, str]:
        return {self.columns.prefix + name.upper(): cell for name, cell in self.named().items()}

    def own(self) -> list[tuple[str, str]]:
        """Each heading with its cell, without what an earlier report added."""
        headings, cells = self.columns.headings, self.cells
        return [(headings[at], cells[at]) for at in self.columns.own_places]

    def meaning(self) -> list[str]:
        """The cells that a command can read, as NAME=VALUE, for the fingerprint.

        The order of the columns, blank cells and the kind of line end make no difference.
        """
        cells = self.packed.replace("\r\n", "\n").replace("\r", "\n").split("\0")
        return [start + cells[at] for start, at in self.columns.variables if cells[at]]
