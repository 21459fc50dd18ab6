"""Errors for common mistakes on the command line, each with what was probably meant."""

from idemrun.cli.parse.command_table import COMMANDS, Command
from idemrun.cli.parse.parser import Request
from idemrun.core.errors import Refused
from idemrun.core.quoting import Paste, excerpt, nearest, shell_line
from idemrun.options.values import Values
from idemrun.wording import paste


def unknown_option(command: Command, name: str, words: list[str], arguments: list[str]) -> Refused:
    """The error for the option `name`. `words` are the arguments before it that were no options."""
    if words and command.wraps and "--" not in arguments:
        # The `--` was probably forgotten, and the option is meant for the wrapped command.
        if command.name == "batch":
            return Refused(f"unknown option {name}; a command goes after --, behind the items")
        return stray_words(Request(Values(), tuple(words)), arguments)
    typed = "--" + name.lstrip("-")
    owners = [c.name for c in COMMANDS.values() if typed[2:] in (o.name for o in c.options)]
    if owners and command.name not in owners:
        return Refused(f"{typed} is an option of `idemrun {owners[0]}`, not of {command.name}")
    if meant := nearest(typed, (f"--{option.name}" for option in command.options), 0.75):
        return Refused(f"unknown option {excerpt(name, 60)}; did you mean {meant}?")
    prefix = "" if command.name == "run" else f"{command.name} "
    hint = "For text that starts with a dash, put -- before it. " * (command.name == "contains")
    return Refused(
        f"unknown option {excerpt(name, 60)}", f"{hint}For the options, see: idemrun {prefix}--help"
    )


def unknown_help_topic(name: str) -> Refused:
    """The error for `idemrun help NAME` when there is no command of that name."""
    meant = nearest(name, COMMANDS, 0.7)
    problem = f"unknown command {excerpt(name, 60)}" + (f"; did you mean {meant}?" if meant else "")
    return Refused(problem, "For the usage, see: idemrun --help")


def stray_words(request: Request, arguments: list[str]) -> Refused:
    """The error for arguments before `--` that belong to no option."""
    word = request.words[0]
    if word == arguments[0] and (meant := nearest(word, COMMANDS, 0.7)):
        return Refused(f"unknown command {excerpt(word, 60)}; did you mean {meant}?")
    if word in COMMANDS and word != arguments[0]:
        return Refused(f"the command {word} must come first: idemrun {word} [OPTION...]")
    if request.wrapped is not None:
        return Refused(
            f"{excerpt(word, 60)!r} belongs to no option; quote a value that holds spaces"
        )
    if word == arguments[0]:
        return Refused(
            f"unknown command {excerpt(word, 60)}. To run it once, name it and put it after --:",
            Paste(f"{paste.program()} --key KEY -- {shell_line(arguments)}"),
        )
    at = _position(word, arguments)
    corrected = shell_line([*arguments[:at], "--", *arguments[at:]])
    return Refused(
        "-- is missing before the command. Try:", Paste(f"{paste.program()} {corrected}")
    )


def _position(word: str, arguments: list[str]) -> int:
    """The index at which `word` first stands by itself, and not as an option's value."""
    options = [option for command in COMMANDS.values() for option in command.options]
    takes_value = {spelling for option in options if option.value for spelling in option.spellings}
    places = (at for at, argument in enumerate(arguments) if at and argument == word)
    return next(
        (at for at in places if arguments[at - 1] not in takes_value), arguments.index(word)
    )
