"""The rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from idemrun.batch.columns import MAX_CELL, REPORTED, Columns, Row, name_of
from idemrun.batch.formulas import restored
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

MAX_ABOVE, MAX_HEAD = 100, 256 * 1024  # the lines and characters in which to look for the header
_SEPARATORS = ",;\t"
_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totaa?l[es]?|sum|summ[ae]|gesamt)( ?\(.*\)| \S+)? ?:?")
_FOOTER = 3  # how many of the last rows are tested for being a total
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def rows(text: str, file: str, template: Template) -> Iterator[tuple[int, Row]]:
    """Each row with the line on which it begins. All of `text`'s lines end with a line feed."""
    csv.field_size_limit(MAX_CELL)
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        raise Refused(f"{file} looks like JSON; give one object on each line, with --format jsonl")
    above, separator = _find_header(text, file, template)
    records = _records(text, file, above, separator)
    header_line, headings = next(records)
    try:
        columns = Columns(headings, template.needed)
    except Refused as error:
        raise Refused(f"{file}:{header_line}: {error}; rename or remove one") from None
    if columns.is_report:
        columns = Columns([restored(heading) for heading in headings], template.needed)
    _refuse_rows_above(text, file, above, separator, columns, template)
    width, named = len(headings), max(at for at, heading in enumerate(headings) if heading) + 1
    # A command that names no column can only be reading them from its environment.
    used = template.needed if template.in_command else columns.at
    least = max(columns.at[name] for name in {*used} - {*REPORTED} | {*template.needed}) + 1
    wanted = {headings[columns.at[name]].casefold() for name in template.needed}
    last: deque[tuple[int, list[str]]] = deque(maxlen=_FOOTER)
    for line, cells in records:
        if not any(cells):
            continue
        suspect = not last or not wanted.isdisjoint(map(str.casefold, cells))
        if suspect and _is_header(names := tuple(map(name_of, cells)), columns, template):
            if len(columns.at) > 1 and names == columns.names:
                continue  # where two files were joined
            raise Refused(
                f"{file}:{line}: this row names the columns, and so does line {header_line}; "
                "keep one header, with every row in its order"
            )
        if len(cells) < least:
            raise Refused(
                f"{file}:{line}: the row has {len(cells)} of the {named} cells that the header on "
                f"line {header_line} has"
            )
        if len(cells) > width or any(cells[named:]):
            raise Refused(
                f"{file}:{line}: the row has {len(cells)} cells, but the header on line "
                f"{header_line} has {named}; put quotes round a cell that holds {separator!r}, or "
                "give the column a heading"
            )
        last.append((line, cells))
        cells += [""] * (width - len(cells))
        yield line, columns.row(map(restored, cells) if columns.is_report else cells)
    for line, cells in last if len(columns.at) > 1 else ():
        if _TOTAL.fullmatch(label := next(filter(None, cells))):
            raise Refused(
                f"{file}:{line}: a row at the end begins with {label!r}, and would run too",
                "Remove it if it is their sum. If not, move it up, or put another column first.",
            )


def _is_header(names: tuple[str, ...], columns: Columns, template: Template) -> bool:
    """Whether a row repeats the header.

    It is not enough that one cell happens to be another column's name, such as `email` in the
    column `channel`.
    """
    found = columns.at.keys() & set(names)
    in_place = any(names[columns.at[name] :][:1] == (name,) for name in found)
    return template.needed.keys() <= found and (len(found) > 1 or in_place)


def _refuse_rows_above(
    text: str, file: str, above: int, separator: str, columns: Columns, template: Template
) -> None:
    """Refuse a file with rows above its header, as after sorting, since they would be left out."""
    lines = list(islice(_lines(text), above))
    for at, line in enumerate(lines):
        cells = [cell.strip() for cell in _first_record(lines, at, separator)]
        if len(cells) != len(columns.headings) or re.match(r'(?i)"?sep=|#TYPE ', line):
            continue
        filled = {name for name, place in columns.at.items() if cells[place]}
        is_full = template.needed.keys() <= filled or 2 * len(filled) > len(columns.at)
        if is_full and template.in_key.keys() <= filled and len(filled) >= min(len(columns.at), 2):
            raise Refused(
                f"{file}:{at + 1}: this looks like a row, but stands above the header on line "
                f"{above + 1}; move the header to the top, or remove this line"
            )


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in _LINE.finditer(text))


def _records(text: str, file: str, above: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines, line = islice(_lines(text), above, None), above + 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if above + reader.line_num > line and _has_swallowed_rows(cells, separator):
                raise Refused(
                    f"{file}:{line}: a quoted cell runs on to line {above + reader.line_num}, and "
                    "each of its lines looks like a row",
                    'Write a stray quote as "" inside quotes. If it is one cell, save the file '
                    "with another separator.",
                )
            yield line, [cell.strip() for cell in cells]
            line = above + reader.line_num + 1
    except csv.Error:
        raise Refused(
            f"{file}:{line}: a quote is not closed, or text follows it, or a cell is longer than "
            f"the limit of {MAX_CELL} characters",
            'A quoted cell ends at its separator, and a quote inside it is written as "".',
        ) from None


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """Whether two stray quotes, as for inches or ditto, have made one cell of several rows."""
    lines = [line for line in separator.join(cells).split("\n") if line]
    return (
        len(cells) > 1
        and len(lines) > 1
        and all(line.count(separator) + 1 == len(cells) for line in lines)
    )


def _find_header(text: str, file: str, template: Template) -> tuple[int, str]:
    """How many lines stand above the header, and its separator."""
    lines = list(islice(_lines(text[:MAX_HEAD]), MAX_ABOVE))
    declared = re.match(r'(?i)"?sep=([^\w\s"]|\t)', text)  # as Excel has it
    best: tuple[tuple[int, int], int, str, list[str]] = (0, 0), 0, ",", []
    for above in range(len(lines)):
        readings = []
        for separator in dict.fromkeys((declared[1] if declared else "") + _SEPARATORS):
            cells = _first_record(lines, above, separator)
            names = set(map(name_of, cells)) - {""}
            score = len(names & template.needed.keys()), len(names)
            readings.append((score, len(cells), separator, cells))
        score, _, separator, cells = max(readings, key=lambda reading: reading[:2])
        if score[0] == len(template.needed):
            return above, separator
        if score > best[0]:
            best = score, above, separator, [cell.strip() for cell in cells]
    _, above, separator, headings = best
    next(_records(text, file, above, separator), None)  # an open quote there is the real cause
    if not headings:
        raise Refused(f"{file} has no header, which must name the columns")
    error = template.missing(set(map(name_of, headings)), headings)
    assert error
    raise Refused(
        f"{file}:{above + 1}: {error}",
        "No line holds all the columns in use, separated by commas, semicolons or tabs.",
        f"The nearest has: {excerpt(', '.join(headings), 200)}",
        *error.advice,
    )


def _first_record(lines: list[str], above: int, separator: str) -> list[str]:
    """Parse one record, from line `above` on.

    Starting afresh at each line keeps a stray quote in a title from swallowing the header.
    """
    try:
        return next(csv.reader(lines[above:], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
