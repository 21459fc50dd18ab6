"""Reading psql's command line, by the same rules as psql."""

import getopt
from collections.abc import Sequence
from typing import NamedTuple

from idemrun.core.errors import Refused

# Each long option, with its short spelling. A final = means that it takes a value.
_SPELLINGS = """
    echo-all:a no-align:A echo-errors:b command=:c csv: dbname=:d echo-queries:e echo-hidden:E
    file=:f field-separator=:F field-separator-zero:z host=:h html:H list:l log-file=:L
    no-readline:n single-transaction:1 output=:o port=:p pset=:P quiet:q record-separator=:R
    record-separator-zero:0 single-step:s single-line:S tuples-only:t table-attr=:T username=:U
    set=:v variable=:v version:V no-password:w password:W expanded:x no-psqlrc:X help:?
"""
_LONG = dict(each.split(":") for each in _SPELLINGS.split())
_SHORT = "".join(short + ":" * long.endswith("=") for long, short in _LONG.items())
_CONNECTION = ("-d", "-h", "-p", "-U", "-w", "-W")
# Options that are another way to set a variable.
_SETTINGS = {
    "-a": "ECHO=all",
    "-b": "ECHO=errors",
    "-e": "ECHO=queries",
    "-s": "SINGLESTEP=on",
    "-S": "SINGLELINE=on",
}


class Arguments(NamedTuple):
    options: tuple[tuple[str, str], ...]  # in order, each in its short spelling if it has one
    operands: tuple[str, ...]  # the database and the user

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.options)

    @property
    def runs_sql(self) -> bool:
        return not self.has("-l", "-V", "-?")

    @property
    def scripts(self) -> list[tuple[str, str]]:
        """Each -f and -c, in order. With neither, psql reads stdin."""
        return [each for each in self.options if each[0] in ("-f", "-c")] or [("-f", "-")]

    @property
    def variables(self) -> dict[str, str | None]:
        """The value of each variable when the script starts. None means that it is unset."""
        given = (value if name == "-v" else _SETTINGS.get(name) for name, value in self.options)
        parts = (each.partition("=") for each in given if each is not None)
        return {name: value if equals else None for name, equals, value in parts}

    @property
    def connection(self) -> tuple[str, ...]:
        """The arguments that say where to connect, and as whom."""
        return (*_words([each for each in self.options if each[0] in _CONNECTION]), *self._last)

    def with_scripts(self, scripts: Sequence[str]) -> tuple[str, ...]:
        """All the arguments, with `scripts` in place of -f, -c and -1."""
        kept = [each for each in self.options if each[0] not in ("-f", "-c", "-1")]
        return (*_words(kept), *scripts, *self._last)

    @property
    def _last(self) -> tuple[str, ...]:
        return ("--", *self.operands) if self.operands else ()


def _words(options: list[tuple[str, str]]) -> list[str]:
    return [
        word
        for name, value in options
        for word in ((name, value) if f"{name[1:]}:" in _SHORT else (name,))
    ]


def parse(arguments: Sequence[str]) -> Arguments:
    try:
        options, operands = getopt.gnu_getopt(list(arguments), _SHORT, list(_LONG))
    except getopt.GetoptError as error:
        raise Refused(f"cannot read psql's command line: {error}") from None
    short = {f"--{long.rstrip('=')}": f"-{letter}" for long, letter in _LONG.items() if letter}
    return Arguments(tuple((short.get(name, name), value) for name, value in options), (*operands,))
