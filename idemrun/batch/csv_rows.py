"""The rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence

from idemrun.batch.columns import MAX_CELL, REPORTED, Columns, Row, name_of
from idemrun.batch.csv_layout import as_given, by_header
from idemrun.batch.csv_records import body_of
from idemrun.batch.formulas import restored
from idemrun.batch.template import Template
from idemrun.batch.totals import Totals
from idemrun.core.errors import Refused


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
    layout = as_given(text, file, template, given) if given else by_header(text, file, template)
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
    for line, cells in body_of(text, file, layout, key):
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
        totals.finish(lambda: (cells for _, cells in body_of(text, file, layout, key)))


def _is_header(names: tuple[str, ...], columns: Columns, template: Template) -> bool:
    """Whether a row repeats the header.

    It is not enough that one cell happens to be another column's name, such as `email` in the
    column `channel`.
    """
    found = columns.at.keys() & set(names)
    in_place = any(names[columns.at[name] :][:1] == (name,) for name in found)
    return template.needed.keys() <= found and (len(found) > 1 or in_place)
