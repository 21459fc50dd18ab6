"""The rows of a JSON Lines file. No value is retyped: `1.50` and `1E5` stay as they are."""

import json
import re
from collections.abc import Iterator

from idemrun.batch.columns import MAX_CELL, Columns, Row
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

_UNFIT = re.compile("[\0\ud800-\udfff]")  # characters that no argument can hold


class _Number(str):
    pass


class _Object(tuple[tuple[str, object], ...]):
    """A JSON object as its pairs, so that a name that occurs twice is not lost."""


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number, parse_constant=_Number
)


def rows(text: str, file: str, template: Template) -> Iterator[tuple[int, Row]]:
    known: dict[tuple[str, ...], Columns] = {}
    for line, found in enumerate(re.finditer(r"([^\n]*)\n?", text), 1):
        if not (source := found[1].strip()):
            continue
        try:
            headings, cells = _parse(source)
            if (columns := known.get(headings)) is None:
                columns = known[headings] = Columns(headings, template.needed)
                if error := template.missing(columns.at, headings):
                    raise error
        except Refused as error:
            raise Refused(f"{file}:{line}: {error}", *error.advice) from None
        yield line, columns.row(cells)


def _parse(source: str) -> tuple[tuple[str, ...], list[str]]:
    try:
        pairs = _DECODER.decode(source)
        if not isinstance(pairs, _Object):
            raise Refused(f"each line must be one JSON object, and not {excerpt(source, 40)}")
        cells = [
            value.strip() if isinstance(value, str) else "" if value is None else _json(value)
            for _, value in pairs
        ]
    except json.JSONDecodeError as error:
        raise Refused(
            f"not valid JSON ({error.msg}, column {error.colno}); each line must be one object"
        ) from None
    except RecursionError:
        raise Refused("the JSON is nested too deeply") from None
    headings = tuple([name for name, _ in pairs])
    if "\\u" in source and any(map(_UNFIT.search, (*headings, *cells))):
        raise Refused("a string holds a NUL or half a character, which no command can be given")
    if len(source) > MAX_CELL and any(len(cell) > MAX_CELL for cell in cells):
        raise Refused(f"a value is longer than the limit of {MAX_CELL} characters")
    return headings, cells


def _json(value: object) -> str:
    """A nested value as compact JSON. json.dumps cannot write numbers as they were spelt."""
    if isinstance(value, _Object):
        return "{" + ",".join(f"{_json(name)}:{_json(each)}" for name, each in value) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
