"""The commands and the options that each one takes."""

from collections.abc import Mapping
from typing import NamedTuple

from idemrun.core import units
from idemrun.options import table
from idemrun.options.table import LEDGER, Option, Values, not_blank


class Command(NamedTuple):
    name: str
    summary: str
    usage: tuple[str, ...]
    groups: Mapping[str, tuple[Option, ...]]
    examples: tuple[str, ...] = ()
    wraps: bool = False  # what follows `--` is another command line
    quick: bool = False  # called from scripts, so parsed without Typer

    @property
    def options(self) -> list[Option]:
        return [option for group in self.groups.values() for option in group]


class Request(NamedTuple):
    """A parsed command line. It is served by `main` in the module that has the command's name."""

    values: Values
    words: tuple[str, ...] = ()  # the arguments that are not options
    wrapped: tuple[str, ...] | None = None  # None if there was no `--`


_DRY_RUN = Option("dry-run", None, "Ask the check and show the decision; run nothing.", short="n")
_ACTION = {
    "Key": table.IDENTITY,
    "Check": (*table.CHECK, table.VERIFY),
    "Running": table.RUNNING,
    "Record": (LEDGER, *table.RECORD),
}

RUN = Command(
    "run",
    "Run a command, unless it has already been done. This is the default.",
    (
        "[run] --key KEY [OPTION...] -- COMMAND [ARG...]",
        "[run] --task TASK --step STEP [OPTION...] -- COMMAND [ARG...]",
    ),
    {
        **_ACTION,
        "Output": (
            *table.OUTPUT,
            Option("json", None, "Print one JSON object in place of the command's stdout."),
            Option(
                "skip-exit",
                "N",
                "Exit N, not 0, on a skip.",
                lambda text: units.whole_number(text, 0, 255),
            ),
            Option("github", None, "Write status and id to $GITHUB_OUTPUT; annotate trouble."),
            _DRY_RUN,
        ),
    },
    (
        "idemrun --key welcome-42 -- ./send-welcome 42",
        "idemrun --key release-1.4 --absent-on 2 \\\n"
        "  --check 'git ls-remote --exit-code origin refs/tags/v1.4' \\\n"
        "  -- git push origin v1.4",
        "idemrun --key report --per day -q --no-replay -- ./mail-report",
    ),
    wraps=True,
    quick=True,
)

_OTHERS = (
    Command(
        "batch",
        "Run many actions, strictly one after another.",
        (
            "batch --key TEMPLATE [OPTION...] ITEM... -- COMMAND [ARG...]",
            "batch --key TEMPLATE [OPTION...] --from FILE -- COMMAND [ARG...]",
            "batch --plan FILE [OPTION...]",
        ),
        {
            "Batch": (
                Option("from", "FILE", "Read the items, one a line; - is stdin.", not_blank),
                Option("null", None, "Items in that file end with NUL.", short="0"),
                Option("plan", "FILE", "Run the steps of a YAML plan.", not_blank),
                *table.PACE,
            ),
            **_ACTION,
            "Output": (
                *table.OUTPUT,
                Option("json", None, "Print one JSON object for each item."),
                _DRY_RUN,
            ),
        },
        (
            "idemrun batch --key 'publish-{item}' --from posts.txt -- publish {item}",
            "idemrun batch --plan release.yaml --dry-run",
        ),
        wraps=True,
        quick=True,
    ),
    Command(
        "guard",
        "Run a program so that the outside effects of its calls happen once.",
        ("guard --task TASK [OPTION...] -- PROGRAM [ARG...]", "guard --list [--rules FILE]"),
        {
            "Options": (
                Option("task", "TASK", "The same for every restart. Default: $IDEMRUN_TASK."),
                Option("rules", "FILE", "Extend or override the built-in rules.", not_blank),
                LEDGER,
                Option("list", None, "Show the rules in force, and run nothing."),
            )
        },
        ("idemrun guard --task fix-login -- ./agent.sh",),
        wraps=True,
        quick=True,
    ),
    Command(
        "status",
        "List the keys that are running or need attention.",
        ("status [OPTION...]",),
        {
            "Options": (
                LEDGER,
                Option("all", None, "List settled keys too."),
                Option(
                    "max-age",
                    "DURATION",
                    "A key that has been running for longer needs attention.",
                    units.duration,
                ),
                Option("json", None, "Print totals and records as JSON."),
            )
        },
        ("idemrun status --max-age 2h",),
    ),
    Command(
        "show",
        "Show one record with its history.",
        ("show KEY [OPTION...]",),
        {"Options": (table.KEY, LEDGER, Option("json", None, "Print the record as JSON."))},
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
            "Options": (
                table.KEY,
                LEDGER,
                Option("done", None, "The effect happened."),
                Option("id", "ID", "With --done, the effect's remote id."),
                Option("not-done", None, "It did not happen, so the command may run again."),
                Option(
                    "force",
                    None,
                    "Also with no record, a damaged or done one, or an attempt that is alive.",
                ),
                table.NOTE,
            ),
            "Check": (*table.CHECK, *table.FIND_ID),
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
        {
            "Options": (
                LEDGER,
                Option("older-than", "DURATION", "Settled longer ago than this.", units.duration),
                Option("apply", None, "Remove them. Their keys can then run again."),
            )
        },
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
        {
            "Options": (
                Option("from", "PLACE", "The ledger to read."),
                Option("to", "PLACE", "The ledger to add to."),
            )
        },
    ),
    Command(
        "key",
        "Print the key that a run with the same options would use.",
        ("key [OPTION...] [-- COMMAND [ARG...]]",),
        RUN.groups,
        ("idemrun key --task billing --step charge --content 'invoice 12'",),
        wraps=True,
        quick=True,
    ),
    Command(
        "contains",
        "Look for a text in stdin, as --contains does. Exit 0 there, 1 absent, 122 near.",
        ("contains [--count] (TEXT | --file FILE)",),
        {
            "Options": (
                Option("count", None, "Print the number of copies."),
                Option("file", "FILE", "Take the text from a file.", not_blank),
            )
        },
        ("echo 'the web&mdash;and us' | idemrun contains --count 'web - and'",),
        quick=True,
    ),
)

COMMANDS = {command.name: command for command in (RUN, *_OTHERS)}
