"""Options as the fields of a YAML file: a plan or a set of rules."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt, nearest
from idemrun.options.values import BadOption, Option, Values
from idemrun.system import files, yamltext
from idemrun.system.yamltext import Fields, Malformed, Node, Sequence, Text

MAX_MIB = 8


@contextmanager
def reading(path: str, what: str) -> Iterator[Node]:
    """Load the YAML in `path`. A Malformed raised in the block is refused with file and line."""
    try:
        document = yamltext.load(files.read_text(path, what, MAX_MIB), MAX_MIB << 20)
        if document is None:
            raise Malformed(1, f"{what} is empty")
        yield document
    except Malformed as error:
        raise Refused(f"{path}:{error.line}: {error}") from None


def fields(node: Node, what: str, known: Collection[str]) -> Fields:
    """Require a mapping with only `known` fields. `what` names the node in an error."""
    if not isinstance(node, Fields):
        raise Malformed(node.line, f"{what} must be a mapping of `name: value` fields")
    for name in node:
        if name not in known:
            assert isinstance(name, Text)
            meant = nearest(name, known, cutoff=0)
            problem = f"unknown field {excerpt(name, 60)!r} in {what}; did you mean {meant!r}?"
            raise Malformed(name.line, problem)
    return node


def sequence(node: Node, what: str) -> Sequence:
    if not isinstance(node, Sequence):
        raise Malformed(node.line, f"{what} must be a list")
    return node


def text(node: Node, what: str) -> str:
    if not isinstance(node, Text):
        raise Malformed(node.line, f"{what} must be text; quote it if it starts with {{ or [")
    if "\0" in node:
        raise Malformed(node.line, f"{what} holds a NUL character")
    return str(node)


def texts(node: Node, what: str) -> list[str]:
    """Accept either one text or a list of texts."""
    return [text(item, what) for item in (node if isinstance(node, Sequence) else [node])]


def flag(node: Node, what: str) -> bool:
    word = text(node, what).lower()
    if word not in ("true", "yes", "false", "no"):
        raise Malformed(node.line, f"{what} must be true or false")
    return word in ("true", "yes")


def values(
    mapping: Fields, options: Iterable[Option[object]], defaults: Values | None = None
) -> Values:
    """Parse the `options` that `mapping` gives. The others keep their values from `defaults`."""
    found = defaults or Values()
    for option in options:
        if (node := mapping.get(option.name)) is None:
            continue
        found = found.without(option)
        if option.value is None:
            given = [""] if flag(node, option.name) else []
        elif option.value == "LIST":
            given = [",".join(texts(node, option.name))]
        else:
            given = texts(node, option.name) if option.many else [text(node, option.name)]
        try:
            for word in given:
                found.put(option, word)
        except BadOption as error:
            raise Malformed(node.line, error.without_dashes()) from None
    return found
