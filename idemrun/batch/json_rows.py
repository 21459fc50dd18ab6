"""The rows of JSON Lines or a JSON array. No value is retyped: `1.50` stays as it is."""

import json
import re
from collections.abc import Iterator
from itertools import count

from idemrun.batch.columns import MAX_CELL, Columns, Row
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

MAX_ELEMENTS = 1_100_000
_OPENING = re.compile(r"\s*\[\s*(?P<end>\]\s*)?")
_AFTER_ELEMENT = re.compile(r"\s*(?:,|(?P<end>\]))\s*")
_TOO_DEEP = "the JSON is nested too deeply"
_UNFIT = re.compile("[\0\ud800-\udfff]")  # characters that no argument can hold


class _Number(str):
    pass


class _Object(tuple[tuple[str, object], ...]):
    """A JSON object as its pairs, so that a name that occurs twice is not lost."""


_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number, parse_constant=_Number
)


def rows(text: str, file: str, template: Template, is_array: bool) -> Iterator[tuple[int, Row]]:
    """Each row with the line on which it begins."""
    known: dict[tuple[str, ...], Columns] = {}
    for line, source, value in _elements(text, file) if is_array else _lines(text, file):
        try:
            if not isinstance(value, _Object):
                each = "each element" if is_array else "each line"
                raise Refused(f"{each} must be one JSON object, and not {excerpt(source, 40)}")
            headings, cells = _headings_and_cells(value, source)
            if (columns := known.get(headings)) is None:
                columns = known[headings] = Columns(headings, template.needed)
                if error := template.missing(columns.at, headings):
                    raise error
        except Refused as error:
            raise error.at(f"{file}:{line}") from None
        except RecursionError:
            raise Refused(f"{file}:{line}: {_TOO_DEEP}") from None
        yield line, columns.row(cells)


def _lines(text: str, file: str) -> Iterator[tuple[int, str, object]]:
    """The number, text and value of each line that is not blank."""
    for line, found in enumerate(re.finditer(r"([^\n]*)\n?", text), 1):
        if source := found[1].strip():
            try:
                yield line, source, _DECODER.decode(source)
            except json.JSONDecodeError as error:
                raise Refused(
                    f"{file}:{line}: not valid JSON ({error.msg}, column {error.colno}); each line "
                    "must be one object",
                    "For one array of objects, give --format json.",
                ) from None
            except RecursionError:
                raise Refused(f"{file}:{line}: {_TOO_DEEP}") from None


def _elements(text: str, file: str) -> Iterator[tuple[int, str, object]]:
    """The line, text and value of each element of an array. They are parsed one at a time, so that
    a long array takes no more memory than as many lines do.
    """
    if not (found := _OPENING.match(text)):
        raise Refused(
            f"{file} must be a JSON array of objects, but begins with {excerpt(text[:80], 20)!r}"
            if text.strip()
            else f"{file} is empty, and must be a JSON array of objects",
            "For one object on each line, give --format jsonl. To take out an array, use jq.",
        )
    line, counted = 1, 0
    try:
        for number in count(1):
            if found["end"]:
                break
            if number > MAX_ELEMENTS:
                raise Refused(f"{file} has more than the limit of {MAX_ELEMENTS} elements")
            start = found.end()
            line, counted = line + text.count("\n", counted, start), start
            value, end = _DECODER.raw_decode(text, start)
            yield line, text[start:end], value
            if not (found := _AFTER_ELEMENT.match(text, end)):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
        if found.end() < len(text):
            raise json.JSONDecodeError("Text follows the array", text, found.end())
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}, column {error.colno})"
        raise Refused(f"{file}:{error.lineno}: {problem}") from None
    except RecursionError:
        raise Refused(f"{file}:{line}: {_TOO_DEEP}") from None


def _headings_and_cells(pairs: _Object, source: str) -> tuple[tuple[str, ...], list[str]]:
    cells = [
        value.strip() if isinstance(value, str) else "" if value is None else _json(value)
        for _, value in pairs
    ]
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
