"""Asking the check at once about an attempt that has just left its key in doubt."""

from idemrun.core.action import Action
from idemrun.core.decision import Check
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import FAILED
from idemrun.engine import gateway
from idemrun.ledger.ledger import Ledger
from idemrun.system.caller import Caller


def left_doubt(outcome: Outcome) -> bool:
    """Whether this run made an attempt, and has recorded that nobody knows what came of it."""
    is_attempt = outcome.status in (Status.FAILED, Status.UNRECORDED) and not outcome.error
    return is_attempt and outcome.record is not None and outcome.record.state == FAILED


def ask_check(
    failed: Outcome, action: Action, ledger: Ledger, check: Check | None, caller: Caller
) -> Outcome:
    """Settle the doubt that `failed` left, as far as the decision table allows.

    If the effect is there, the outcome is ALREADY_EXISTED. If it is absent, the key is cleared and
    the outcome is FAILED, with the same exit status. Otherwise `failed` comes back with a warning.
    """
    if check is None or not left_doubt(failed):
        return failed
    try:
        # A paused call is asked about like any other doubt.
        found = gateway.settle(action._replace(resumes=None), ledger, check, caller)
    except Refused as error:
        return failed.warning(f"the check could not be asked: {error}")
    if found.done:
        status = Status.ALREADY_EXISTED
        return failed._replace(status=status, record=found.record, differs=found.differs)
    if found.is_contradicted:
        return found._replace(ending=failed.ending)
    if found.status is Status.WOULD_RUN:
        if ending := failed.ending:
            how = f'{ending.how}, and the check says "absent"'
            ending = ending._replace(exit=failed.exit, how=how)
        return failed._replace(status=Status.FAILED, record=found.record, ending=ending)
    why = f'the check says "{found.verdict.answer.value}"'
    if found.error or found.status is Status.BUSY:
        why = str(found.error or "the key is busy")
    return failed.warning(
        f"idemrun asked at once, but could not settle it: {why}", *found.verdict.evidence
    )
