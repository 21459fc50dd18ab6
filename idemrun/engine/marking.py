"""--mark-applied: writing an action's witness and its record, on an operator's word.

The witness comes first. If the record is then lost, the next run finds the witness.
"""

from idemrun.core.action import Action
from idemrun.core.decision import Answer, Check, Life, standing
from idemrun.core.errors import Busy
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import WITNESS, found_done
from idemrun.engine import evidence, inquiry, rulings
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host
from idemrun.system.caller import Caller

_STOPS = {Answer.AT_WORK: Status.BUSY, Answer.UNKNOWN: Status.CANNOT_TELL}


def mark(action: Action, ledger: Ledger, look: Check, write: Check, caller: Caller) -> Outcome:
    """`look` reads the witness. `write` writes it, and says what the target holds after that."""
    return rulings.with_key_held(
        action.key, ledger, lambda held: _mark(action, ledger, held, look, write, caller)
    )


def _mark(
    action: Action, ledger: Ledger, held: Held, look: Check, write: Check, caller: Caller
) -> Outcome:
    known = held.read()
    if (life := inquiry.life(ledger, action.key, known, caller)) is Life.ALIVE:
        raise Busy
    record, verdict = known.record, look(known.record)
    if was_missing := verdict.answer in (Answer.ABSENT, Answer.PARTLY):
        verdict = write(record)
    if verdict.answer is not Answer.THERE:
        status = _STOPS.get(verdict.answer, Status.CANNOT_TELL)
        return Outcome(status, action.key, record, verdict=verdict)
    differs = verdict.fingerprint != action.fingerprint
    if record and known.done and WITNESS in record.details and not (known.rescued or was_missing):
        return Outcome(Status.SKIPPED, action.key, record, verdict=verdict, differs=differs)
    what, stamp = "marked as applied", host.stamp()
    if record and known.done:  # it keeps its output, and the time at which it became done
        record = record.logged(what, stamp, note=action.note)
    else:
        record = record and record._replace(remote_id=None)  # it was a failure's last line
        record = found_done(record, action, None, what, stamp, rulings.attempts_over(known, life))
    record = record._replace(fingerprint=verdict.fingerprint).detailed(verdict.details)
    held.write(record)
    evidence.discard(ledger, record)
    status = Status.ALREADY_EXISTED
    return Outcome(status, action.key, record, verdict=verdict, differs=differs, marked=True)


def dry_run(action: Action, ledger: Ledger, look: Check) -> Outcome:
    """What `mark` would come to."""
    known = ledger.read(action.key)
    if ledger.lives([known], None)[0] in (Life.ALIVE, Life.MOVED):
        return Outcome(Status.BUSY, action.key, known.record)
    verdict = look(known.record)
    status = _STOPS.get(verdict.answer, Status.ALREADY_EXISTED)
    is_recorded = known.done and known.record and WITNESS in known.record.details
    if verdict.answer is Answer.THERE and is_recorded:
        status = Status.SKIPPED
    is_marked = status is Status.ALREADY_EXISTED
    row = standing(known.record, Life.DEAD, action)
    return Outcome(status, action.key, known.record, row=row, verdict=verdict, marked=is_marked)
