"""Cutting the SQL of one psql command at the places where the witness has to be written.

The witness is claimed after the script's opening BEGIN and SET statements, or else before all of
it. It is sealed just before the last COMMIT. Whatever lies between runs as it was written.
"""

import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.sql.arguments import Arguments
from idemrun.sql.backslash import BackslashCommand, Does
from idemrun.sql.scanner import Scanner
from idemrun.sql.sources import Source, as_path, as_text, from_file
from idemrun.sql.statements import Role, Statement
from idemrun.sql.tokens import Unsafe
from idemrun.system import files

_DEEPEST = 16
_MOST_SOURCES = 10_000
# In these encodings, the second byte of a character can look like a backslash or a letter.
TRICKY_ENCODINGS = ("SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "GB18030", "JOHAB")
_SETS_TRICKY_ENCODING = re.compile(
    r"(?i)(client_encoding|set\s+names)\W+(to\W+)?"
    r"(sjis|shift|mskanji|big|gb|uhc|johab|win(dows)?\W?9)"
)
_SETS_BACKSLASH_QUOTE = re.compile(r"(?i)standard_conforming_strings(?!\s*(=|to)\s*'?on\b)")


class Piece(NamedTuple):
    source: Source
    start: int
    end: int
    echo: str  # psql's ECHO when the piece starts
    timing: bool  # whether \timing is on then


class WitnessStep(Enum):
    """What idemrun does between two pieces."""

    BEGIN = auto()
    CLAIM = auto()  # write the witness, as incomplete
    CONFIRM = auto()  # make sure that it is still there, before the script's first own COMMIT
    RESTORE = auto()  # write it again, if the script has committed its removal
    SEAL = auto()  # mark it as complete
    COMMIT = auto()


class UnsafeAtLine(Exception):
    """An Unsafe, with the file and line in its text."""


class Cutter:
    """Follows the script's transactions, and gathers its parts."""

    def __init__(self, arguments: Arguments) -> None:
        self.scanner = Scanner()
        self.included: list[Source] = []
        self.data: list[str] = []
        self._outputs = [value for name, value in arguments.options if name == "-o"]
        self._is_on_stdin = any(o == "-f" and name in files.STDIN for o, name in arguments.scripts)
        self._sources: list[Source] = []
        self._parts: list[Piece | WitnessStep] = []
        self._is_one_transaction = arguments.has("-1")  # so psql commits at the end
        self._open = Piece(Source("", ""), 0, 0, "none", False)  # what is not cut off yet
        self._restricted = False
        self._opening: int | None = 0  # until the claim is made: the parts that go before it
        self._has_own_begin = False
        self._begun: tuple[Source, int] | None = None  # an own BEGIN that has no COMMIT yet
        self._in_transaction = True
        self._commits: list[int] = []  # the position among the parts of each own COMMIT
        self._ends_with_commit = False
        self._last_begin: int | None = None  # the position of the last BEGIN that follows a COMMIT

    def set_variables(self, given: dict[str, str | None]) -> None:
        variables = self.scanner.session.variables
        try:
            for name, value in given.items():
                if value is None:
                    variables.unset(name)
                else:
                    variables.set(name, as_text(os.fsencode(value)))
        except Unsafe as unsafe:
            raise UnsafeAtLine(f"the command line: {unsafe}") from None

    def add(self, source: Source, depth: int = 0) -> None:
        self._sources.append(source)
        self._resume(source, 0)
        try:
            for found in self._scan(source):
                if isinstance(found, Statement):
                    self._statement(found)
                else:
                    self._backslash(*found, depth)
        except Unsafe as unsafe:
            raise UnsafeAtLine(f"{source.where(unsafe.at)}: {unsafe}") from None
        self._cut(len(source.text))

    def _scan(self, source: Source) -> Iterator[Statement | tuple[int, BackslashCommand]]:
        if source.text.startswith(("\xff\xfe", "\xfe\xff")) or "\0" in source.text:
            why = "this is not plain SQL text; save it as UTF-8, or use pg_restore for an archive"
            raise Unsafe(why, max(source.text.find("\0"), 0))
        if not source.is_command:
            return self.scanner.file(source.text)
        if source.text.startswith("\\"):  # all its lines are one backslash command
            return self.scanner.file(source.text.replace("\n", " "))
        return self.scanner.command(source.text)

    def _resume(self, source: Source, at: int) -> None:
        session = self.scanner.session
        self._open = Piece(source, at, at, session.variables.echo, session.timing)

    def _cut(self, at: int) -> None:
        source = self._open.source
        if source.text[self._open.start : at].strip():
            self._parts.append(self._open._replace(end=at))
        self._resume(source, at)

    def _statement(self, statement: Statement) -> None:
        role, self._ends_with_commit = statement.role, False
        if self._opening is not None and role not in (Role.BEGIN, Role.LEADING, Role.SETTING):
            self._claim()
        elif self._opening is not None and role is not Role.SETTING:
            self._has_own_begin |= role is Role.BEGIN
            self._cut(statement.end)
            self._opening = len(self._parts)
        if role is Role.COPY_IN and self._open.source.is_command:
            self._take_stdin(statement.start)
        elif role is Role.BEGIN:
            if not self._in_transaction:
                self._cut(statement.start)
                self._last_begin = len(self._parts)
            self._begun, self._in_transaction = (self._open.source, statement.start), True
        elif role in (Role.COMMIT, Role.COMMIT_AND_CHAIN) and self._in_transaction:
            self._cut(statement.start)
            self._commits.append(len(self._parts))
            self._ends_with_commit, self._in_transaction = True, role is Role.COMMIT_AND_CHAIN
            self._begun = (self._open.source, statement.start) if self._in_transaction else None

    def _claim(self) -> None:
        assert self._opening is not None
        self._parts.insert(self._opening, WitnessStep.CLAIM)
        if not self._has_own_begin:
            self._parts.insert(0, WitnessStep.BEGIN)
        self._opening = None

    def _backslash(self, at: int, command: BackslashCommand, depth: int) -> None:
        source = self._open.source
        if self._restricted and command.does is not Does.UNRESTRICT:
            raise Unsafe(f"\\{command.name} is forbidden by the \\restrict before it", at)
        if command.name.lower() == "copy":
            if command.does is Does.COPY_FROM_STDIN:
                self._take_stdin(at)
            elif command.does is Does.COPY_FROM_FILE:
                self.data.append(as_path(command.argument))
            role = Role.COPY_IN if command.does is Does.COPY_IN else Role.WORK
            self._statement(Statement(role, at, command.end))
        elif command.does in (Does.RESTRICT, Does.UNRESTRICT):
            # These two are left out, since they would forbid our own commands between the pieces.
            self._restricted = command.does is Does.RESTRICT
            self._cut(at)
            self._resume(source, command.end)
        elif command.does in (Does.INCLUDE, Does.INCLUDE_RELATIVE):
            self._cut(at)
            self._include(at, command, depth)
            self._resume(source, command.end)

    def _take_stdin(self, at: int) -> None:
        if self._is_on_stdin:
            raise Unsafe("this reads data from psql's own stdin (pstdin), which holds the SQL", at)
        self.data.append("-")

    def written_among(self, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that the script writes itself."""
        names = (*self._outputs, *map(as_path, self.scanner.session.written))
        written = set(map(os.path.realpath, names))
        return {path for path in paths if written and os.path.realpath(path) in written}

    def _include(self, at: int, command: BackslashCommand, depth: int) -> None:
        if depth >= _DEEPEST or len(self._sources) >= _MOST_SOURCES:
            raise Unsafe(f"includes go over {_DEEPEST} levels or {_MOST_SOURCES} files", at)
        path = as_path(command.argument)
        if command.does is Does.INCLUDE_RELATIVE:
            path = os.path.normpath(os.path.join(os.path.dirname(self._open.source.name), path))
        try:
            self.included.append(from_file(path))
        except Refused as error:
            raise Unsafe(str(error), at) from None
        self.add(self.included[-1], depth + 1)

    def finish(self) -> tuple[Piece | WitnessStep, ...]:
        self._refuse_other_readings()
        # What we have read of such a file is left over from an earlier run.
        if made := self.written_among(source.name for source in self._sources):
            raise UnsafeAtLine(
                f"it writes {min(made)} and runs it, so that SQL cannot be read first"
            )
        if self._begun and not self._is_one_transaction:
            source, at = self._begun
            why = "this transaction has no COMMIT, so plain psql would discard its work"
            raise UnsafeAtLine(f"{source.where(at)}: {why}")
        if self._opening is not None:
            self._claim()
        parts, commits = self._parts, self._commits
        restore_at = self._last_begin
        if self._ends_with_commit:
            parts.insert(commits.pop(), WitnessStep.SEAL)
            parts += [WitnessStep.COMMIT] * self._in_transaction
        elif self._in_transaction:
            parts += [WitnessStep.SEAL, WitnessStep.COMMIT]
        else:
            restore_at = len(parts)
            parts += [WitnessStep.BEGIN, WitnessStep.SEAL, WitnessStep.COMMIT]
        if restore_at is not None:
            parts.insert(restore_at, WitnessStep.RESTORE)
        if commits:
            parts.insert(commits[0], WitnessStep.CONFIRM)
        return tuple(parts)

    def _refuse_other_readings(self) -> None:
        """Two settings change where psql finds the end of a string."""
        is_ascii = all(source.text.isascii() for source in self._sources)
        for source in self._sources:
            if not is_ascii and (found := _SETS_TRICKY_ENCODING.search(source.text)):
                why = "in this encoding a letter can hide a quote; save the script as UTF-8"
                raise UnsafeAtLine(f"{source.where(found.start())}: {why}")
            if self.scanner.has_string_with_two_readings and (
                found := _SETS_BACKSLASH_QUOTE.search(source.text)
            ):
                why = r"this setting decides where a string with \' in it ends; write E'...'"
                raise UnsafeAtLine(f"{source.where(found.start())}: {why}")
