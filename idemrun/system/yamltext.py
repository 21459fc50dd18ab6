"""Reading YAML in which every scalar is text: `0089` and `no` are what they look like.

ruamel.yaml does the parsing. Working on its events, and not through its
constructors, is what keeps scalars as text, gives line numbers and lets limits stop a file early.
"""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from idemrun.system.plain_yaml import MAX_NODES

try:
    from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
except ImportError:  # the C half has no wheel for this Python
    CParser = None

MAX_DEPTH = 20
MAX_CHARACTERS = 32 * 1024 * 1024


class Malformed(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class Text(str):
    """A scalar, with its line and whether it was written in a quoted or block style."""

    __slots__ = ("line", "quoted")
    line: int
    quoted: bool


class Sequence(list["Node"]):
    __slots__ = ("line",)
    line: int


class Fields(dict[str, "Node"]):
    """A mapping. Its keys are Text, so they know their lines too."""

    __slots__ = ("line",)
    line: int


Node = Text | Sequence | Fields


def _events(text: str) -> Iterator[Any]:
    if CParser is None:
        return _pure_events(text)
    return iter(CParser(text).get_event, None)


def _pure_events(text: str) -> Iterator[Any]:
    """Parse with the pure Python parser, and refuse the same input as the C parser does.

    Left alone, the pure parser crashes on some bad escapes and yields half a character for others.
    """
    line = 1
    try:
        for event in YAML(typ="base", pure=True).parse(text):
            line = event.start_mark.line + 1
            if isinstance(event, events.ScalarEvent):
                event.value.encode()
            yield event
    except (AssertionError, OverflowError, ValueError):
        raise Malformed(line, "not valid YAML: an unknown character code or version") from None


class _Builder:
    """Builds nodes from parser events. For each limit, an alias counts as its full expansion."""

    def __init__(self, text: str, characters: int) -> None:
        self.events = _events(text)
        self._anchors: dict[str, tuple[Node, int, int, int]] = {}
        self._limit = characters
        self._nodes = self._characters = self._deepest = 0

    def node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise Malformed(line, f"the alias *{event.anchor} has no anchor before it")
            node, nodes, characters, levels = self._anchors[event.anchor]
            self._count_towards_limits(nodes, characters, depth + levels, line)
            return node
        if not event.anchor:
            return self._new(event, depth, line)
        nodes, characters, deepest = self._nodes, self._characters, self._deepest
        self._deepest = depth
        node = self._new(event, depth, line)
        size = self._nodes - nodes, self._characters - characters, self._deepest - depth
        self._anchors[event.anchor], self._deepest = (node, *size), max(deepest, self._deepest)
        return node

    def _new(self, event: Any, depth: int, line: int) -> Node:
        node: Node
        if isinstance(event, events.ScalarEvent):
            node = Text(event.value)
            node.quoted = bool(event.style)
            self._count_towards_limits(1, len(node), depth, line)
        else:
            self._count_towards_limits(1, 0, depth + 1, line)
            children = self._children(depth + 1)
            is_list = isinstance(event, events.SequenceStartEvent)
            node = Sequence(children) if is_list else _fields(children)
        node.line = line
        return node

    def _count_towards_limits(self, nodes: int, characters: int, depth: int, line: int) -> None:
        self._nodes += nodes
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise Malformed(line, f"nested deeper than the limit of {MAX_DEPTH}")
        if self._nodes > MAX_NODES:
            raise Malformed(line, f"more than the limit of {MAX_NODES} values, aliases expanded")
        if self._characters > self._limit:
            raise Malformed(line, f"past the limit of {self._limit >> 20} MiB, aliases expanded")

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self.events:
            if isinstance(event, events.CollectionEndEvent):
                return
            yield self.node(event, depth)


def _fields(children: Iterator[Node]) -> Fields:
    fields = Fields()
    for name in children:
        if not isinstance(name, Text):
            raise Malformed(name.line, "a field's name must be text")
        if name in fields:
            raise Malformed(name.line, f"the field {str(name)!r} is given twice")
        fields[name] = value = next(children)
        if value == "":  # the pure parser places a missing value at whatever comes next
            value.line = name.line
    if (merged := fields.pop("<<", None)) is not None:
        for source in merged if isinstance(merged, Sequence) else [merged]:
            if not isinstance(source, Fields):
                raise Malformed(merged.line, "<< must be given a mapping")
            fields.update({name: value for name, value in source.items() if name not in fields})
    return fields


def load(text: str, characters: int = MAX_CHARACTERS) -> Node | None:
    """The one document in `text`, or None if there is none."""
    builder, document = _Builder(text, characters), None
    try:
        for event in builder.events:
            if isinstance(event, events.ScalarEvent) and not (event.value or event.style):
                continue  # an empty document, as after a closing `---`
            if isinstance(event, events.NodeEvent):
                if document is not None:
                    raise Malformed(event.start_mark.line + 1, "a second YAML document")
                document = builder.node(event, 0)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        start = getattr(error, "context_mark", None)
        since = f" (in what begins on line {start.line + 1})" if start and start.line < line else ""
        if problem == "found unexpected ':'":  # as in `[curl, https://host]`
            since = "; inside [...], put quotes around a word that holds one"
        nearby = text.split("\n", line + 1)[max(line - 1, 0) : line + 1]
        if any(re.search(r"^ *[\t\xa0]|[:-]\xa0", each) for each in nearby):
            since += "; a tab or a no-break space there must be a plain space"
        raise Malformed(line + 1, f"not valid YAML: {problem}{since}") from None
    return document
