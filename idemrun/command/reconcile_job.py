"""A job through the engine's reconciling. Its command is never started."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from idemrun.command.job import Job
from idemrun.command.signals import Interruptible
from idemrun.core.errors import Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome
from idemrun.engine import reconciling, settling
from idemrun.ledger.ledger import Ledger


def reconcile_job(job: Job, ledger: Ledger, tell: Callable[[Notice], None] | None) -> Outcome:
    """With no `tell` it is a dry run, which waits for nothing and writes nothing."""
    caller = Interruptible(tell) if tell else None
    check = job.check(ledger)
    return reconciling.reconcile(job.action, ledger, check, caller, job.gate, job.is_keyed_by_rule)


def start_settling(keys: Sequence[str], ledger: Ledger, tell: Callable[[Notice], None]) -> None:
    """Let those of the keys that are in doubt wait out their time to settle together."""
    with suppress(Refused):  # each key will meet the same, and report it
        settling.start(settling.not_settled(keys, ledger), ledger, Interruptible(tell))
