"""The rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from idemrun.batch.cell_kinds import kind_of
from idemrun.batch.columns import MAX_CELL, REPORTED, Columns, Row, name_of
from idemrun.batch.formulas import restored
from idemrun.batch.template import Template
from idemrun.batch.totals import Totals
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

MAX_ABOVE, MAX_HEAD = 100, 256 * 1024  # the lines and characters in which to look for the header
_SEPARATORS = ",;\t"
_DECLARED = re.compile(r'(?i)"?sep=([^\w\s"]|\t)')  # as Excel has it
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class _Layout(NamedTuple):
    columns: Columns
    separator: str
    above: int  # how many lines stand above the header, or above the first row if there is none
    header_line: int | None  # None if --columns names the columns


def rows(
    text: str, file: str, template: Template, given: Sequence[str] = ()
) -> Iterator[tuple[int, Row]]:
    """Each row with the line on which it begins. All of `text`'s lines end with a line feed.

    `given` holds the headings of a file that has no header.
    """
    csv.field_size_limit(MAX_CELL)
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        form = "json" if text.lstrip().startswith("[") else "jsonl"
        raise Refused(f"{file} looks like JSON; give --format {form}")
    layout = _as_given(text, file, template, given) if given else _by_header(text, file, template)
    columns, separator, _, header_line = layout
    headings, header = columns.headings, f"the header on line {header_line}"
    width = named = len(headings)
    if given:
        header = "--columns"
    else:
        named = max(at for at, heading in enumerate(headings) if heading) + 1
    # A command that names no column can only be reading them from its environment.
    used = {*(template.needed if template.in_command else columns.at)} - {*REPORTED}
    places = sorted(columns.at[name] for name in used | {*template.needed})
    wanted = {headings[columns.at[name]].casefold() for name in template.needed}
    key = [columns.at[name] for name in template.in_key]
    totals = Totals(file, key, places) if len(columns.at) > 1 else None
    is_first = True
    for line, cells in _body(text, file, layout, key):
        suspect = is_first or not wanted.isdisjoint(map(str.casefold, cells))
        if suspect and _is_header(names := tuple(map(name_of, cells)), columns, template):
            if len(columns.at) > 1 and names == columns.names:
                continue  # where two files were joined
            raise Refused(
                f"{file}:{line}: this row names the columns, and so does {header}; "
                "keep one header, with every row in its order"
            )
        if len(cells) <= places[-1]:
            raise Refused(
                f"{file}:{line}: the row has {len(cells)} of the {named} cells that {header} has"
            )
        if len(cells) > width or any(cells[named:]):
            raise Refused(
                f"{file}:{line}: the row has {len(cells)} cells, but {header} has {named}; put "
                f"quotes round a cell that holds {separator!r}, or give the column a heading",
                *["If every row ends with a separator, end --columns with a comma."] * bool(given),
            )
        cells += [""] * (width - len(cells))
        is_first = False
        if totals:
            totals.add(line, cells)
        yield line, columns.row(map(restored, cells) if columns.is_report else cells)
    if totals:
        totals.finish(lambda: (cells for _, cells in _body(text, file, layout, key)))


def _by_header(text: str, file: str, template: Template) -> _Layout:
    above, separator = _find_header(text, file, template)
    header_line, _, cells = next(_records(text, file, above, separator))
    headings = [cell.strip() for cell in cells]
    try:
        columns = Columns(headings, template.needed)
    except Refused as error:
        raise Refused(f"{file}:{header_line}: {error}; rename or remove one") from None
    if columns.is_report:
        columns = Columns([restored(heading) for heading in headings], template.needed)
    _refuse_rows_above(text, file, above, separator, columns, template)
    return _Layout(columns, separator, above, header_line)


def _as_given(text: str, file: str, template: Template, headings: Sequence[str]) -> _Layout:
    """The separator is the one that gives most of the first lines a cell for each heading."""
    try:
        columns = Columns(headings, template.needed)
        if error := template.missing(columns.at, headings):
            raise error
    except Refused as error:
        raise Refused(f"--columns: {error}", *error.advice) from None
    lines = list(islice(_lines(text[:MAX_HEAD]), MAX_ABOVE))
    declared = _DECLARED.match(text)

    def fitting(separator: str) -> int:
        widths = (len(_first_record(lines, at, separator)) for at in range(len(lines)))
        return sum(width == len(headings) for width in widths)

    fits = {each: fitting(each) for each in (declared[1] if declared else _SEPARATORS)}
    best = [each for each, count in fits.items() if count == max(fits.values())]
    if len(headings) == 1:  # every separator that is not in the file fits
        best = [next((each for each in fits if each in "".join(lines)), ",")]
    elif len(best) > 1 and fits[best[0]]:
        raise Refused(
            f"{file} has {len(headings)} cells in a row whether {best[0]!r} or {best[1]!r} "
            "separates them",
            f"Add a first line that names the separator, such as: sep={best[1]}",
        )
    layout = _Layout(columns, best[0], int(bool(declared)), None)
    _refuse_header(file, list(islice(_body(text, file, layout, ()), 2)), columns)
    return layout


def _refuse_header(file: str, firsts: list[tuple[int, list[str]]], columns: Columns) -> None:
    """Under --columns, a title or a header in other words would run as the first row."""
    if len(firsts) < 2 or tuple(map(name_of, firsts[0][1])) == columns.names:
        return
    (line, first), (_, second) = firsts
    pairs = zip(first, second, strict=False)
    if not any(map(kind_of, first)) and any(own and kind_of(below) for own, below in pairs):
        raise Refused(
            f"{file}:{line}: this looks like a header or a title, but with --columns it would run",
            "Remove the line, or leave out --columns. If it is a row, move it down.",
        )


def _body(
    text: str, file: str, layout: _Layout, key: Sequence[int]
) -> Iterator[tuple[int, list[str]]]:
    """The records below the header that are not empty. `key` has the key's columns."""
    separator = layout.separator
    top = next(islice(_lines(text), layout.above, None), "")
    is_spaced = f"{separator} " in top
    records = _records(text, file, layout.above, separator)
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


def _records(
    text: str, file: str, above: int, separator: str
) -> Iterator[tuple[int, int, list[str]]]:
    """The first and the last line of each record, and its cells."""
    lines, line = islice(_lines(text), above, None), above + 1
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


def _find_header(text: str, file: str, template: Template) -> tuple[int, str]:
    """How many lines stand above the header, and its separator."""
    lines = list(islice(_lines(text[:MAX_HEAD]), MAX_ABOVE))
    declared = _DECLARED.match(text)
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
        "If the file has no header, name its columns, as in --columns email,amount.",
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
