r"""psql's own commands, such as \set. Only those that are known to be harmless are let through."""

import re
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from idemrun.sql import statements
from idemrun.sql.tokens import VARIABLE_NAME, Unsafe, all_tokens
from idemrun.sql.variables import Variables, is_on
from idemrun.system.files import STDIN

_COMMAND = re.compile(r"\\([^ \t\n\r\f\v\\]*)([^\n]*)")
_PIECE = r"""'(?:[^'\\]|\\.)*+'|"[^"]*+"|[^ \t\r\f\v\\`'"]"""
_ARGUMENT = re.compile(f"(?:{_PIECE})++")
_PART = re.compile(rf"""'((?:[^'\\]|'')*+)'|:({VARIABLE_NAME})|("[^"]*+"|[^':]|:(?!['"{{]))""")
_COPY_FILE = re.compile(r"""\s*(?:'((?:[^']|'')*+)'|([^\s;]*))""", re.ASCII)
# These print something, or change how results are printed.
_PRINTING = re.compile(r"echo|qecho|warn|pset|conninfo|[aCfHtTxz]|[dl][a-zA-Z]{0,5}\+?x?|s[fv]\+?")
_WHY_NOT = {
    ("c", "connect"): "would leave the transaction that holds the witness",
    ("q", "quit"): "would end the script before its transaction is committed",
    ("gexec",): "runs SQL that cannot be read beforehand",
    ("if", "elif", "else", "endif"): "decides only as it runs which lines count",
    ("!",): "runs a program, which no transaction can undo",
}


class Does(Enum):
    """What a backslash command does, as far as it bears on the SQL that is sent."""

    NOTHING_TO_SQL = auto()
    SEND = auto()  # it ends a query, in place of a semicolon
    COPY_IN = auto()  # the lines that follow are data
    COPY_FROM_STDIN = auto()  # the data is on psql's own stdin
    COPY_FROM_FILE = auto()
    INCLUDE = auto()
    INCLUDE_RELATIVE = auto()
    RESTRICT = auto()
    UNRESTRICT = auto()


class BackslashCommand(NamedTuple):
    name: str
    does: Does
    end: int
    argument: str = ""


class Session:
    """What a script's backslash commands have changed in psql so far."""

    def __init__(self) -> None:
        self.variables = Variables()
        self.timing = False
        self.written: set[str] = set()  # the files that it writes, as the script spells them

    def read(self, text: str, at: int) -> BackslashCommand:
        """Read the command at `at`, which must have the rest of its line to itself."""
        found = _COMMAND.match(text, at)
        assert found
        name, rest = found.groups()
        for names, why in _WHY_NOT.items():
            if name in names:
                raise Unsafe(f"\\{name} {why}")
        if name.lower() == "copy":
            does, path = self._copy(rest)
            return BackslashCommand(name, does, found.end(), path)
        if _ARGUMENT.sub("", rest).strip(" \t\r\f\v"):
            raise Unsafe(f"\\{name} is followed by a backquote, an open quote or another command")
        arguments = [self._evaluated(each) for each in _ARGUMENT.findall(rest)]
        first = arguments[0] if arguments else None
        return BackslashCommand(name, self._apply(name, arguments), found.end(), first or "")

    def _apply(self, name: str, arguments: list[str | None]) -> Does:
        match name, arguments:
            case "set", [str(variable), *parts]:
                known = [part for part in parts if part is not None]
                self.variables.set(variable, "".join(known) if known == parts else None)
            case "unset", [str(variable)]:
                self.variables.unset(variable)
            case "timing", ([] | [str()]):
                self.timing = is_on(arguments[0]) if arguments else not self.timing
            case ("g" | "gx", []) | ("gset", [] | [_]):
                return Does.SEND
            case "i" | "include", [str(path)] if _is_plain_path(path):
                return Does.INCLUDE
            case "ir" | "include_relative", [str(path)] if _is_plain_path(path):
                return Does.INCLUDE_RELATIVE
            case "restrict", [str()]:
                return Does.RESTRICT
            case "unrestrict", [str()]:
                return Does.UNRESTRICT
            case ("o" | "out" | "set", []):
                pass
            case "o" | "out", [str(path)] if not path.startswith("|"):
                self.written.add(path)
            case _ if not _PRINTING.fullmatch(name):
                raise Unsafe(f"\\{name}, as it is used here, is not known to be safe")
        return Does.NOTHING_TO_SQL

    def _copy(self, line: str) -> tuple[Does, str]:
        r"""psql makes a COPY statement of the line, and has its own, rough way of reading it."""
        tokens = list(all_tokens(line.rstrip("; \t\r"), by_psql=False))
        words = [token.text.lower() for token in tokens]
        if ";" in words or "\\" in words or _names_program(words):
            raise Unsafe("\\copy runs a program here, or is followed by more than its options")
        if re.search(r"--|/\*|\$", _outside_quotes(line)):
            raise Unsafe("\\copy does not know comments or dollar quotes")
        if (at := statements.direction_at(words)) is None:
            return Does.NOTHING_TO_SQL, ""
        named = _COPY_FILE.match(line, tokens[at].end)
        assert named
        path, source = named[2] or (named[1] or "").replace("''", "'"), words[at + 1]
        if words[at] == "to":
            self.written.add(path)
            return Does.NOTHING_TO_SQL, ""
        if source not in ("stdin", "stdout"):
            is_stdin = (named[2] or "").lower() in ("pstdin", "pstdout") or path in STDIN[1:]
            return Does.COPY_FROM_STDIN if is_stdin else Does.COPY_FROM_FILE, path
        if not re.search(rf"[ \t)\"]from[ \t]+{source}([ \t\r;]|$)", line.lower()):
            raise Unsafe(f"\\copy may take this {source} for the name of a file; quote the name")
        return Does.COPY_IN, ""

    def _evaluated(self, argument: str) -> str | None:
        """An argument with its quotes and variables resolved, or None if that is beyond us."""
        text, at = "", 0
        while at < len(argument):
            if not (part := _PART.match(argument, at)):
                return None
            quoted, name, plain = part.groups()
            if name:
                plain = self.variables.value(name, part[0])
                if plain is None:
                    return None
            text, at = text + (plain if quoted is None else quoted.replace("''", "'")), part.end()
        return text


def _is_plain_path(path: str) -> bool:
    return path not in ("", "-") and not path.startswith("~")


def _names_program(words: list[str]) -> bool:
    return any(word == "program" and after[0] == "'" for word, after in pairwise(words))


def _outside_quotes(line: str) -> str:
    return re.sub(r"""'[^']*'|"[^"]*\"""", " ", line)
