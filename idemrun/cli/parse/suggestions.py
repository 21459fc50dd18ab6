"""Usual slips on the command line, and their mends."""

from idemrun.cli.parse.command import Command, Request
from idemrun.cli.parse.commands import COMMANDS
from idemrun.core.errors import Refused
from idemrun.core.quoting import Paste, excerpt, nearest, shell_line
from idemrun.options.values import Values
from idemrun.wording import paste


def unknown_option(command: Command, name: str, words: list[str], arguments: list[str]) -> Refused:
    if words and command.wraps and "--" not in arguments:  # probably the wrapped command's own
        if command.name == "batch":
            return Refused(f"unknown option {name}; a command goes after --, behind the items")
        return stray_words(Request(Values(), tuple(words)), arguments)
    typed = "--" + name.lstrip("-")
    takers = [c.name for c in COMMANDS.values() if typed[2:] in (o.name for o in c.options)]
    if takers and command.name not in takers:
        return Refused(f"{typed} is an option of `idemrun {takers[0]}`, not of {command.name}")
    if meant := nearest(typed, (f"--{option.name}" for option in command.options), 0.75):
        return Refused(f"unknown option {excerpt(name, 60)}; did you mean {meant}?")
    helped = "" if command.name == "run" else f"{command.name} "
    hint = "For text that starts with a dash, put -- before it. " * (command.name == "contains")
    return Refused(
        f"unknown option {excerpt(name, 60)}", f"{hint}For the options, see: idemrun {helped}--help"
    )


def stray_words(request: Request, arguments: list[str]) -> Refused:
    """Arguments before `--` that belong to no option."""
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
    mended = shell_line([*arguments[:at], "--", *arguments[at:]])
    return Refused("-- is missing before the command. Try:", Paste(f"{paste.program()} {mended}"))


def _position(word: str, arguments: list[str]) -> int:
    """Where `word` first stands by itself, not as an option's value."""
    options = [option for command in COMMANDS.values() for option in command.options]
    valued = {f"--{option.name}" for option in options if option.value} | {"-k"}
    places = (at for at, argument in enumerate(arguments) if at and argument == word)
    return next((at for at in places if arguments[at - 1] not in valued), arguments.index(word))
