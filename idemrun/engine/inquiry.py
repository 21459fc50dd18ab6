"""Where an action stands. This is the one place that reads the decision table."""

import time
from contextlib import suppress

from idemrun.core import keys
from idemrun.core.action import SETTLE, Action
from idemrun.core.decision import Answer, Check, Decision, Life, Verdict, asks, decide, standing
from idemrun.core.errors import Conflict, OtherArguments, WriteFailed
from idemrun.core.known import Known
from idemrun.core.notices import FarWork, Settling
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import ATTEMPTING, Record, found_by_check
from idemrun.core.units import moment, timestamp
from idemrun.engine import acceptance, changed_inputs, far_work, left_out, same_text
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host
from idemrun.system.caller import Caller

_STATUS = {
    Decision.RUN: Status.WOULD_RUN,
    Decision.RUN_SETTLED: Status.WOULD_RUN,
    Decision.ADOPT: Status.ALREADY_EXISTED,
    Decision.SKIP: Status.SKIPPED,
    Decision.BUSY: Status.BUSY,
    Decision.CANNOT_TELL: Status.CANNOT_TELL,
    Decision.IN_DOUBT: Status.IN_DOUBT,
}
_ENDED_UPTIME = "endedUptime"


def life(ledger: Ledger, key: str, known: Known, caller: Caller | None) -> Life:
    """Whether the key's attempt is still at work. With no `caller`, nothing is waited for."""
    if caller and known.stored and caller.is_inside(ledger.mark(key)):
        caller = None  # an ancestor's attempt is alive, or we would not be here
    if (found := ledger.lives([known], caller)[0]) is Life.MOVED:
        raise Conflict
    return found


def inquire(
    action: Action,
    ledger: Ledger,
    known: Known,
    check: Check | None,
    holder: tuple[Held, Caller] | None = None,
) -> Outcome:
    """What the table says to do. Its record is the one to go on from, or the `done` to write.

    For the `holder` of the key, an "absent" has outlasted the time to settle. For anyone else,
    nothing is written or waited for.
    """
    if refusal := left_out.refusal(action, known.record):
        return Outcome(Status.REFUSED, action.key, known.record, error=refusal)
    record, found = known.record, life(ledger, action.key, known, holder and holder[1])
    unsettled = 0.0
    if holder and record and not record.settled and found is not Life.ALIVE:
        record = _with_end(record, found)
        if record != known.stored:
            with suppress(WriteFailed):
                holder[0].write(record)
        # Taken before asking: a slow check may have read the world before the time was up.
        unsettled = _settle_left(action, record)
    settled_at = time.monotonic() + unsettled
    row = standing(record, found, action)

    def ask() -> Verdict:
        if check is None or not asks(row):
            return Verdict(Answer.NO_CHECK)
        return changed_inputs.reviewed(check(record), action, record)

    verdict = ask()
    must_settle = decide(row, verdict.answer) is Decision.RUN_SETTLED
    if holder and record and must_settle and far_work.may_go_on(record, action):
        holder[1].tell(FarWork(record.program or ""))
    if holder and unsettled and must_settle:
        if (left := settled_at - time.monotonic()) > 0:
            holder[1].tell(Settling(left))
            holder[1].sleep(left)
        verdict = ask()
    status = _STATUS[decide(row, verdict.answer)]
    outcome = Outcome(status, action.key, record, row=row, verdict=verdict, rivals=known.rivals)
    if status is Status.ALREADY_EXISTED:
        done = found_by_check(record, action, verdict.remote_id, host.stamp())
        done = done._replace(output=verdict.output).detailed(verdict.details)
        done = done._replace(fingerprint=verdict.fingerprint or done.fingerprint)
        return _compared(action, done, outcome._replace(record=done))
    if record and status is Status.SKIPPED:
        done = record._replace(fingerprint=verdict.fingerprint or _fingerprint(record, action))
        return _compared(action, done, outcome._replace(record=done, rescued=known.rescued))
    return outcome


def _fingerprint(done: Record, action: Action) -> str | None:
    """A key that was done with no witness does not look changed merely because it has one now."""
    if not (action.plain_fingerprint and done.fingerprint):
        return done.fingerprint
    plain = action._replace(fingerprint=action.plain_fingerprint)
    then = done._replace(fingerprint=keys.split_fingerprint(done.fingerprint)[0])
    return action.fingerprint if same_text.is_unchanged(plain, then) else done.fingerprint


def _compared(action: Action, record: Record, skip: Outcome) -> Outcome:
    is_same = same_text.is_unchanged(action, record)
    if action.accepts_changes and changed_inputs.changed_texts(action, record):
        is_same = False
    if is_same and not changed_inputs.typed_arguments_differ(action, record):
        return skip
    if action.accepts_changes and action.fingerprint:
        return skip._replace(record=acceptance.accepted(record, action), accepted=True)
    if action.strict:
        return Outcome(Status.REFUSED, action.key, record, error=OtherArguments())
    return skip._replace(differs=action.fingerprint is not None)


def clocked(record: Record) -> Record:
    """The record with its end noted in this host's uptime, since a wall clock can be stepped."""
    return record.detailed({_ENDED_UPTIME: f"{host.uptime():.2f} {host.stamp().host}"})


def _with_end(record: Record, found: Life) -> Record:
    """The record with the time at which its attempt was found over, so that nobody waits twice."""
    if record.ended_at is not None:
        return record
    stamp = host.stamp()
    record = clocked(record._replace(ended_at=timestamp(stamp.time, milliseconds=True)))
    return record.logged(f"found {found.value}", stamp) if record.state == ATTEMPTING else record


def with_end_on_this_host(record: Record, found: Life) -> Record:
    """For an attempt that is over: from now on, this host can count its time to settle."""
    record = _with_end(record, found)
    where = record.details.get(_ENDED_UPTIME, "").partition(" ")[2]
    return record if where == host.stamp().host else clocked(record)


def _settle_left(action: Action, record: Record) -> float:
    """Only time that has provably passed is taken off: by both clocks, and on this host."""
    settle = next(value for value in (action.settle, record.settle, SETTLE) if value is not None)
    then, _, where = record.details.get(_ENDED_UPTIME, "").partition(" ")
    stamp, now, ended = host.stamp(), host.uptime(), moment(record.ended_at)
    if where != stamp.host or ended is None or not then.replace(".", "", 1).isdecimal():
        return settle
    passed = now - float(then) if now >= float(then) else now  # the second, after a restart
    return settle - min(max(min(passed - 0.02, stamp.time - ended), 0), settle)
