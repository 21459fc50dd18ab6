"""Deciding about a job again, with back-off. That permits nothing that a second run would not."""

from collections.abc import Callable
from typing import NamedTuple

from idemrun.command.job import Job
from idemrun.command.once import once
from idemrun.command.signals import inbox
from idemrun.core.errors import Interrupted
from idemrun.core.notices import Notice, Retrying
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import FAILED
from idemrun.ledger.door import Ledger

FIRST_BACK_OFF, LONGEST_BACK_OFF = 0.5, 30.0


class Tried(NamedTuple):
    outcome: Outcome
    ran: bool  # the command was started, on this pass or an earlier one


def persistently(
    job: Job, ledger: Ledger, tell: Callable[[Notice], None], tries: int, least_pause: float = 0.0
) -> Tried:
    started, back_off = None, FIRST_BACK_OFF
    while True:
        outcome, tries = once(job, ledger, tell), tries - 1
        if outcome.ending and outcome.ending.started:
            started = outcome
        if not tries or not _could_change(outcome, job, ledger) or inbox.asked_to_stop():
            break
        if outcome.record and outcome.record.state == FAILED and not job.question:
            continue  # only to be told that it is in doubt, which no pause would change
        pause = max(back_off, least_pause)
        try:
            tell(Retrying(outcome, pause, tries))
            inbox.sleep(pause)
        except Interrupted:
            break
        back_off = min(2 * back_off, LONGEST_BACK_OFF)
    return Tried(_with_earlier_try(outcome, started), started is not None)


def _with_earlier_try(outcome: Outcome, started: Outcome | None) -> Outcome:
    """The last pass alone would say that the command was not run."""
    if started is None or started is outcome or outcome.done:
        return outcome
    if outcome.ending and outcome.record is None:  # a signal came before this pass began
        return started
    assert started.ending
    return outcome.warning(f"it did run on an earlier try, and {started.ending.how}")


def _could_change(outcome: Outcome, job: Job, ledger: Ledger) -> bool:
    """Whether another pass through the table could end differently."""
    if outcome.status is Status.FAILED:
        return bool(outcome.ending and outcome.ending.started)
    if outcome.status is Status.IN_DOUBT:
        return job.question is not None
    if outcome.status is Status.REFUSED:
        return ledger.store.shared  # a network comes back by itself
    return outcome.status in (Status.BUSY, Status.CANNOT_TELL)
