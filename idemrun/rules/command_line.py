"""Reading another program's command line, as far as a rule has declared its options."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

_OFF = ("false", "f", "0", "no", "none")  # as in --dry-run=false


class Declared(NamedTuple):
    name: str  # the one spelling that stands for them all
    valued: bool


class Given(NamedTuple):
    name: str
    value: str  # "1" for a flag that is on, "" for one that is off
    at: int  # the position of the argument that holds the value


class ParsedCall(NamedTuple):
    options: list[Given]  # the declared ones
    others: list[str]  # every other argument, in order
    operands: list[str]  # those of the others that follow the subcommands and are not options


def parse(
    arguments: Sequence[str], subcommands: Sequence[str], spellings: Mapping[str, Declared]
) -> ParsedCall | None:
    """Parse the arguments, or return None if they do not invoke `subcommands`.

    shim.sh filters calls before this, and must let through every call that this would accept.
    """
    call, wanted = ParsedCall([], [], []), list(subcommands)
    ended = maybe_value = False
    pending = iter(enumerate(arguments))
    for at, word in pending:
        is_option = not ended and word.startswith("-") and word != "-"
        found = _split(word, spellings) if is_option else []
        for option, value in found:
            if not option.valued:
                value = "" if value is not None and value.lower() in _OFF else "1"
            elif value is None:
                at, value = next(pending, (at, ""))
            call.options.append(Given(option.name, value, at))
        if not found:
            call.others.append(word)
        if is_option:
            ended = word == "--"
        elif not wanted:
            call.operands.append(word)
        elif word == wanted[0]:
            del wanted[0]
        elif not maybe_value:
            return None
        # Missing a call is worse than guarding one too many, so an unknown option may have a value.
        maybe_value = is_option and not (found or ended or "=" in word)
    return None if wanted else call


def _split(word: str, spellings: Mapping[str, Declared]) -> list[tuple[Declared, str | None]]:
    """The options in one argument, each with any value joined to it. Empty if one is unknown."""
    name, equals, value = word.partition("=")
    if name in spellings:
        return [(spellings[name], value if equals else None)]
    found: list[tuple[Declared, str | None]] = []
    for end, letter in enumerate(word[1:], 2):
        if (option := spellings.get(f"-{letter}")) is None:
            return []
        if (joined := word[end:]) and (option.valued or joined.startswith("=")):
            return [*found, (option, joined.removeprefix("="))]
        found.append((option, None))
    return found
