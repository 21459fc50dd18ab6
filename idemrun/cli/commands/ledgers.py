"""Opening the ledger for a command that runs things."""

from collections.abc import Callable

from idemrun import environment
from idemrun.cli.render import streams
from idemrun.command import run_job
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.options.values import Values

THROWN_AWAY = "this looks like CI, whose disk is thrown away"


def warn_if_ledger_is_unsafe(
    values: Values, may_be_lost: Callable[[], bool] = lambda: False
) -> None:
    """Warn of a choice of ledger that could let the same action run again on another host.

    `may_be_lost` says whether the target itself knows all that the ledger would.
    """
    given = values.get(table.LEDGER)
    if places.named(given) is None and environment.is_ci() and not may_be_lost():
        streams.say(
            f"warning: {THROWN_AWAY}, and the default ledger with it",
            "Name one that lasts, as with --ledger git+origin.",
        )
    if table.PER in values and table.TZ not in values and places.is_shared(given):
        streams.say(
            "warning: on a shared ledger, --per needs --tz; hosts in two time zones would "
            "name two periods, and both run"
        )


def open_ledger(values: Values) -> Ledger:
    opener = places.open_ledger if table.DRY_RUN in values else run_job.open_ledger
    return opener(values.get(table.LEDGER))
