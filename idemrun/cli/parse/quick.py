"""Parsing a command line without Typer, whose import costs more than a whole run.

getopt and argparse are no cheaper way: they accept abbreviations, which a later option could
make ambiguous, and argparse refuses a value that starts with a dash.
"""

from idemrun.cli.parse.commands import Command, Request
from idemrun.core.errors import Refused
from idemrun.options.table import Option, Values


class HelpWanted(Exception):
    pass


class UnknownOption(Exception):
    """`name` is as typed. `words` are the arguments before it that were not options."""

    def __init__(self, name: str, words: list[str]) -> None:
        self.name, self.words = name, words


def parse(command: Command, arguments: list[str]) -> Request:
    spellings: dict[str, Option] = {f"--{option.name}": option for option in command.options}
    spellings.update({f"-{option.short}": option for option in command.options if option.short})
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    after = tuple(arguments[cut + 1 :]) if cut < len(arguments) else None
    pending = arguments[:cut][::-1]
    values: Values = {}
    words: list[str] = []
    while pending:
        argument = pending.pop()
        if not argument.startswith("-") or argument == "-":
            words.append(argument)
            continue
        long = argument.startswith("--")
        name, equals, text = argument.partition("=") if long else (argument[:2], "", argument[2:])
        if argument in ("--help", "-h") and not words:
            raise HelpWanted
        option = spellings.get(name)
        if option is None or f"-{argument}" in spellings:  # -key is a slip, not the key "ey"
            raise UnknownOption(name if long else argument, words)
        if option.value is None:
            if equals:
                raise Refused(f"{name} takes no value")
            if text:  # as in -qn
                pending.append(f"-{text}")
        elif not equals and not text:
            # An unquoted, unset variable leaves the next option where the value should be.
            if not pending or pending[-1] in spellings:
                raise Refused(f"{name} needs a value (an unset variable?)")
            text = pending.pop()
        option.put(values, text)
    if command.wraps:
        return Request(values, tuple(words), after)
    return Request(values, (*words, *(after or ())))
