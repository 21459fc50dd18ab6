"""The operator's commands."""

from idemrun.cli.parse.command import Command
from idemrun.core import units
from idemrun.options import table
from idemrun.options.table import JSON, KEY, LEDGER
from idemrun.options.values import Option, flag

ALL = flag("all", "List settled keys too.")
MAX_AGE = Option(
    "max-age", "DURATION", "A key that has been running for longer needs attention.", units.duration
)
DONE = flag("done", "The effect happened.")
ID = Option("id", "ID", "With --done, the effect's remote id.", str)
NOT_DONE = flag("not-done", "It did not happen, so the command may run again.")
FORCE = flag("force", "Also with no record, a damaged or done one, or an attempt that is alive.")
OLDER_THAN = Option("older-than", "DURATION", "Settled longer ago than this.", units.duration)
APPLY = flag("apply", "Remove them. Their keys can then run again.")
FROM = Option("from", "PLACE", "The ledger to read.", str)
TO = Option("to", "PLACE", "The ledger to add to.", str)

COMMANDS = (
    Command(
        "status",
        "List the keys that are running or need attention.",
        ("status [OPTION...]",),
        {"Options": (LEDGER, ALL, MAX_AGE, JSON.meaning("Print totals and records as JSON."))},
        ("idemrun status --max-age 2h",),
    ),
    Command(
        "show",
        "Show one record with its history.",
        ("show KEY [OPTION...]",),
        {"Options": (KEY, LEDGER, JSON.meaning("Print the record as JSON."))},
        ("idemrun show welcome-42",),
    ),
    Command(
        "resolve",
        "Settle a key that is in doubt. With no key, walk through them all.",
        (
            "resolve KEY (--done [--id ID] | --not-done) [OPTION...]",
            "resolve KEY --check SHELL [OPTION...]",
            "resolve [--ledger PLACE]",
        ),
        {
            "Options": (KEY, LEDGER, DONE, ID, NOT_DONE, FORCE, table.NOTE),
            "Check": (*table.CHECKING, table.ID_REGEX, table.ID_JSON),
        },
        (
            "idemrun resolve welcome-42 --done --note 'seen in the mail log'",
            "idemrun resolve post-7 --check 'blog list' --contains 'Post seven'",
        ),
    ),
    Command(
        "prune",
        "List or remove old settled records, and what crashes left behind.",
        ("prune --older-than DURATION [OPTION...]",),
        {"Options": (LEDGER, OLDER_THAN, APPLY)},
        ("idemrun prune --older-than 90d",),
    ),
    Command(
        "doctor",
        "Show which ledger is in force, and test it.",
        ("doctor [--ledger PLACE]",),
        {"Options": (LEDGER,)},
    ),
    Command(
        "copy",
        "Copy a ledger, never overwriting a record that differs.",
        ("copy --from PLACE --to PLACE",),
        {"Options": (FROM, TO)},
    ),
)
