"""Splitting the text of a CSV file into records, and refusing quotes that have gone astray."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from idemrun.batch.cell_kinds import kind_of
from idemrun.batch.columns import MAX_CELL, Columns
from idemrun.core.errors import Refused

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Layout(NamedTuple):
    columns: Columns
    separator: str
    above: int  # how many lines stand above the header, or above the first row if there is none
    header_line: int | None  # None if --columns names the columns


def body_of(
    text: str, file: str, layout: Layout, key: Sequence[int]
) -> Iterator[tuple[int, list[str]]]:
    """The records below the header that are not empty. `key` has the key's columns."""
    separator = layout.separator
    top = next(islice(lines_of(text), layout.above, None), "")
    is_spaced = f"{separator} " in top
    records = records_of(text, file, layout.above, separator)
    width = len(layout.columns.headings)
    for line, last_line, cells in islice(records, layout.header_line is not None, None):
        if last_line > line and _has_swallowed_rows(cells, width, separator, key, is_spaced):
            raise Refused(
                f"{file}:{line}: a quoted cell runs on to line {last_line}, over lines that look "
                "like rows",
                'Write a stray quote as "" inside quotes. If it is one cell, save the file with '
                "another separator, or as JSON.",
            )
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells


def lines_of(text: str) -> Iterator[str]:
    return (found[0] for found in _LINE.finditer(text))


def records_of(
    text: str, file: str, above: int, separator: str
) -> Iterator[tuple[int, int, list[str]]]:
    """The first and the last line of each record, and its cells."""
    lines, line = islice(lines_of(text), above, None), above + 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield line, above + reader.line_num, cells
            line = above + reader.line_num + 1
    except csv.Error:
        raise Refused(
            f"{file}:{line}: a quote is not closed, or text follows it, or a cell is longer than "
            f"the limit of {MAX_CELL} characters",
            'A quoted cell ends at its separator, and a quote inside it is written as "".',
        ) from None


def first_record(lines: list[str], above: int, separator: str) -> list[str]:
    """Parse one record, from line `above` on.

    Starting afresh at each line keeps a stray quote in a title from swallowing the header.
    """
    try:
        return next(csv.reader(lines[above:], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _has_swallowed_rows(
    cells: list[str], width: int, separator: str, key: Sequence[int], is_spaced: bool
) -> bool:
    """Whether two stray quotes, as for inches or ditto, have made one cell of several rows.

    Prose such as `Thanks, Bob` may have as many commas as a row. But it has a space after each,
    which the file's own have only if it `is_spaced`, or it lacks the address or number of a key.
    The rows may be ragged, and the two quotes may stand in different columns of the `width`.
    """
    lines = [line.split(separator) for line in separator.join(cells).split("\n") if line]
    is_even = all(len(line) == len(cells) for line in lines)
    kinds = {at: kind for at in key if at < len(cells) and (kind := kind_of(cells[at].strip()))}

    def looks_like_row(line: list[str]) -> bool:
        if len(line) < 2 or len(line) not in (len(cells), width):
            return False
        has_key = all(_kind_of_key(line[at]) == kind for at, kind in kinds.items())
        is_prose = not is_spaced and all(part.startswith(" ") for part in line[1:])
        return has_key and (not is_prose or (is_even and bool(kinds)))

    return sum(map(looks_like_row, lines)) > 1


def _kind_of_key(cell: str) -> str | None:
    """A code such as `A13` may stand in one column with plain numbers."""
    cell = cell.strip()
    return kind_of(cell) or ("number" if re.fullmatch(r"[A-Za-z_-]*[0-9][\w-]*", cell) else None)
