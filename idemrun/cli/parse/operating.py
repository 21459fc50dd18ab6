"""The operator's commands."""

from collections.abc import Callable

from idemrun.cli.parse.command import Command
from idemrun.core import keys, units
from idemrun.options import table
from idemrun.options.table import JSON, KEY, LEDGER
from idemrun.options.values import Option, flag, not_blank


def _glob(text: str) -> Callable[[str], object]:
    import fnmatch
    import re

    return re.compile(fnmatch.translate(keys.checked(not_blank(text), "pattern"))).match


MATCH = Option("match", "GLOB", "Only the keys that match, as 'report-*'.", _glob)
FAILED = flag("failed", "A key whose last attempt had no effect needs attention.")
EXPECT = Option(
    "expect",
    "KEY",
    "This key needs attention unless it is done. May be repeated.",
    lambda text: (keys.checked(not_blank(text)),),
    many=True,
)
GRACE = Option(
    "grace", "DURATION", "With --per, expect the period that it was this long ago.", units.duration
)
NO_WAIT = flag("no-wait", "Never watch a lease: another host's attempt counts as running.")
PROMETHEUS = flag("prometheus", "Print metrics for a textfile collector, and exit 0.")
SINCE = Option("since", "DURATION", "Only events that are at most this old.", units.duration)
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
        {
            "Options": (
                *(LEDGER, ALL, MATCH, NO_WAIT),
                *(JSON.meaning("Print totals and records as JSON."), PROMETHEUS),
            ),
            "Monitoring": (
                *(table.NEED_LEDGER, MAX_AGE, FAILED, EXPECT),
                table.PER.meaning("Append the hour, day, week or month to each expected key."),
                *(table.TZ, GRACE),
            ),
        },
        ("idemrun status --max-age 2h", "idemrun status --expect report --per day --grace 7h"),
    ),
    Command(
        "show",
        "Show one record with its history, and what a failed attempt left.",
        ("show KEY [OPTION...]",),
        {"Options": (KEY, LEDGER, NO_WAIT, JSON.meaning("Print the record as JSON."))},
        ("idemrun show welcome-42",),
    ),
    Command(
        "log",
        "List what has happened to all keys, oldest first.",
        ("log [OPTION...]",),
        {"Options": (LEDGER, MATCH, SINCE, JSON.meaning("Print one JSON object for each event."))},
        ("idemrun log --match 'deploy-*' --since 7d",),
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
        {"Options": (LEDGER, OLDER_THAN, MATCH, APPLY)},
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
