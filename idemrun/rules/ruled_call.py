"""A call that a rule has caught, and its way through the ledger."""

import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from idemrun.command import job_check
from idemrun.command.job import Job
from idemrun.command.run_job import run_job
from idemrun.command.signals import Interruptible, inbox
from idemrun.core import ids
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, FAILED
from idemrun.core.units import timestamp
from idemrun.engine import rulings, series
from idemrun.engine.output import OutputRules
from idemrun.engine.series import Order, Series
from idemrun.ledger.ledger import Ledger
from idemrun.options.rule_table import PROMPTS
from idemrun.rules import scripts
from idemrun.rules.definition import Rule


class RuledCall(NamedTuple):
    rule: Rule
    job: Job  # its check is yet to be given the variables
    variables: Mapping[str, str] = {}
    former: str | None = None  # the key that it had before its rule was corrected
    narrower: str | None = None  # a key that it once had, and that no other action can have had


def ready(call: RuledCall, ledger: Ledger) -> Job:
    """The job, with what only the ledger and the terminal can add to it."""
    job = call.job
    if call.narrower:
        known = ledger.read(call.narrower)
        if known.done or (known.record and not known.record.settled):
            job = job._replace(action=job.action._replace(key=call.narrower))
    if job.question:
        variables = {**call.variables, scripts.BEGAN: timestamp(time.time())}
        record = ledger.read(job.key).record if scripts.BEGAN in job.question.shell else None
        if record and not record.settled and record.started_at:
            variables[scripts.BEGAN] = record.started_at
        text, arguments = scripts.bound(job.question.shell, variables, job.command[1:])
        job = job._replace(question=job.question._replace(shell=text, arguments=arguments))
    if PROMPTS in call.rule.values and os.isatty(0) and os.isatty(1):
        # Its questions are not for replay, and a person may leave them with nothing made.
        find: ids.Finder = call.rule.values[PROMPTS]
        job = job._replace(tty=True, output=OutputRules(find, need_id=True, keep_output=0))
    return job


def perform(
    job: Job, calls: Series, former: str | None, ledger: Ledger, tell: Callable[[Notice], None]
) -> Outcome:
    """See `series.in_turn` for an outcome with another key."""

    def run(gated: Ledger) -> Outcome:
        return run_job(job, gated, tell)

    caller = Interruptible(tell)
    outcome = series.in_turn(calls, job.action, ledger, caller, run, former)
    left_doubt = outcome.ending and outcome.record and outcome.record.state == FAILED
    if (
        left_doubt
        and (calls.order is not Order.FREE or (job.tty and job.output.need_id))
        and not outcome.error
    ):
        return _asked_at_once(outcome, job, ledger, caller)
    return outcome


def _asked_at_once(outcome: Outcome, job: Job, ledger: Ledger, caller: Interruptible) -> Outcome:
    """The next call may be worded otherwise, and then nobody could ask about this one."""
    assert outcome.ending
    if (check := job_check.check(job, ledger)) is None or inbox.asked_to_stop():
        return outcome
    try:
        if job.stdin is not None:
            os.lseek(job.stdin, 0, os.SEEK_SET)
        found = rulings.by_check(job.action, ledger, check, False, caller)
    except Refused as error:
        return outcome.warning(f"the check could not be asked: {error}")
    except Interrupted as stop:
        return outcome._replace(ending=outcome.ending._replace(signal=stop.signal))
    if isinstance(found, Outcome) or found.record is None:
        return outcome
    status = Status.ALREADY_EXISTED if found.record.state == DONE else Status.FAILED
    return outcome._replace(status=status, record=found.record)
