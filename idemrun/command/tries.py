"""--tries: running a job again, after a pause that grows.

Each try goes through the engine like a new run, so it can do nothing that a second run could not.
"""

from collections.abc import Callable
from typing import NamedTuple

from idemrun.command.job import Job
from idemrun.command.run_job import run_job
from idemrun.command.signals import inbox
from idemrun.core.errors import Interrupted
from idemrun.core.notices import Notice, Retrying
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import FAILED
from idemrun.core.units import span
from idemrun.ledger.ledger import Ledger
from idemrun.system import stdio

FIRST_BACK_OFF, LONGEST_BACK_OFF = 0.5, 30.0
LONGEST_RETRY_AFTER = 300.0
_OVERFLOWED = (
    "no further try: the output was too large to hold back and has been printed, so that of "
    "another try would be mixed with it"
)


class Tried(NamedTuple):
    outcome: Outcome
    ran: bool  # the command was started, on the last try or an earlier one


def with_retries(
    job: Job,
    ledger: Ledger,
    tell: Callable[[Notice], None],
    tries: int,
    least_pause: float = 0.0,
    alone: bool = False,
) -> Tried:
    """Run the job up to `tries` times, for as long as another try could end differently.

    `alone` means that the job is not part of a batch. Then only the last try's stdout is printed.
    """
    if tries == 1:
        outcome = run_job(job, ledger, tell)
        return Tried(outcome, _ran(outcome))
    from idemrun.command.stdout_buffer import StdoutBuffer
    from idemrun.system.rereading import RereadableInputs

    inputs, warnings = RereadableInputs(), list[str]()
    pipe = inputs.add_inputs_of(job.command, job.stdin)
    started, unprinted, back_off = None, None, FIRST_BACK_OFF
    while True:
        tries -= 1
        may_try_again = tries and pipe is None
        buffer = StdoutBuffer() if alone and job.stream and may_try_again else None
        outcome = run_job(job._replace(stdout_buffer=buffer), ledger, tell)
        warnings += outcome.warnings
        if _ran(outcome):
            started, unprinted = outcome, buffer
        if not tries or not _could_end_differently(outcome, job, ledger) or inbox.asked_to_stop():
            break
        if outcome.record and outcome.record.state == FAILED and not job.question:
            if alone or job.http:
                break
            continue  # the next try only reports the doubt, so it needs no pause
        if started and pipe is not None:
            warnings.append(_pipe_warning(pipe))
            break
        if buffer and buffer.overflowed:
            warnings.append(_OVERFLOWED)
            break
        if (asked := _retry_after(outcome, job)) > LONGEST_RETRY_AFTER:
            limit = span(LONGEST_RETRY_AFTER)
            warnings.append(
                f"no further try: the server asks for {span(asked)}, over the {limit} limit"
            )
            break
        pause = max(back_off, least_pause, asked)
        try:
            tell(Retrying(outcome, pause, tries))
            inbox.sleep(pause)
        except Interrupted:
            break
        back_off = min(2 * back_off, LONGEST_BACK_OFF)
        inputs.rewind()
    if unprinted and not outcome.done:  # a success has printed its own, and a skip will
        warnings += stdio.loss(unprinted.print())
    outcome = _with_earlier_try(outcome, started)
    outcome = outcome._replace(warnings=tuple(dict.fromkeys([*warnings, *outcome.warnings])))
    return Tried(outcome, started is not None)


def _ran(outcome: Outcome) -> bool:
    return bool(outcome.ending and outcome.ending.started)


def _pipe_warning(pipe: int) -> str:
    if pipe:
        return f"no further try: /dev/fd/{pipe} is a pipe, which cannot be read again; use a file"
    return (
        "no further try: stdin is a pipe, which cannot be read again; "
        "give --input - to keep a copy, or </dev/null if the command reads none"
    )


def _retry_after(outcome: Outcome, job: Job) -> float:
    if not (job.http and outcome.record and _ran(outcome)):
        return 0.0
    from idemrun.http import retry_after

    return retry_after.asked_for(outcome.record.details)


def _with_earlier_try(outcome: Outcome, started: Outcome | None) -> Outcome:
    """Add that the command ran on an earlier try, if the last try alone would say it had not."""
    if started is None or started is outcome or outcome.done:
        return outcome
    if outcome.ending and outcome.record is None:  # a signal came before the last try began
        return started
    assert started.ending
    return outcome.warning(f"it did run on an earlier try, and {started.ending.how}")


def _could_end_differently(outcome: Outcome, job: Job, ledger: Ledger) -> bool:
    """Whether another try could have another outcome."""
    if outcome.status is Status.FAILED:
        if job.http and outcome.record:
            from idemrun.http import retry_after

            return _ran(outcome) and not retry_after.is_final(outcome.record)
        return _ran(outcome)
    if outcome.status is Status.UNRECORDED:  # if its exit 0 is doubted, a check can still decide
        doubted = outcome.record and outcome.record.state == FAILED
        return bool(doubted and job.question and not job.question.creates and not outcome.error)
    if outcome.status is Status.IN_DOUBT:
        return job.question is not None and not outcome.is_contradicted
    if outcome.status is Status.REFUSED:
        return ledger.store.shared  # a network comes back by itself
    return outcome.status in (Status.BUSY, Status.CANNOT_TELL)
