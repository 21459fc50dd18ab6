"""The commands for a program that knows nothing of idemrun."""

from idemrun.cli.parse.command import Command
from idemrun.options import table
from idemrun.options.values import Option, flag, not_blank

TASK = table.TASK.meaning("The same for every restart. Default: $IDEMRUN_TASK.")
RULES = Option("rules", "FILE", "Extend or override the built-in rules.", not_blank)
LIST = flag("list", "Show the rules in force, and run nothing.")

COMMANDS = (
    Command(
        "guard",
        "Run a program so that the outside effects of its calls happen once.",
        ("guard --task TASK [OPTION...] -- PROGRAM [ARG...]", "guard --list [--rules FILE]"),
        {"Options": (TASK, RULES, table.LEDGER, LIST)},
        ("idemrun guard --task fix-login -- ./agent.sh",),
        wraps=True,
        quick=True,
    ),
)
