"""Comparing a record with the target, and starting nothing.

The decision table decides, as it does for a run. Two things differ: the check is asked about a
`done` record too, and where the table says "run", the key is only left free to run.
"""

from idemrun.core.action import Action
from idemrun.core.decision import Answer, Check, Standing, Verdict
from idemrun.core.errors import Changed, DamagedCopy, Obstructed, Refused, Unreadable
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import ACCEPTED, DONE, WITNESS, Record
from idemrun.engine import changed_inputs, gateway, own_doubt
from idemrun.engine.gate import OPEN, Gate
from idemrun.ledger.ledger import Ledger
from idemrun.system.caller import Caller

NO_CHECK = "it has no check"


def reconcile(
    action: Action,
    ledger: Ledger,
    check: Check | None,
    caller: Caller | None,
    gate: Gate = OPEN,
    key_says_all: bool = False,
) -> Outcome:
    """Record what the check says, as far as the table allows. With no `caller`, write nothing.

    The outcome is NOT_RUN where a run would start the effect, MISSING for a `done` record whose
    effect is absent, and CANNOT_TELL for a key that is not in doubt and got no answer.
    `key_says_all`: actions with this key are the same action, whatever their fingerprints.
    """
    audited = gate.marked(action)._replace(audits=True, accepts_changes=False)
    asked = check and _for_reconciling(check, action.key, ledger)
    try:
        if caller is None:
            found = gateway.dry_run(audited, ledger, asked)
        else:
            found = gateway.waiting_while_busy(
                action, ledger, caller, lambda: gateway.settle(audited, ledger, asked, caller)
            )
        if found.status is Status.WOULD_RUN:
            return _free_to_run(found, gate)
    except Refused as error:
        return Outcome(Status.REFUSED, action.key, error=error)
    if found.row is not Standing.DONE_UNCONFIRMED or found.record is None:
        return found
    if found.verdict.answer is Answer.NO_CHECK:
        return unanswered(found, NO_CHECK)
    if found.verdict.answer is not Answer.ABSENT:
        return found
    if action.reads_witness and WITNESS not in found.record.details:
        why = "the key was done with no witness, so a missing witness proves nothing"
        return unanswered(found, why, "if this database has the change, --mark-applied writes one")
    # An action that distrusts its records by itself has a check that no change can mislead.
    if not (key_says_all or action.distrusts) and (
        what := changed_inputs.since_done(action, found.record)
    ):
        why = f'it says "absent", but {what} has changed since the key was done'
        return unanswered(found, why, "undo the change, so that it looks for what was really done")
    return found._replace(status=Status.MISSING)


def unanswered(found: Outcome, why: str, advice: str | None = None) -> Outcome:
    verdict = Verdict(Answer.UNKNOWN, (why,), advice=advice)
    return found._replace(status=Status.CANNOT_TELL, verdict=verdict)


def is_in_order(outcome: Outcome) -> bool:
    """Whether the record and the target now agree."""
    return outcome.done or outcome.status is Status.NOT_RUN


def is_ledger_unusable(outcome: Outcome) -> bool:
    """Whether it was refused for a cause that the keys after it would meet too."""
    of_one_key = (Unreadable, DamagedCopy, Obstructed, Changed)
    return outcome.error is not None and not isinstance(outcome.error, of_one_key)


def _free_to_run(found: Outcome, gate: Gate) -> Outcome:
    if found.verdict.answer is Answer.NO_CHECK:
        return unanswered(found, NO_CHECK)
    if obstacle := gate.obstacle_in_sight():
        why = f'it says "absent", but the key {obstacle[0]} stands in the way of this one'
        return unanswered(found, why, "see that key with `idemrun show`")
    return found._replace(status=Status.NOT_RUN)


def _for_reconciling(check: Check, key: str, ledger: Ledger) -> Check:
    def ask(earlier: Record | None) -> Verdict:
        verdict = check(earlier)
        is_accepted = earlier and earlier.state == DONE and ACCEPTED in earlier.details
        if is_accepted and verdict.answer is Answer.OTHER:  # an operator has said that it counts
            return Verdict(Answer.THERE)
        clears = verdict.answer is Answer.ABSENT and earlier and not earlier.settled
        if clears and own_doubt.own_task(key, ledger):
            why = 'it says "absent", but a guarded program cannot clear a call of its own task'
            return Verdict(Answer.UNKNOWN, (why,))
        return verdict

    return ask
