"""Asking the check about a step that has just failed, so that --keep-going can go past it."""

import signal
from collections.abc import Callable

from idemrun.command import job_check
from idemrun.command.job import Job
from idemrun.command.signals import Interruptible, inbox
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, FAILED
from idemrun.engine.rulings import by_check
from idemrun.ledger.ledger import Ledger

_MEANT_TO_STOP = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def settled(failed: Outcome, job: Job, ledger: Ledger, tell: Callable[[Notice], None]) -> Outcome:
    """Done or cleared, in the ledger too, if the decision table allows that. Else `failed`."""
    check, ending = job_check.check(job, ledger), failed.ending
    if not (check and ending and failed.record and failed.record.state == FAILED):
        return failed
    if failed.error or ending.signal in _MEANT_TO_STOP or inbox.asked_to_stop():
        return failed
    try:
        found = by_check(job.action, ledger, check, False, Interruptible(tell))
    except Interrupted:
        return failed
    except Refused as error:
        return failed.warning(f"--keep-going could not settle it: {error}")
    if isinstance(found, Outcome):
        answer = f'the check says "{found.verdict.answer.value}"'
        why = "the key is busy" if found.status is Status.BUSY else answer
        return failed.warning(f"--keep-going could not settle it: {why}", *found.verdict.evidence)
    if found.record and found.record.state == DONE:
        return Outcome(Status.ALREADY_EXISTED, job.key, found.record, warnings=failed.warnings)
    how = f'{ending.how}, and the check says "absent"'
    ending = ending._replace(exit=failed.exit, how=how, signal=0)
    return failed._replace(status=Status.FAILED, record=found.record, ending=ending)
