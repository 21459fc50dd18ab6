"""The rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from idemrun.batch.columns import MAX_CELL, Columns, Row, name_of
from idemrun.batch.formulas import restored
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

MAX_ABOVE, MAX_HEAD = 100, 256 * 1024  # the lines and characters in which to look for the header
_SEPARATORS = ",;\t"
_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totaa?l[es]?|sum|summ[ae]|gesamt)\s*:?")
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
    width, folded = len(headings), [heading.casefold() for heading in headings]
    least, openers = max(columns.at[name] for name in template.needed) + 1, set(folded)
    last: tuple[int, list[str]] = 0, []
    for line, cells in records:
        if not any(cells):
            continue
        if not last[0] and template.needed.keys() <= set(map(name_of, cells)):
            raise Refused(
                f"{file}:{line}: this row names the columns, and so does line {header_line}; "
                "remove the one that is not the header"
            )
        last = line, cells
        if not least <= len(cells) <= width:
            advice = f"put quotes round a cell that holds {separator!r}"
            raise Refused(
                f"{file}:{line}: the row has {len(cells)} of the {width} cells that the header on "
                f"line {header_line} has"
                if len(cells) < least
                else f"{file}:{line}: the row has {len(cells)} cells, but the header on line "
                f"{header_line} has {width}; {advice}"
            )
        if cells[0].casefold() in openers and {cell.casefold() for cell in cells} == openers:
            if len(columns.at) > 1 and [cell.casefold() for cell in cells] == folded:
                continue  # where two files were joined
            raise Refused(f"{file}:{line}: this looks like a second header; remove it")
        cells += [""] * (width - len(cells))
        yield line, columns.row(map(restored, cells) if columns.is_report else cells)
    if _TOTAL.fullmatch(label := next(filter(None, last[1]), "")) and len(columns.at) > 1:
        raise Refused(
            f"{file}:{last[0]}: the last row begins with {label!r}, and would run like any other",
            "Remove it if it is the sum of the others. If it is not, move it up.",
        )


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in _LINE.finditer(text))


def _records(text: str, file: str, above: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines, line = islice(_lines(text), above, None), above + 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = above + reader.line_num + 1
    except csv.Error:
        raise Refused(
            f"{file}:{line}: a quote is not closed, or text follows it, or a cell is longer than "
            f"the limit of {MAX_CELL} characters",
            'A quoted cell ends at its separator, and a quote inside it is written as "".',
        ) from None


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
    """From each line afresh, so that a stray quote in a title does not swallow the header."""
    try:
        return next(csv.reader(lines[above:], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
