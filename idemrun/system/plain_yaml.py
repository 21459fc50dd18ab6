"""The small part of YAML in which idemrun writes: one value on each line, and all text in quotes.

Importing ruamel.yaml would take a fifth of a run, and its events most of the time of a listing. So
records are written here, and read here while they are as idemrun wrote them. Whatever a person may
have written is read by `yamltext`.
"""

import re
from collections.abc import Iterator, Mapping

MAX_NODES = 1_000_000  # `yamltext` refuses a document with more values than this

_SHORT_ESCAPES = dict(
    zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True)
)
_ESCAPES = {
    **{code: f"\\x{code:02X}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **{code: f"\\u{code:04X}" for code in (0xFEFF, 0xFFFE, 0xFFFF)},
    **{ord(char): f"\\{letter}" for char, letter in _SHORT_ESCAPES.items()},
}
_UNESCAPED = {letter: char for char, letter in _SHORT_ESCAPES.items()}
_LONGEST_NAME = 100  # YAML limits the length of a name that shares a line with its value
_PIECE = 64 * 1024  # characters

QUOTED = r'"(?:[^"\\\0-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]++|\\[0abtnvfre"\\NLP])*+"'
_NAME = r"([A-Za-z0-9]{1,99}):(?: (?=.)|$)"
# The groups are the indent or the dash, the name, and the value.
_LINE = rf"(?m)^(- |  |)(?:{_NAME})?({QUOTED}|-?[0-9][0-9.]*|true|false|\[\]|)$"

Plain = str | list["Plain"] | dict[str, "Plain"]


def dump(fields: Mapping[str, object], only_ascii: bool = False) -> bytes:
    """The fields as YAML. Text is double-quoted, since no other style can hold every text."""
    return "".join([f"{line}\n" for line in _lines(fields, only_ascii)]).encode()


def _quoted(text: str, only_ascii: bool) -> str:
    if len(text) <= _PIECE:
        return f'"{_escaped(text, only_ascii)}"'
    # One emoji makes Python hold every character of a text in four bytes. So a long text is escaped
    # a piece at a time, and only the escaped form is copied whole.
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    return f'"{"".join([_escaped(piece, only_ascii) for piece in pieces])}"'


def _escaped(text: str, only_ascii: bool) -> str:
    if not text.isascii():  # bytes that were not UTF-8 are stored as the text of their escapes
        text = text.encode(errors="backslashreplace").decode()
    if not text.isprintable() or '"' in text or "\\" in text:
        text = text.translate(_ESCAPES)
    # Python's escapes for characters that are not ASCII are also YAML's.
    return text.encode("ascii", "backslashreplace").decode() if only_ascii else text


def _on_one_line(value: object, only_ascii: bool) -> str | None:
    """None for a list or a mapping that has something in it."""
    if isinstance(value, str):
        return _quoted(value, only_ascii)
    if isinstance(value, int | float):
        return str(value).lower()
    return None if value else "{}" if isinstance(value, Mapping) else "[]"


def _lines(collection: object, only_ascii: bool) -> Iterator[str]:
    if isinstance(collection, Mapping):
        for name, value in collection.items():
            name = name if name.isascii() and name.isalnum() else _quoted(name, only_ascii)
            if len(name) > _LONGEST_NAME:
                yield f"? {name}"
                name = ""
            if line := _on_one_line(value, only_ascii):
                yield f"{name}: {line}"
            else:
                yield f"{name}:"
                indent = "  " if isinstance(value, Mapping) else ""
                yield from [indent + line for line in _lines(value, only_ascii)]
    else:
        assert isinstance(collection, list | tuple)
        for item in collection:
            line = _on_one_line(item, only_ascii)
            first, *rest = [line] if line else _lines(item, only_ascii)
            yield f"- {first}"
            yield from [f"  {line}" for line in rest]


def unquoted(written: str) -> str:
    """The text that a match of `QUOTED` stands for."""
    if "\\" not in written:
        return written[1:-1]
    return re.sub(r"\\(.)", lambda escape: _UNESCAPED[escape[1]], written[1:-1])


def load(text: str) -> dict[str, Plain] | None:
    """Read what `dump` makes of a record: values, lists of values, and mappings of values, alone or
    in a list. Every value comes back as text. None if `text` is anything else.
    """
    *lines, last = re.findall(_LINE, text) or [None]
    if last != ("", "", "") or len(lines) != text.count("\n"):
        return None
    document: dict[str, Plain] = {}
    opened: str | None = None  # a field whose value is on the lines that follow
    items: list[Plain] | None = None  # the list that a line with a dash adds to
    inner: dict[str, Plain] | None = None  # the mapping that an indented line adds to
    for lead, name, written in lines:
        if opened is not None:
            if not lead:
                return None
            if lead == "- ":
                document[opened] = items = []
            else:
                document[opened] = inner = {}
            opened = None
        value = unquoted(written) if written[:1] == '"' else [] if written == "[]" else written
        if not lead and name and name not in document:
            document[name], opened, items, inner = value, None if written else name, None, None
        elif lead == "- " and items is not None and written:
            inner = {name: value} if name else None
            items.append(inner or value)
        elif lead == "  " and inner is not None and name and written and name not in inner:
            inner[name] = value
        else:
            return None
    return document if document and opened is None else None
