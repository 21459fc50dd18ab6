"""The Typer application, built from the table of commands: --help, and the operator's commands."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from idemrun.cli.parse import spelling, suggestions
from idemrun.cli.parse.command import Command, Request
from idemrun.cli.parse.commands import COMMANDS
from idemrun.cli.parse.running import RUN
from idemrun.cli.render import streams
from idemrun.core.errors import EXIT_STATUSES, Refused
from idemrun.options import table
from idemrun.options.values import Option, Values

_WORDS = "words"
_COMMON = (
    (table.KEY, "Name the action; a key that is done is skipped"),
    (table.PER, "Once for each hour, day, week or month"),
    (table.CHECK, "Ask whether the effect exists, first and after a crash"),
    (table.CONTAINS, "It exists if the check prints this text"),
    (table.HTTP, "The command is curl: judge it by the HTTP status"),
    (table.TRIES, "Try again where that cannot make a duplicate"),
    (table.LEDGER, "Keep the records there: a path, git, S3 or PostgreSQL"),
    (table.DRY_RUN, "Show the decision, and run nothing"),
)


def _write_lines(formatter: Any, title: str, lines: list[str]) -> None:
    if lines:
        with formatter.section(title):
            formatter.write("".join(f"  {line}\n" for line in "\n".join(lines).splitlines()))


def _write_start(formatter: Any, usages: Iterable[str], summary: str, examples: list[str]) -> None:
    _write_lines(formatter, "Usage", [f"idemrun {usage}" for usage in usages])
    formatter.write_paragraph()
    formatter.write_text(summary)
    _write_lines(formatter, "Examples", examples)


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        command = COMMANDS[str(self.name)]
        _write_start(formatter, command.usage, command.summary, list(command.examples))
        for title, options in command.groups.items():
            with formatter.section(title):
                formatter.write_dl([(f"{option.spelling:24}", option.help) for option in options])
        if command is RUN:
            with formatter.section("Exit status (or the command's own)"):
                formatter.write_dl([(str(n), f"{row[0]}.") for n, row in EXIT_STATUSES.items()])


class _Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        usage = "--key KEY [OPTION...] -- COMMAND [ARG...]"
        _write_start(formatter, [usage], str(self.help), list(RUN.examples))
        with formatter.section("Common options (idemrun run --help has them all)"):
            formatter.write_dl([(option.spelling, text) for option, text in _COMMON])
        with formatter.section("Commands (each has its own --help)"):
            briefs = (command.summary.partition(". ")[0] for command in COMMANDS.values())
            formatter.write_dl([(n, b.rstrip(".")) for n, b in zip(COMMANDS, briefs, strict=True)])
        formatter.write_paragraph()
        formatter.write_text("The manual: man idemrun. The version: idemrun --version.")


def _parameter(name: str, annotation: object, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _declaration(number: int, option: Option[object]) -> inspect.Parameter:
    names = [f"--{option.name}", *([f"-{option.short}"] if option.short else [])]
    if option.value is None:
        return _parameter(f"option{number}", bool, typer.Option(False, *names))
    # As lists of text, so that Values.put judges them as it does for the quick parser.
    return _parameter(f"option{number}", list[str], typer.Option([], *names))


def _collector(command: Command) -> Callable[..., tuple[Command, Request]]:
    def collect(**given: Any) -> tuple[Command, Request]:
        values = Values()
        for number, option in enumerate(command.options):
            found = given[f"option{number}"]
            for text in [""] if found is True else found or ():
                values.put(option, text)
        return command, Request(values, tuple(given[_WORDS] or ()))

    parameters = [_declaration(*numbered) for numbered in enumerate(command.options)]
    parameters.append(_parameter(_WORDS, list[str] | None, typer.Argument(None)))
    collect.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    collect.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return collect


def parse(arguments: list[str]) -> tuple[Command, Request] | None:
    """None if the arguments asked for help, which has then been printed."""
    app = typer.Typer(
        cls=_Group,
        help="Make any shell command safe to run twice. A second run prints the same output and "
        "runs nothing. After a crash, idemrun asks your check or stops.",
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(lambda: None)
    after = None
    if named := COMMANDS.get(arguments[0]):
        _refuse_slips(named, arguments)
        arguments, after = spelling.cut(arguments)
        app.command(named.name, cls=_Command)(_collector(named))
    try:
        with streams.capturing():
            parsed = typer.main.get_command(app).main(arguments, "idemrun", standalone_mode=False)
    except typer.TyperException as error:
        if named and hasattr(error, "possibilities"):
            name = error.option_name  # type: ignore[attr-defined]
            raise suggestions.unknown_option(named, name, [], arguments) from None
        raise Refused(str(error), "For the usage, see: idemrun --help") from None
    if not isinstance(parsed, tuple):
        return None
    command, request = parsed
    if command.wraps:
        return command, request._replace(wrapped=after)
    return command, request._replace(words=(*request.words, *(after or ())))


def _refuse_slips(command: Command, arguments: list[str]) -> None:
    """Those that Typer would take for something else."""
    spellings = spelling.of(command)
    spelling.refuse_lost_values(spellings, arguments[1:])
    for argument in spelling.not_values(spellings, arguments[1:]):
        if spelling.lacks_a_dash(spellings, argument):
            raise suggestions.unknown_option(command, argument, [], arguments)
