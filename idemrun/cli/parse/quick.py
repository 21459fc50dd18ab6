"""Parsing a command line without Typer, whose import costs more than a whole run.

getopt and argparse are no cheaper way: they accept abbreviations, which a later option could
make ambiguous, and argparse refuses a value that starts with a dash.
"""

from idemrun.cli.parse import spelling
from idemrun.cli.parse.command import Command, Request
from idemrun.core.errors import Refused
from idemrun.options.values import Values


class HelpWanted(Exception):
    pass


class UnknownOption(Exception):
    """`name` is as typed. `words` are the arguments before it that were not options."""

    def __init__(self, name: str, words: list[str]) -> None:
        self.name, self.words = name, words


def parse(command: Command, arguments: list[str]) -> Request:
    spellings = spelling.of(command)
    spelling.refuse_lost_values(spellings, arguments)
    own, after = spelling.cut(arguments)
    pending, values, words = own[::-1], Values(), []
    while pending:
        argument = pending.pop()
        if not argument.startswith("-") or argument == "-":
            words.append(argument)
            continue
        long = argument.startswith("--")
        name, equals, text = argument.partition("=") if long else (argument[:2], "", argument[2:])
        # After a word, in a line that lacks its `--`, it is probably the wrapped command's own.
        if argument in spelling.HELP and not (words and command.wraps and after is None):
            raise HelpWanted
        option = spellings.get(name)
        if option is None or spelling.lacks_a_dash(spellings, argument):
            raise UnknownOption(name if long else argument, words)
        if option.value is None:
            if equals:
                raise Refused(f"{name} takes no value")
            if text.startswith("-"):
                raise UnknownOption(argument, words)
            if text:  # as in -qn
                pending.append(f"-{text}")
        elif not equals and not text:
            if not pending:
                raise spelling.no_value(name)
            text = pending.pop()
        values.put(option, text)
    if command.wraps:
        return Request(values, tuple(words), after)
    return Request(values, (*words, *(after or ())))
