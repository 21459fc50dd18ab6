"""The commands for one action: run, key and contains."""

from idemrun.cli.parse.command import Command
from idemrun.options import table
from idemrun.options.values import Option, flag, not_blank

ACTION_GROUPS: dict[str, tuple[Option[object], ...]] = {
    "Key": table.IDENTITY,
    "Check": (*table.CHECKING, table.VERIFY),
    "Running": (*table.RUNNING, table.TRIES),
    "Record": (table.LEDGER, *table.RECORD),
}

RUN = Command(
    "run",
    "Run a command, unless it has already been done. This is the default.",
    (
        "[run] --key KEY [OPTION...] -- COMMAND [ARG...]",
        "[run] --task TASK --step STEP [OPTION...] -- COMMAND [ARG...]",
    ),
    {
        **ACTION_GROUPS,
        "Key": (*table.IDENTITY, table.CATCH_UP),
        "Output": (*table.OUTPUT, table.JSON, table.SKIP_EXIT, table.GITHUB, table.DRY_RUN),
    },
    (
        "idemrun --key welcome-42 -- ./send-welcome 42",
        "idemrun --key invoice-12 --http --need-id --id-json id --tries 5 \\\n"
        '  -- curl -sS -d @invoice.json "$url"',
        "idemrun --key report --per day -q --no-replay -- ./mail-report",
    ),
    wraps=True,
    quick=True,
)

KEY = Command(
    "key",
    "Print the key that a run with the same options would use.",
    ("key [OPTION...] [-- COMMAND [ARG...]]",),
    RUN.groups,
    ("idemrun key --task billing --step charge --content 'invoice 12'",),
    wraps=True,
    quick=True,
)

COUNT = flag("count", "Print the number of copies.")
FILE = Option("file", "FILE", "Take the text from a file.", not_blank)
CONTAINS = Command(
    "contains",
    "Look for a text in stdin, as --contains does. Exit 0 there, 1 absent, 122 near.",
    ("contains [--count] [--exact] (TEXT | --file FILE)",),
    {"Options": (COUNT, table.EXACT, FILE)},
    ("echo 'the web&mdash;and us' | idemrun contains --count 'web - and'",),
    quick=True,
)
