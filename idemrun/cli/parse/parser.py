"""The parser that reads the arguments of every command, from the table of commands.

It is our own because no library fits. Importing Typer takes longer than a whole run. getopt and
argparse accept abbreviations, which a later option could make ambiguous, and argparse refuses a
value that starts with a dash.
"""

from collections.abc import Mapping

from idemrun.cli.parse.command_table import Command
from idemrun.core.errors import Refused
from idemrun.core.light_typing import NamedTuple
from idemrun.core.quoting import excerpt, shell_word
from idemrun.options.values import Option, Values

HELP = ("-h", "--help")

# The options of one command, under each way to type them, such as "--key" and "-k".
_Spellings = Mapping[str, Option[object]]


class Request(NamedTuple):
    """A parsed command line. It is passed to `main` in the module that has the command's name."""

    values: Values
    words: tuple[str, ...] = ()  # the arguments that are neither options nor their values
    wrapped: tuple[str, ...] | None = None  # the command line after `--`; None if there was no `--`


class HelpWanted(Exception):
    """The arguments hold -h or --help."""


class UnknownOption(Exception):
    """`name` is the option as typed. `words` are the arguments before it that were not options."""

    def __init__(self, name: str, words: list[str]) -> None:
        self.name, self.words = name, words


def parse(command: Command, arguments: list[str]) -> Request:
    """Read the arguments that follow the command's name, and stop at the first mistake."""
    spellings = {spelling: option for option in command.options for spelling in option.spellings}
    own, after_separator = split_at_separator(arguments)
    unread, values, words = own[::-1], Values(), []
    while unread:
        argument = unread.pop()
        if not argument.startswith("-") or argument == "-":
            words.append(argument)
            continue
        # In `idemrun -k KEY ls -h`, the `--` was forgotten and -h is meant for ls.
        if argument in HELP and not (words and command.wraps and after_separator is None):
            raise HelpWanted
        long = argument.startswith("--")
        name, equals, text = argument.partition("=") if long else (argument[:2], "", argument[2:])
        option = spellings.get(name)
        if option is None or _lacks_a_dash(spellings, argument):
            raise UnknownOption(name if long else argument, words)
        if option.value is None:
            if equals:
                raise Refused(f"{name} takes no value")
            if text.startswith("-"):
                raise UnknownOption(argument, words)
            if text:  # more short options follow, as in -qn
                unread.append(f"-{text}")
        elif not equals and not text:
            text = _take_value(spellings, name, unread)
        values.put(option, text)
    if command.wraps:
        return Request(values, tuple(words), after_separator)
    return Request(values, (*words, *(after_separator or ())))


def split_at_separator(arguments: list[str]) -> tuple[list[str], tuple[str, ...] | None]:
    """Return the arguments before the first `--`, and those after it (None if there is no `--`)."""
    if "--" not in arguments:
        return arguments, None
    at = arguments.index("--")
    return arguments[:at], tuple(arguments[at + 1 :])


def _take_value(spellings: _Spellings, name: str, unread: list[str]) -> str:
    """Take the next argument as the value of the option `name`, unless it is an option itself.

    If $KEY is unset, `--key $KEY --wait=5s` reaches us as `--key --wait=5s`. Were that accepted,
    different actions would share the key "--wait=5s", and all but the first would be skipped.
    """
    missing = f"{name} needs a value (an unset variable?)"
    if not unread:
        raise Refused(missing)
    text = unread.pop()
    if _is_option(spellings, text):
        shown = excerpt(text, 60)
        joined = f"--{spellings[name].name}={shell_word(shown)}"
        raise Refused(missing, f"If {shown} is its value, write {joined}")
    return text


def _is_option(spellings: _Spellings, argument: str) -> bool:
    """Whether the argument spells one of the command's options, or several short ones."""
    if argument in HELP or _lacks_a_dash(spellings, argument):
        return True
    if argument.startswith("--"):
        return argument.partition("=")[0] in spellings
    if (first := spellings.get(argument[:2])) is None:
        return False
    rest = argument[2:]
    return bool(first.value) or not rest or (rest[0] != "-" and _is_option(spellings, f"-{rest}"))


def _lacks_a_dash(spellings: _Spellings, argument: str) -> bool:
    """Whether a long option was typed with one dash: `-key` must not be read as `-k ey`."""
    return argument.startswith("-") and f"-{argument}".partition("=")[0] in spellings
