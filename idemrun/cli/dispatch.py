"""From arguments to an exit status."""

import gc
from importlib import import_module

from idemrun import __version__
from idemrun.cli.parse import quick
from idemrun.cli.parse.command import Command, Request
from idemrun.cli.parse.commands import COMMANDS
from idemrun.cli.parse.running import RUN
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
            return _serve(command, rest, arguments)
        except Refused as error:
            from idemrun.cli.render.outcomes import report_refusal

            own = rest[: rest.index("--")] if "--" in rest else rest
            if command is RUN and "--github" in own:
                from idemrun.cli.render import github_actions

                github_actions.publish(Outcome(Status.REFUSED, ""), [])
            return report_refusal(error, command.name in ("run", "batch") and "--json" in own)
    except Interrupted as stop:
        from idemrun.command import recorder

        recorder.die_of(stop.signal)


def _serve(command: Command, rest: list[str], arguments: list[str]) -> int:
    if arguments[:1] in (["--version"], ["-V"]):
        return streams.show(f"idemrun {__version__}")
    if arguments[:1] == ["__keys"]:  # for the completions
        return int(import_module("idemrun.cli.commands.complete").main(arguments[1:]))
    if arguments[:1] == ["help"]:
        return _with_typer([*arguments[1:2], "--help"])
    if not command.quick:
        return _with_typer(arguments)
    try:
        request = quick.parse(command, rest)
    except quick.HelpWanted:
        return _with_typer([*arguments[: len(arguments) - len(rest)], "--help"])
    except quick.UnknownOption as unknown:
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


def _with_typer(arguments: list[str]) -> int:
    from idemrun.cli.parse import app

    parsed = app.parse(arguments)
    return _call(*parsed) if parsed else 0


def _call(command: Command, request: Request) -> int:
    module = import_module(f"idemrun.cli.commands.{command.name}")
    gc.freeze()
    gc.enable()
    return int(module.main(request))
