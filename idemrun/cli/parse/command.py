"""What the table of commands is made of, and what a parser makes of a command line."""

from collections.abc import Mapping
from typing import NamedTuple

from idemrun.options.values import Option, Values


class Command(NamedTuple):
    name: str
    summary: str
    usage: tuple[str, ...]
    groups: Mapping[str, tuple[Option[object], ...]]
    examples: tuple[str, ...] = ()
    wraps: bool = False  # what follows `--` is another command line
    quick: bool = False  # called from scripts, so parsed without Typer

    @property
    def options(self) -> list[Option[object]]:
        return [option for group in self.groups.values() for option in group]


class Request(NamedTuple):
    """A parsed command line. It is served by `main` in the module that has the command's name."""

    values: Values
    words: tuple[str, ...] = ()  # the arguments that are not options
    wrapped: tuple[str, ...] | None = None  # None if there was no `--`
