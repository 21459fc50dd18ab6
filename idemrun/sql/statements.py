"""What the server will make of a query: its statements, and what each does to the transaction."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from idemrun.sql.tokens import Kind, Token, Unsafe, has_two_readings

SCHEMA = "idemrun"


class Role(Enum):
    """What a statement does to the transaction."""

    BEGIN = auto()
    COMMIT = auto()
    COMMIT_AND_CHAIN = auto()  # it begins the next transaction too
    LEADING = auto()  # SET TRANSACTION or LOCK, which belong before a transaction's first query
    SETTING = auto()  # any other SET, unless it changes the role
    COPY_IN = auto()  # its data comes from psql
    WORK = auto()


class Statement(NamedTuple):
    role: Role
    start: int
    end: int


def statements(tokens: Iterable[Token]) -> Iterator[Statement]:
    """Raises Unsafe at one that would take the witness away from the script's work."""
    in_body = False  # of a function that is written as BEGIN ATOMIC ... END
    for group in _between_semicolons(tokens):
        words = [each.text.lower() for each in group if each.text != ";"]
        _refuse_continued_string(group)
        _refuse_our_schema(words, group)
        if in_body:
            role, in_body = Role.WORK, words[0] != "end"
        else:
            role = _role(words, group[0].start)
            in_body = opens_body(words) and words[-2:] != ["atomic", "end"]
        yield Statement(role, group[0].start, group[-1].end)


def _between_semicolons(tokens: Iterable[Token]) -> Iterator[list[Token]]:
    group: list[Token] = []
    for token in tokens:
        if token.text != ";":
            group.append(token)
        elif group:
            yield [*group, token]
            group = []
    if group:
        yield group


def defines_routine(words: list[str]) -> bool:
    """Whether a statement that starts with these words is CREATE FUNCTION or CREATE PROCEDURE."""
    kind = words[3:4] if words[1:3] == ["or", "replace"] else words[1:2]
    return words[:1] == ["create"] and kind in (["function"], ["procedure"])


def opens_body(words: list[str]) -> bool:
    return defines_routine(words) and ("begin", "atomic") in pairwise(_outside_brackets(words))


def _outside_brackets(words: list[str]) -> Iterator[str]:
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth <= 0:
            yield word


def _role(words: list[str], at: int) -> Role:
    if len(words) > 1 and words[0] == "rollback" and words[1] in ("work", "transaction"):
        words = [words[0], *words[2:]]
    match words:
        case ["rollback", "to", *_]:  # every savepoint comes after the witness
            return Role.WORK
        case ["rollback" | "abort", *_]:
            raise Unsafe(f"{words[0].upper()} would undo the witness while the script goes on", at)
        case ["prepare", "transaction", third, *_] if third not in ("as", "("):
            raise Unsafe("PREPARE TRANSACTION would leave the witness undecided", at)
        case ["commit", "prepared", *_]:
            raise Unsafe("COMMIT PREPARED commits work that has no witness", at)
        case ["commit" | "end", *rest]:
            return Role.COMMIT_AND_CHAIN if rest[-2:] == ["and", "chain"] else Role.COMMIT
        case ["begin", *_] | ["start", "transaction", *_]:
            return Role.BEGIN
        case ["set", "transaction", *_] | ["lock", *_]:
            return Role.LEADING
        case ["set", *rest] if not any("role" in w or "authorization" in w for w in rest[:3]):
            return Role.SETTING
        case ["copy", *_] if direction := direction_at(words):
            if words[direction] == "from" and words[direction + 1] in ("stdin", "stdout"):
                return Role.COPY_IN  # the server takes either word
    return Role.WORK


def direction_at(words: list[str]) -> int | None:
    """The position of the FROM or TO that comes before the file of a COPY."""
    depth = 0
    for at, word in enumerate(words[:-1]):
        depth += (word == "(") - (word == ")")
        if depth <= 0 and word in ("from", "to") and words[at - 1 : at] != ["."]:
            return at
    return None


def _refuse_continued_string(group: list[Token]) -> None:
    """The server reads a string that continues an E'...' with its escapes, and psql does not."""
    escapes = False
    for token in group:
        if escapes and has_two_readings(token):
            raise Unsafe("psql and the server would end this string differently", token.start)
        escapes = token.kind is Kind.STRING and (escapes or token.text[0] in "eE")


def _refuse_our_schema(words: list[str], group: list[Token]) -> None:
    for at, word in enumerate(words):
        if word in (SCHEMA, f'"{SCHEMA}"') and (
            words[at + 1 : at + 3] in ([".", "witness"], [".", '"witness"'])
            or (
                (words[0] in ("create", "drop", "alter") and words[1] == "schema" and at <= 5)
                and words[at - 1] in ("schema", "exists", ",")
            )
        ):
            raise Unsafe(
                f"it touches the schema {SCHEMA}, which holds the witnesses (give pg_dump "
                f"-N {SCHEMA} to leave it out)",
                group[at].start,
            )
