"""Finding text in JSON: its strings, and the prose of rich-text trees such as Notion's."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

_START = re.compile(r'^[ \t\ufeff]*+(?=[\[{"])', re.MULTILINE)
_NEXT = re.compile(r'\s*+(?=[\[{"])')
_LINE = re.compile(".*")
_LINE_END = re.compile(r"[ \t\r]*+$", re.MULTILINE)
# A failed parse takes time in proportion to its position in the read-back. After this many, the
# parser is given only one line at a time.
_FAILURES = 8

# The field names that rich-text editors use for a node's children, its kind and its text.
_PARTS = ("content", "children", "elements", "blocks", "rich_text", "ops")
_KINDS = frozenset(("type", "_type", "nodeType", "insert"))
_TEXTS = ("plain_text", "text", "value", "insert", "raw", "content", "url")
_HAS_PARTS = re.compile(rf'"(?:{"|".join(_PARTS)})"\s*+:\s*+\[\s*+\{{')
# An object with an id, an author or a date is a post of its own, and is not joined to its
# neighbours. The same goes for a node of the type `doc`.
_OF_A_POST = re.compile(r"_?(?:id|uuid|ts|user|author|from|sender|date|time|created|updated)", re.I)
_OBJECT = "\ufffc"  # stands for a node with no text, such as a picture


class Prose(NamedTuple):
    """The text of a rich-text tree, as a reader would see it."""

    text: str
    strings: list[str]
    """The strings that it was put together from."""
    echoes: tuple[str, ...] = ()
    """Those of them that their node holds a second time, as Notion's do."""


class _Node(NamedTuple):
    prose: Prose
    is_leaf: bool
    has_kind: bool
    is_post: bool
    link: str | None


def values(readback: str, keys: set[str]) -> Iterator[str]:
    """Yield every string value of the JSON in the read-back, and add every object key to `keys`."""

    def read(pairs: list[tuple[str, Any]]) -> list[Any]:
        keys.update(dict(pairs))
        return [value for _, value in pairs]

    for value in _json_values(readback, read):
        pending = [value]
        while pending:
            if isinstance(item := pending.pop(), str):
                yield item
            elif isinstance(item, list):
                pending += item


def prose(readback: str) -> list[Prose]:
    """Each rich-text document that is made of several strings."""
    if not _HAS_PARTS.search(readback):
        return []
    documents: dict[int, Prose] = {}

    def read(pairs: list[tuple[str, Any]]) -> _Node:
        fields = dict(pairs)
        has_kind, is_post, has_link, keys = _shape(tuple(fields))
        is_post = is_post or fields.get("type") == "doc"
        link = _link(fields) if has_link else None
        for key in keys:
            if _are_parts(parts := fields[key], has_kind):
                whole = _join(parts, key)
                for part in parts:
                    documents.pop(id(part.prose), None)
                if len(whole.strings) > 1:
                    documents[id(whole)] = whole
                return _Node(whole, False, has_kind, is_post, link)
        return _Node(_leaf(fields), True, has_kind, is_post, link)

    for _ in _json_values(readback, read):
        pass
    return list(documents.values())


@lru_cache(maxsize=256)
def _shape(keys: tuple[str, ...]) -> tuple[bool, bool, bool, list[str]]:
    """What an object's keys show: whether it has a kind, is a post, or may link, and which keys may
    hold its children.
    """
    return (
        not _KINDS.isdisjoint(keys),
        any(map(_OF_A_POST.match, keys)),
        not {"href", "url", "attrs", "marks"}.isdisjoint(keys),
        [key for key in _PARTS if key in keys],
    )


def _are_parts(parts: Any, of_a_node: bool) -> bool:
    return (
        isinstance(parts, list)
        and all(isinstance(part, _Node) and not part.is_post for part in parts)
        and (of_a_node or any(part.has_kind for part in parts))
    )


def _join(parts: list[_Node], key: str) -> Prose:
    """Runs of text follow each other directly, and blocks stand on lines of their own."""
    if len(parts) == 1 and not parts[0].link:
        return parts[0].prose
    inline = key != "blocks" and any(part.is_leaf and part.prose.strings for part in parts)
    texts = [
        f"[{text}]({link})" if link and link != text else text for (text, _, _), *_, link in parts
    ]
    whole = ("" if inline else "\n").join(texts)
    echoes = tuple(echo for part in parts for echo in part.prose.echoes)
    return Prose(whole, [string for part in parts for string in part.prose.strings], echoes)


def _leaf(fields: dict[str, Any]) -> Prose:
    for key in (*_TEXTS, "attrs"):
        if isinstance(value := fields.get(key), str):
            inner = fields.get("text")
            echoed = isinstance(inner, _Node) and inner.prose.text == value
            return Prose(value, [value], (value,) * echoed)
        if isinstance(value, _Node) and value.is_leaf and value.prose.strings:
            return value.prose
    return Prose("\n" if "break" in str(fields.get("type")).lower() else _OBJECT, [])


def _link(fields: dict[str, Any]) -> str | None:
    """A node's target: its own, or that of its attributes or of one of its marks."""
    marks = fields.get("marks")
    inner = (fields.get("attrs"), *(marks if isinstance(marks, list) else ()))
    targets = (fields.get("href"), fields.get("url"), *(getattr(x, "link", None) for x in inner))
    return next((target for target in targets if isinstance(target, str)), None)


def _json_values(readback: str, pairs: Callable[[list[tuple[str, Any]]], Any]) -> Iterator[Any]:
    """Each JSON value that starts a line or follows another: pages, JSON Lines, a reply's body."""
    decode = json.JSONDecoder(object_pairs_hook=pairs, parse_int=len, strict=False).raw_decode
    failures, found = 0, _START.search(readback)
    while found:
        at = found.end()
        try:
            if failures < _FAILURES:
                value, at = decode(readback, at)
            else:
                line = _LINE.match(readback, at)
                value, length = decode(line[0] if line else "")
                at += length
        except (ValueError, RecursionError):
            failures += 1
            found = _START.search(readback, at + 1)
            continue
        following = _NEXT.match(readback, at)
        # Quotation marks at the start of a line of prose make no JSON string.
        if following or not isinstance(value, str) or _LINE_END.match(readback, at):
            yield value
        found = following or _START.search(readback, at)
