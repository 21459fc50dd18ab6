"""Reading a script as psql will, to find every statement that it is going to send.

psql decides where a query ends, and fills in its variables. The server then reads that query by
its own rules, and may find several statements in it. Both readings are followed here.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from idemrun.sql import statements
from idemrun.sql.backslash import BackslashCommand, Does, Session
from idemrun.sql.statements import Role, Statement
from idemrun.sql.tokens import Kind, Token, Unsafe, all_tokens, has_two_readings, next_token

_END_OF_DATA = re.compile(r"\n\\\.\r?(?=\n)")
_REST_OF_LINE = re.compile(r"[ \t\r]*(--[^\n\r]*\r?)?(?=\n|\Z)")
_REPLACED = (Kind.ESCAPED, Kind.VARIABLE, Kind.QUOTED_VARIABLE)
_MUST_STAND_ALONE = (Role.BEGIN, Role.COMMIT, Role.COMMIT_AND_CHAIN, Role.COPY_IN)


class Scanner:
    """One scanner reads all the files and commands of a run, since they share psql's variables."""

    def __init__(self) -> None:
        self.session = Session()
        self.has_string_with_two_readings = False

    def command(self, text: str) -> Iterator[Statement]:
        """The statements of a -c, which psql sends unread."""
        tokens = list(all_tokens(text, by_psql=False))
        # If a piece of the command began with it, psql would take that piece for one of its own.
        if stray := next((token for token in tokens if token.text == "\\"), None):
            raise Unsafe("one -c cannot hold both SQL and a backslash command", stray.start)
        return self._statements(tokens)

    def file(self, text: str) -> Iterator[Statement | tuple[int, BackslashCommand]]:
        """Each query as one statement, and each backslash command with the offset of its start."""
        query, at = _Query(), 0
        while token := next_token(text, at, by_psql=True):
            at, command = token.end, None
            if token.kind is Kind.BACKSLASH:
                command = self._backslash(text, token, bool(query.tokens))
                at = command.end
                if command.does is not Does.SEND:
                    yield token.start, command
                    if command.does is Does.COPY_IN:
                        at = _after_data(text, at)
                    continue
            elif not query.ends_with(token):
                continue
            if statement := self._sent(text, query.tokens):
                if statement.role is Role.COPY_IN:
                    at = _after_data(text, at)
                yield statement._replace(end=at)
            if command and command.name == "gset":
                self.session.variables.forget_all()
            query = _Query()
        if statement := self._sent(text, query.tokens):
            yield statement

    def _backslash(self, text: str, token: Token, is_in_query: bool) -> BackslashCommand:
        try:
            command = self.session.read(text, token.start)
        except Unsafe as unsafe:
            raise Unsafe(str(unsafe), token.start) from None
        if is_in_query and command.does is not Does.SEND:
            raise Unsafe(f"\\{command.name} stands in the middle of a statement", token.start)
        if command.does is Does.SEND and not is_in_query:
            raise Unsafe(f"\\{command.name} would run the last query again", token.start)
        return command

    def _sent(self, text: str, tokens: list[Token]) -> Statement | None:
        """What a whole query does. It is WORK if it holds several statements."""
        if not tokens:
            return None
        start, end = tokens[0].start, tokens[-1].end
        if not any(token.kind in _REPLACED for token in tokens):
            found = list(self._statements(tokens))
        else:
            try:
                found = list(self._statements(self._filled(text, tokens)))
            except Unsafe as unsafe:
                raise Unsafe(f"with its variables filled in, {unsafe}", start) from None
        if len(found) > 1 and any(each.role in _MUST_STAND_ALONE for each in found):
            raise Unsafe("BEGIN, COMMIT or COPY is sent together with another statement", start)
        if not found:
            return None
        return Statement(found[0].role if len(found) == 1 else Role.WORK, start, end)

    def _filled(self, text: str, tokens: list[Token]) -> list[Token]:
        """The tokens that the server sees. A value may join with its neighbour to make a word."""
        parts, at = [], tokens[0].start
        for token in tokens:
            parts += [text[at : token.start], self.session.variables.sent_for(token)]
            at = token.end
        filled = list(all_tokens("".join(parts), by_psql=False))
        # psql reads each part by itself. If joining them makes or unmakes a quote or a comment, it
        # sees semicolons that the server does not, or the other way round.
        apart = [each for part in parts[1::2] for each in all_tokens(part, by_psql=False)]
        if _outline(apart) != _outline(filled):
            raise Unsafe("a value joins with its neighbour to make a quote or a comment")
        words = [token.text.lower() for token in filled]
        written = [token.text.lower() for token in tokens]
        if ("function" in words or "procedure" in words) and any(
            words.count(edge) != written.count(edge) for edge in ("begin", "end")
        ):
            raise Unsafe("a variable decides where the body of a function ends")
        return filled

    def _statements(self, tokens: list[Token]) -> Iterator[Statement]:
        self.has_string_with_two_readings |= any(map(has_two_readings, tokens))
        for word, path in pairwise(tokens):  # COPY ... TO 'a file on the server'
            if path.text.startswith("'/") and word.text.lower() == "to":
                self.session.written.add(path.text[1:-1])
        return statements.statements(tokens)


class _Query:
    """The tokens that psql has gathered. A semicolon ends them, unless it is nested."""

    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self._first_words: list[str] = []
        self._brackets = self._blocks = 0

    def ends_with(self, token: Token) -> bool:
        self.tokens.append(token)
        if token.kind is Kind.WORD:
            self._count_blocks(token.text.lower())
        elif token.kind is Kind.ESCAPED and token.text == "\\;":
            self._first_words = []
        elif token.kind is Kind.SIGN:
            self._brackets = max(self._brackets + (token.text == "(") - (token.text == ")"), 0)
            return token.text == ";" and not self._brackets and not self._blocks
        return False

    def _count_blocks(self, word: str) -> None:
        """In a function's definition, psql pairs each BEGIN, and each CASE within, with an END."""
        if len(self._first_words) < 4:
            self._first_words.append(word)
        is_edge = word in ("begin", "case", "end") and not self._brackets
        if is_edge and statements.defines_routine(self._first_words):
            if word == "begin" or (word == "case" and self._blocks):
                self._blocks += 1
            elif word == "end" and self._blocks:
                self._blocks -= 1


def _outline(tokens: list[Token]) -> tuple[str, int]:
    """What is left of a query without its comments, and how many of its semicolons count."""
    return "".join(each.text for each in tokens), sum(each.text == ";" for each in tokens)


def _after_data(text: str, at: int) -> int:
    r"""COPY's data starts on the next line, and ends with a line of only \. or with the file."""
    if not (rest := _REST_OF_LINE.match(text, at)):
        raise Unsafe("more follows a COPY on its line, and would run after its data", at)
    end = _END_OF_DATA.search(text, rest.end())
    return end.end() if end else len(text)
