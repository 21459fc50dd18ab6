"""The parts of the manual that come from the code's own tables.

A page asks for one with a line `<!-- generated: NAME -->`, closed by `<!-- end -->`:

    synopsis                 the usage of every command
    options COMMAND [GROUP]  a command's options, or one group of them
    exit-statuses
    decisions                the decision table
    plan-fields              the options that a plan may set
"""

import re
import textwrap
from collections.abc import Iterable, Sequence

from idemrun.batch import plan
from idemrun.cli.parse.command_table import COMMANDS
from idemrun.core import decision
from idemrun.core.errors import EXIT_STATUSES
from idemrun.options.table import LEDGER

_BLOCK = re.compile(r"^<!-- generated: ([^\n]*?) -->\n.*?^<!-- end -->$", re.DOTALL | re.MULTILINE)
_LITERAL = re.compile(r"(?<![\w-])--[a-z][a-z-]*|\$[A-Z_]+")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return [line(headings), "|---" * len(headings) + "|", *map(line, rows)]


def _prose(text: str) -> str:
    return _LITERAL.sub(r"`\g<0>`", text)


def _synopsis() -> list[str]:
    usages = (usage for command in COMMANDS.values() for usage in command.usage)
    return ["```text", *(line for usage in usages for line in _folded(f"idemrun {usage}")), "```"]


def _folded(usage: str) -> list[str]:
    """A usage too long for 80 columns breaks before the wrapped command."""
    head, separator, tail = usage.partition(" -- ")
    return [head, f"        -- {tail}"] if separator and len(usage) > 69 else [usage]


def _options(name: str, group: str | None = None) -> list[str]:
    options = COMMANDS[name].groups[group] if group else COMMANDS[name].options
    own = (option for option in options if name == "run" or option is not LEDGER)  # it stands once
    rows = ((f"`{option.usage}`", _prose(option.help)) for option in own)
    return _table(("Option", "Meaning"), rows)


def _exit_statuses() -> list[str]:
    rows = (
        (str(status), f"{meaning}. The caller should {advice}.")
        for status, (meaning, advice) in EXIT_STATUSES.items()
    )
    return _table(("Status", "Meaning"), rows)


def _decisions() -> list[str]:
    """The answers that only a built-in rule gives are left to the text, so that the grid fits."""
    rare = (decision.Answer.OTHER, *decision.IN_ANY_ROW)
    answers = [answer for answer in decision.Answer if answer not in rare]
    rows = (
        [_prose(row.value), *(_prose(decision.decide(row, answer).value) for answer in answers)]
        for row in decision.TABLE
    )
    return _table(["Record", *(answer.value.capitalize() for answer in answers)], rows)


def _plan_fields() -> list[str]:
    names = ", ".join(f"`{option.name}`" for option in plan.OPTIONS)
    return textwrap.wrap(f"{names}.", 100, break_on_hyphens=False)


_MAKERS = {
    "synopsis": _synopsis,
    "options": _options,
    "exit-statuses": _exit_statuses,
    "decisions": _decisions,
    "plan-fields": _plan_fields,
}


def refresh(markdown: str) -> str:
    def fill(match: re.Match[str]) -> str:
        name, *arguments = match[1].split()
        try:
            lines = _MAKERS[name](*arguments)
        except KeyError as error:
            raise ValueError(f"the block {match[1]!r} names {error}, which is unknown") from None
        # Without the blank lines, a table would swallow the closing comment as a row.
        return "\n".join([f"<!-- generated: {match[1]} -->", "", *lines, "", "<!-- end -->"])

    return _BLOCK.sub(fill, markdown)
