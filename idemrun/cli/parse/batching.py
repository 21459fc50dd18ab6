"""The command for many actions."""

from idemrun.cli.parse.command import Command
from idemrun.cli.parse.running import ACTION_GROUPS
from idemrun.options import batch_table, table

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
        "Batch": (
            *(
                batch_table.FROM,
                batch_table.NULL,
                batch_table.ROWS,
                batch_table.FORMAT,
                batch_table.ENCODING,
            ),
            *(
                batch_table.PLAN,
                batch_table.VAR,
                batch_table.DELAY,
                batch_table.KEEP_GOING,
                batch_table.REPORT,
            ),
        ),
        **ACTION_GROUPS,
        "Output": (
            *table.OUTPUT,
            table.JSON.meaning("Print one JSON object for each item."),
            table.DRY_RUN,
        ),
    },
    (
        "idemrun batch --key 'publish-{item}' --from posts.txt -- publish {item}",
        "idemrun batch --rows pay.csv --key 'dec-{email}' --report out.csv \\\n"
        "  -- pay {email} {amount}",
        "idemrun batch --plan release.yaml --var version=1.2 --dry-run",
    ),
    wraps=True,
    quick=True,
)
