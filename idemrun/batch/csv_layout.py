"""Finding the header and the separator of a CSV file."""

import re
from collections.abc import Sequence
from itertools import islice

from idemrun.batch.cell_kinds import kind_of
from idemrun.batch.columns import Columns, name_of
from idemrun.batch.csv_records import Layout, body_of, first_record, lines_of, records_of
from idemrun.batch.formulas import restored
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

MAX_ABOVE, MAX_HEAD = 100, 256 * 1024  # the lines and characters in which to look for the header
_SEPARATORS = ",;\t"
_DECLARED = re.compile(r'(?i)"?sep=([^\w\s"]|\t)')  # as Excel has it


def by_header(text: str, file: str, template: Template) -> Layout:
    above, separator = _find_header(text, file, template)
    header_line, _, cells = next(records_of(text, file, above, separator))
    headings = [cell.strip() for cell in cells]
    try:
        columns = Columns(headings, template.needed)
    except Refused as error:
        raise Refused(f"{file}:{header_line}: {error}; rename or remove one") from None
    if columns.is_report:
        columns = Columns([restored(heading) for heading in headings], template.needed)
    _refuse_rows_above(text, file, above, separator, columns, template)
    return Layout(columns, separator, above, header_line)


def as_given(text: str, file: str, template: Template, headings: Sequence[str]) -> Layout:
    """The separator is the one that gives most of the first lines a cell for each heading."""
    try:
        columns = Columns(headings, template.needed)
        if error := template.missing(columns.at, headings):
            raise error
    except Refused as error:
        raise error.at("--columns") from None
    lines = list(islice(lines_of(text[:MAX_HEAD]), MAX_ABOVE))
    declared = _DECLARED.match(text)

    def fitting(separator: str) -> int:
        widths = (len(first_record(lines, at, separator)) for at in range(len(lines)))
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
    layout = Layout(columns, best[0], int(bool(declared)), None)
    _refuse_header(file, list(islice(body_of(text, file, layout, ()), 2)), columns)
    return layout


def _find_header(text: str, file: str, template: Template) -> tuple[int, str]:
    """How many lines stand above the header, and its separator."""
    lines = list(islice(lines_of(text[:MAX_HEAD]), MAX_ABOVE))
    declared = _DECLARED.match(text)
    best: tuple[tuple[int, int], int, str, list[str]] = (0, 0), 0, ",", []
    for above in range(len(lines)):
        readings = []
        for separator in dict.fromkeys((declared[1] if declared else "") + _SEPARATORS):
            cells = first_record(lines, above, separator)
            names = set(map(name_of, cells)) - {""}
            score = len(names & template.needed.keys()), len(names)
            readings.append((score, len(cells), separator, cells))
        score, _, separator, cells = max(readings, key=lambda reading: reading[:2])
        if score[0] == len(template.needed):
            return above, separator
        if score > best[0]:
            best = score, above, separator, [cell.strip() for cell in cells]
    _, above, separator, headings = best
    next(records_of(text, file, above, separator), None)  # an open quote there is the real cause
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


def _refuse_rows_above(
    text: str, file: str, above: int, separator: str, columns: Columns, template: Template
) -> None:
    """Refuse a file with rows above its header, as after sorting, since they would be left out."""
    lines = list(islice(lines_of(text), above))
    for at, line in enumerate(lines):
        cells = [cell.strip() for cell in first_record(lines, at, separator)]
        if len(cells) != len(columns.headings) or re.match(r'(?i)"?sep=|#TYPE ', line):
            continue
        filled = {name for name, place in columns.at.items() if cells[place]}
        is_full = template.needed.keys() <= filled or 2 * len(filled) > len(columns.at)
        if is_full and template.in_key.keys() <= filled and len(filled) >= min(len(columns.at), 2):
            raise Refused(
                f"{file}:{at + 1}: this looks like a row, but stands above the header on line "
                f"{above + 1}; move the header to the top, or remove this line"
            )
