"""A batch that applies one command to the rows of a table."""

from collections.abc import Callable, Iterator

from idemrun.batch import csv_rows, json_rows
from idemrun.batch.columns import JSON_LINES, ROW
from idemrun.batch.placeholders import unexpanded_in_key
from idemrun.batch.steps import Step
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.options import batch_table, build, relations, table
from idemrun.options.values import BadOption, Values
from idemrun.system import files

MAX_MIB = 256
MAX_LINES = 1_100_000  # a full sheet fits


def steps(values: Values, command: tuple[str, ...], warn: Callable[[str], None]) -> Iterator[Step]:
    template = _template(values, command)
    if mistake := unexpanded_in_key(values):
        warn(str(mistake))
    path = values[batch_table.ROWS]
    file = "stdin" if path == "-" else path
    form = values.get(batch_table.FORMAT) or _format_by_name(path.lower())
    if form != "csv" and batch_table.COLUMNS in values:
        raise BadOption(batch_table.COLUMNS, " is for CSV; a JSON object names its own columns")
    text = _text(path, file, values.get(batch_table.ENCODING, "utf-8"), form)
    if form == "csv":
        found = csv_rows.rows(text, file, template, values.get(batch_table.COLUMNS, ()))
    else:
        found = json_rows.rows(text, file, template, is_array=form == "json")
    for number, (line, row) in enumerate(found):
        for warning in template.brace_warnings(row.columns) if number == 0 else ():
            warn(warning)
        # A whole array may be on one line.
        where = f"{file}:{line} (row {number + 1})" if form == "json" else f"{file}:{line}"
        yield Step(where, values, command, template=template, row=row)


def _format_by_name(name: str) -> str:
    return "jsonl" if name.endswith(JSON_LINES) else "json" if name.endswith(".json") else "csv"


def _template(values: Values, command: tuple[str, ...]) -> Template:
    relations.enforce(values, relations.KEY if build.is_auto(values) else relations.ACTION)
    if not any(option in values for option in (table.KEY, table.STEP, table.CONTENT)):
        from idemrun.rules import auto

        if auto.knows(values, command[0]):
            template = Template(values, command, ROW)
            if not any(map(template.holds_name, range(len(command)))):
                raise Refused("the command must hold a {column}, or all rows would share one key")
            return template
    if table.KEY not in values and table.CONTENT not in values:
        raise Refused(
            "--rows needs --key or --content, such as --key 'pay-2026-12-{email}'",
            "Name the columns that tell rows apart, so that mending another runs no row again.",
        )
    if table.CONTENT in values and table.STEP not in values:
        raise BadOption(table.CONTENT, " needs ", table.TASK, " and ", table.STEP)
    template = Template(values, command, ROW)
    if not template.in_key:
        option = table.KEY if table.KEY in values else table.CONTENT
        raise BadOption(option, " must hold a {column}, or all rows would share one key")
    return template


def _text(path: str, file: str, encoding: str, form: str) -> str:
    """The file's text, with every line end as a line feed, inside quoted cells too."""
    text = files.read_list(path, "--rows", MAX_MIB, encoding)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if form != "json" and text.count("\n", 0, -1) >= MAX_LINES:
        raise Refused(f"{file} has more than the limit of {MAX_LINES} lines")
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise Refused(
            f"{file}:{line}: a NUL character; if this is UTF-16, give --encoding utf-16le or "
            "utf-16be"
        )
    # Files that were joined have a byte order mark where each one began.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")
