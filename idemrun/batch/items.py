"""A batch that applies one command to a list of items."""

import re
from collections.abc import Iterator, Sequence

from idemrun.batch.placeholders import PLACEHOLDER, has_placeholder
from idemrun.batch.steps import Step
from idemrun.core.errors import Refused
from idemrun.options import batch_table, build, relations, table
from idemrun.options.values import BadOption, Values
from idemrun.system import files

MAX_MIB = 64
MAX_LINES = 1_000_000
MAX_ITEM = 32 * 1024


def steps(values: Values, words: Sequence[str], command: tuple[str, ...]) -> Iterator[Step]:
    _refuse_bad_options(values, command)
    if batch_table.FROM in values:
        if words:
            raise Refused("give the items as arguments or with --from, not both")
        items = _read_items(
            values[batch_table.FROM],
            batch_table.NULL in values,
            values.get(batch_table.ENCODING, "utf-8"),
        )
    elif not words:
        raise Refused("no items: list them before --, or give --from FILE (- for stdin)")
    else:
        items = ((f"item {number}", word) for number, word in enumerate(words, 1))
    for where, item in items:
        if not item.strip():
            raise Refused(f"{where} is blank (an unset variable?)")
        if "\0" in item:
            raise Refused(
                f"{where}: a NUL character; add -0 if that separates the items, or "
                "--encoding utf-16le if the file is in that"
            )
        if len(item) > MAX_ITEM:
            raise Refused(f"{where}: the item is longer than the limit of {MAX_ITEM} characters")
        yield Step(where, values, command, item)


def _refuse_bad_options(values: Values, command: tuple[str, ...]) -> None:
    relations.enforce(values, relations.KEY if build.is_auto(values) else relations.ACTION)
    if not build.names_key(values):
        from idemrun.rules import auto

        if not auto.knows(values, command[0]):
            example = f"--key 'send-{PLACEHOLDER}'"
            raise Refused(
                f"no key: give one such as {example}, or --task and --step", auto.known(values)
            )
    for option in (table.KEY, table.CONTENT):
        parts = (values.get(part, "") for part in (option, table.TASK, table.STEP))
        if option in values and not has_placeholder(parts):
            raise BadOption(option, f" must hold {PLACEHOLDER}, or all items would share one key")
    if has_placeholder([values.get(table.CHECK, "")]):
        raise Refused(
            f"--check is shell text, in which an item put for {PLACEHOLDER} could run as code; "
            'write "$IDEMRUN_ITEM"'
        )


def _read_items(path: str, null: bool, encoding: str) -> Iterator[tuple[str, str]]:
    text, name = (
        files.read_list(path, "--from", MAX_MIB, encoding),
        "stdin" if path == "-" else path,
    )
    lines = re.split("\0" if null else r"\r\n?|\n", text, maxsplit=MAX_LINES)
    if len(lines) > MAX_LINES and lines[-1]:
        raise Refused(f"{name} has more than the limit of {MAX_LINES} lines")
    del text
    for number, line in enumerate(lines, 1):
        # Lists that were joined have a BOM where each one began.
        if stripped := line.lstrip("\ufeff").strip():
            yield f"{name}:{number}", line if null else stripped
