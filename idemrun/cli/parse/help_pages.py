"""The text of --help, made from the table of commands and laid out by Typer."""

from collections.abc import Iterable, Sequence
from typing import Any

import typer
from typer.core import TyperCommand

from idemrun.cli.parse.command_table import COMMANDS, RUN, Command
from idemrun.core.errors import EXIT_STATUSES
from idemrun.options import table

_SUMMARY = (
    "Make any shell command safe to run twice. A second run prints the same output and "
    "runs nothing. After a crash, idemrun asks your check or stops."
)
_COMMON_OPTIONS = (
    (table.KEY, "Name the action; a key that is done is skipped"),
    (table.PER, "Once for each hour, day, week or month"),
    (table.AUTO, "Use the built-in check for npm, twine, gh or psql"),
    (table.CHECK, "Ask whether the effect exists, first and after a crash"),
    (table.CONTAINS, "It exists if the check prints this text"),
    (table.HTTP, "The command is curl: judge it by the HTTP status"),
    (table.TRIES, "Try again where that cannot make a duplicate"),
    (table.LEDGER, "Keep the records there: a path, git, S3 or PostgreSQL"),
    (table.DRY_RUN, "Show the decision, and run nothing"),
)


def overview() -> str:
    """The page for `idemrun --help`."""
    page = _start_page(["--key KEY [OPTION...] -- COMMAND [ARG...]"], _SUMMARY, RUN.examples)
    with page.section("Common options (idemrun run --help has them all)"):
        page.write_dl([(option.usage, text) for option, text in _COMMON_OPTIONS])
    with page.section("Commands (each has its own --help)"):
        page.write_dl(
            [(c.name, c.summary.partition(". ")[0].rstrip(".")) for c in COMMANDS.values()]
        )
    page.write_paragraph()
    page.write_text("Start with man idemrun-tutorial. See also man idemrun and idemrun --version.")
    return str(page.getvalue())


def for_command(command: Command) -> str:
    """The page for `idemrun COMMAND --help`."""
    page = _start_page(command.usage, command.summary, command.examples)
    for title, options in command.groups.items():
        with page.section(title):
            page.write_dl([(f"{option.usage:24}", option.help) for option in options])
    if command is RUN:
        with page.section("Exit status (or the command's own)"):
            page.write_dl([(str(status), f"{row[0]}.") for status, row in EXIT_STATUSES.items()])
    return str(page.getvalue())


def _start_page(usages: Iterable[str], summary: str, examples: Sequence[str]) -> Any:
    """Return Typer's help formatter, whose class is not public, with the top of a page written."""
    page = typer.Context(TyperCommand("idemrun"), max_content_width=100).make_formatter()
    _write_unwrapped(page, "Usage", [f"idemrun {usage}" for usage in usages])
    page.write_paragraph()
    page.write_text(summary)
    if examples:
        _write_unwrapped(page, "Examples", examples)
    return page


def _write_unwrapped(page: Any, title: str, lines: Sequence[str]) -> None:
    with page.section(title):
        page.write("".join(f"  {line}\n" for line in "\n".join(lines).splitlines()))
