"""Every command of idemrun, with its usage and its options.

The parser, --help, the manual and the shell completions are all made from this table. The work of
a command is done by `main` in the module of the same name in `idemrun.cli.commands`.
"""

from collections.abc import Mapping, Sequence

from idemrun.core.light_typing import NamedTuple
from idemrun.options import (
    batch_table,
    contains_table,
    guard_table,
    mcp_table,
    operator_table,
    table,
)
from idemrun.options.values import Option


class Command(NamedTuple):
    name: str
    summary: str
    usage: tuple[str, ...]
    groups: Mapping[str, Sequence[Option[object]]]  # the options, under their headings in --help
    examples: tuple[str, ...] = ()
    wraps: bool = False  # whether what follows `--` is another command line

    @property
    def options(self) -> list[Option[object]]:
        return [option for group in self.groups.values() for option in group]


_ACTION_GROUPS: dict[str, Sequence[Option[object]]] = {
    "Key": table.IDENTITY,
    "Rule": table.RULING,
    "Check": (*table.CHECKING, *table.VERIFYING, table.RECONCILE),
    "Running": (*table.RUNNING, table.TRIES),
    "Record": (table.LEDGER, *table.RECORD, table.ACCEPT_CHANGES, table.MARK_APPLIED),
}

RUN = Command(
    "run",
    "Run a command, unless it has already been done. This is the default.",
    (
        "[run] --key KEY [OPTION...] -- COMMAND [ARG...]",
        "[run] --task TASK --step STEP [OPTION...] -- COMMAND [ARG...]",
        "[run] [--auto] [OPTION...] -- KNOWN-COMMAND [ARG...]",
    ),
    {
        **_ACTION_GROUPS,
        "Key": (*table.IDENTITY, table.CATCH_UP),
        "Output": (*table.OUTPUT, *table.RUN_OUTPUT),
    },
    (
        "idemrun --key welcome-42 -- ./send-welcome 42",
        "idemrun --key report --per day -q --no-replay -- ./mail-report",
        'idemrun --key invoice-12 --http --tries 5 -- curl -sS -d @invoice.json "$url"',
        "idemrun -- npm publish    # needs no check, nor do twine and gh release",
        "idemrun --auto --key backfill-7 -- psql -f backfill.sql    # needs no check",
    ),
    wraps=True,
)

KEY = Command(
    "key",
    "Print the key that a run with the same options would use.",
    ("key [OPTION...] [-- COMMAND [ARG...]]",),
    RUN.groups,
    ("idemrun key --task billing --step charge --content 'invoice 12'",),
    wraps=True,
)

CONTAINS = Command(
    "contains",
    "Look for a text in stdin, as --contains does. Exit 0 there, 1 absent, 122 near.",
    ("contains [--count] [--exact] (TEXT | --file FILE)",),
    {"Options": contains_table.OPTIONS},
    ("echo 'the web&mdash;and us' | idemrun contains --count 'web - and'",),
)

BATCH = Command(
    "batch",
    "Run many actions, strictly one after another.",
    (
        "batch --key TEMPLATE [OPTION...] ITEM... -- COMMAND [ARG...]",
        "batch --key TEMPLATE [OPTION...] --from FILE -- COMMAND [ARG...]",
        "batch --key TEMPLATE [OPTION...] --rows FILE -- COMMAND [ARG...]",
        "batch --plan FILE [--var NAME=VALUE...] [OPTION...]",
    ),
    {
        "Batch": batch_table.OPTIONS,
        **_ACTION_GROUPS,
        "Output": (
            *table.OUTPUT,
            table.JSON.with_help("Print one JSON object for each item."),
            table.DRY_RUN,
        ),
    },
    (
        "idemrun batch --key 'publish-{item}' --from posts.txt -- publish {item}",
        "idemrun batch --rows pay.csv --key 'pay-2026-12-{email}' \\\n"
        "  --report out.csv -- pay {email} {amount}",
        "idemrun batch --plan release.yaml --var version=1.2 --dry-run",
    ),
    wraps=True,
)

GUARD = Command(
    "guard",
    "Run a program so that the outside effects of its calls happen once.",
    ("guard --task TASK [OPTION...] -- PROGRAM [ARG...]", "guard --list [--rules FILE]"),
    {"Options": guard_table.OPTIONS},
    ("idemrun guard --task fix-login --once gh-pr-create --serial -- ./agent.sh",),
    wraps=True,
)

MCP = Command(
    "mcp",
    "Run an MCP server so that the calls of its tools happen once.",
    ("mcp --task TASK --tool GLOB [OPTION...] -- SERVER [ARG...]", "mcp --list -- SERVER [ARG...]"),
    {"Options": mcp_table.OPTIONS},
    ("idemrun mcp --task fix-login --tool 'post_*' -- ./chat-server",),
    wraps=True,
)

_OPERATOR_COMMANDS = (
    Command(
        "status",
        "List the keys that are running or need attention.",
        ("status [OPTION...]",),
        {"Options": operator_table.STATUS, "Monitoring": operator_table.STATUS_MONITORING},
        ("idemrun status --max-age 2h", "idemrun status --expect report --per day --grace 7h"),
    ),
    Command(
        "show",
        "Show one record with its history, and what a failed attempt left.",
        ("show KEY [OPTION...]",),
        {"Options": operator_table.SHOW},
        ("idemrun show welcome-42",),
    ),
    Command(
        "log",
        "List what has happened to all keys, oldest first.",
        ("log [OPTION...]",),
        {"Options": operator_table.LOG},
        ("idemrun log --match 'deploy-*' --since 7d",),
    ),
    Command(
        "resolve",
        "Settle a key that is in doubt. With no key, walk through them all.",
        (
            "resolve KEY (--done [--id ID] | --not-done) [OPTION...]",
            "resolve KEY --check SHELL [OPTION...]",
            "resolve --match GLOB (--done | --not-done | --check SHELL) [--apply]",
            "resolve [--ledger PLACE]",
        ),
        {
            "Options": operator_table.RESOLVE,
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
        {"Options": operator_table.PRUNE},
        ("idemrun prune --older-than 90d",),
    ),
    Command(
        "doctor",
        "Show which ledger is in force, and test it.",
        ("doctor [--ledger PLACE]",),
        {"Options": operator_table.DOCTOR},
    ),
    Command(
        "copy",
        "Copy a ledger, never overwriting a record that differs.",
        ("copy --from PLACE --to PLACE",),
        {"Options": operator_table.COPY},
    ),
)

# In the order in which --help and the manual list them.
COMMANDS = {
    command.name: command
    for command in (RUN, BATCH, GUARD, MCP, *_OPERATOR_COMMANDS, KEY, CONTAINS)
}
