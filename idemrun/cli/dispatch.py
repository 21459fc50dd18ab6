"""Parse the command line, call the command that it names, and report a refusal."""

import gc

from idemrun import __version__
from idemrun.cli.parse import parser
from idemrun.cli.parse.command_table import COMMANDS, RUN, Command
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.command.signals import inbox
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.system import stdio


def dispatch(arguments: list[str]) -> int:
    stdio.plug_closed()
    inbox.listen()
    command = COMMANDS.get(arguments[0]) if arguments else None
    command, rest = (command, arguments[1:]) if command else (RUN, arguments)
    try:
        try:
            return _parse_and_call(command, rest, arguments)
        except Refused as error:
            from idemrun.cli.render.outcomes import report_refusal

            own, _ = parser.split_at_separator(rest)
            if command is RUN and "--github" in own:
                from idemrun.cli.render import github_actions

                github_actions.publish(Outcome(Status.REFUSED, ""), [])
            return report_refusal(error, command.name in ("run", "batch") and "--json" in own)
    except Interrupted as stop:
        from idemrun.command import recorder

        recorder.die_of(stop.signal)


def _parse_and_call(command: Command, rest: list[str], arguments: list[str]) -> int:
    """`arguments` is the whole command line, and `rest` is the same without the command's name."""
    if arguments[:1] in (["--version"], ["-V"]):
        return streams.show(f"idemrun {__version__}")
    if arguments[:1] == ["__keys"]:  # the shell completions ask for the ledger's keys this way
        from idemrun.cli.commands import complete

        return complete.main(arguments[1:])
    if arguments[:1] == ["help"]:
        return _show_help(arguments[1] if arguments[1:] else None)
    try:
        request = parser.parse(command, rest)
    except parser.HelpWanted:
        return _show_help(command.name if arguments[0] == command.name else None)
    except parser.UnknownOption as unknown:
        from idemrun.cli.parse import suggestions

        raise suggestions.unknown_option(command, unknown.name, unknown.words, arguments) from None
    if command.wraps and command.name != "batch" and request.words:
        from idemrun.cli.parse import suggestions

        raise suggestions.stray_words(request, arguments)
    if not arguments:
        raise Refused(
            "nothing to do", f"usage: idemrun {RUN.usage[0]}", "For more, see: idemrun --help"
        )
    return _call(command, request)


def _show_help(name: str | None) -> int:
    """Print the help of the command with this name, or the overview if no command is named."""
    from idemrun.cli.parse import help_pages, suggestions

    if name is None or name in parser.HELP:
        page = help_pages.overview()
    elif name in COMMANDS:
        page = help_pages.for_command(COMMANDS[name])
    else:
        raise suggestions.unknown_help_topic(name)
    streams.write(page.encode())
    return 0


def _call(command: Command, request: Request) -> int:
    module = __import__(f"idemrun.cli.commands.{command.name}", fromlist=["main"])
    gc.freeze()
    gc.enable()
    return int(module.main(request))
