"""Cutting SQL into words, quotes and comments, at the places where psql and the server do.

The text is a script's bytes, one character for each, so that no encoding has to be known. Both
programs treat every byte above 127 as a letter.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Unsafe(Exception):
    """Something in a script could escape the witness, or we cannot be sure that it could not."""

    def __init__(self, why: str, at: int = 0) -> None:
        super().__init__(why)
        self.at = at  # the offset in the text


class Kind(Enum):
    WORD = auto()
    NAME = auto()  # in double quotes
    STRING = auto()
    SIGN = auto()  # a number, an operator or punctuation
    BACKSLASH = auto()  # the start of one of psql's own commands
    ESCAPED = auto()  # \; or \:, for which psql sends the second character
    VARIABLE = auto()  # :name
    QUOTED_VARIABLE = auto()  # :'name', :"name" or :{?name}


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


_LETTER = r"A-Za-z_\x80-\xff"
VARIABLE_NAME = rf"[{_LETTER}0-9]+"
_GAP = r"(?:[ \t\n\r\f\v]++|--[^\n\r]*+)*+"
_FOR_SERVER = rf"""
    (?P<comment>/\*)
  | (?P<STRING>[eE]'(?:[^'\\]++|\\.|'')*+'|'(?:[^']++|'')*+')
  | (?P<NAME>"(?:[^"]++|"")*+")
  | (?P<unclosed>[eE]?'|")
  | (?P<dollar>\$(?:[{_LETTER}][{_LETTER}0-9]*+)?\$)
  | (?P<WORD>[{_LETTER}][{_LETTER}0-9$]*+)
  | (?P<joined>\$?[0-9][0-9.]*+[{_LETTER}][{_LETTER}0-9.]*+['$])
  | (?P<SIGN>[0-9][0-9.]*+|::|.)
"""
_FOR_PSQL = rf"""
    (?P<ESCAPED>\\[;:])
  | (?P<BACKSLASH>\\)
  | (?P<VARIABLE>:{VARIABLE_NAME})
  | (?P<QUOTED_VARIABLE>:(?:'{VARIABLE_NAME}'|"{VARIABLE_NAME}"|\{{\?{VARIABLE_NAME}\}}))
  | {_FOR_SERVER}
"""
_SERVER, _PSQL = (
    re.compile(f"{_GAP}(?:{rules})", re.VERBOSE | re.DOTALL) for rules in (_FOR_SERVER, _FOR_PSQL)
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_BACKSLASH_BEFORE_QUOTE = re.compile(r"(?<!\\)(?:\\\\)*+\\'")


def next_token(text: str, at: int, by_psql: bool) -> Token | None:
    """The first token from `at` on. Only psql knows of backslash commands and variables."""
    while found := (_PSQL if by_psql else _SERVER).match(text, at):
        rule = found.lastgroup or ""
        start, at = found.span(rule)
        if rule == "comment":
            at = _end_of_comment(text, start)
        elif rule == "dollar":
            if (end := text.find(found[rule], at)) < 0:
                raise Unsafe(f"the quote {found[rule]} is never closed", start)
            return Token(Kind.STRING, text[start : end + len(found[rule])], start)
        elif rule == "unclosed":
            raise Unsafe("a quote is never closed", start)
        elif rule == "joined":
            why = f"versions of PostgreSQL read {found[rule]} differently; put a space in it"
            raise Unsafe(why, start)
        else:
            return Token(Kind[rule], found[rule], start)
    return None


def all_tokens(text: str, by_psql: bool) -> Iterator[Token]:
    at = 0
    while token := next_token(text, at, by_psql):
        at = token.end
        yield token


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise Unsafe("a comment is never closed", start)


def has_two_readings(token: Token) -> bool:
    r"""Whether this is a string such as 'C:\', which goes on if a backslash escapes a quote."""
    return token.text[0] == "'" and _BACKSLASH_BEFORE_QUOTE.search(token.text) is not None
