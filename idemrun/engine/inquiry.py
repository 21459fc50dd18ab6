"""Finding out where an action stands: is its attempt alive, and what does the check say?"""

import time
from contextlib import suppress
from typing import NamedTuple

from idemrun.command.signals import inbox
from idemrun.core import keys
from idemrun.core.action import SETTLE, Action
from idemrun.core.decision import Answer, Life, Standing, Step, Verdict, asks, decide, standing
from idemrun.core.errors import Conflict, WriteFailed
from idemrun.core.outcome import Notify, Outcome, Status
from idemrun.core.record import ATTEMPTING, Record
from idemrun.core.units import moment, span, timestamp
from idemrun.ledger.store import Hold, Store
from idemrun.system import host, lineage

_STOPS = {
    Step.BUSY: Status.BUSY,
    Step.CANNOT_TELL: Status.CANNOT_TELL,
    Step.IN_DOUBT: Status.IN_DOUBT,
}


class Finding(NamedTuple):
    record: Record | None
    row: Standing
    verdict: Verdict

    @property
    def step(self) -> Step:
        return decide(self.row, self.verdict.answer)

    def stop(self, action: Action) -> Outcome | None:
        """The outcome, if the table says to stop here."""
        if self.step not in _STOPS:
            return None
        evidence = self.verdict.evidence or self._objection(action)
        return Outcome(_STOPS[self.step], action.key, self.record, evidence=evidence)

    def _objection(self, action: Action) -> tuple[str, ...]:
        """Why a clear answer was not enough."""
        path = action.check and action.check.creates
        if self.verdict.answer is Answer.NO_CHECK:
            return ()
        if self.verdict.answer is Answer.THERE:
            return (f"{path} exists, but the attempt may have left it half written",)
        if path and self.record and self.record.exit == 0:
            return (f"{path} is missing, but the attempt may have put it somewhere else",)
        return (
            'the check says "absent", but the silent host may only be cut off and still at work',
            'give --settle to say how long after the silence "absent" can be trusted',
        )


def key_mark(store: Store, key: str) -> str:
    return lineage.key_mark(store.names[0], keys.slug(key))


def is_nested(store: Store, key: str) -> bool:
    """Whether we descend from a command or a check of this key."""
    return key_mark(store, key) in lineage.inherited()


def environment(action: Action, store: Store, attempt: int) -> dict[str, str]:
    ours = {"IDEMRUN_KEY": action.key, "IDEMRUN_ATTEMPT": str(attempt)}
    given = {**host.environment(), **action.environment, **ours}
    return lineage.marking(given, key_mark(store, action.key))


def ask(action: Action, store: Store, attempt: int) -> Verdict:
    if action.check is None:
        return Verdict(Answer.NO_CHECK)
    from idemrun.checks import verdicts

    verdict = verdicts.ask(action.check, environment(action, store, attempt), action.find_id)
    secret = action.keep_output == 0 and action.find_id is None
    return verdict._replace(remote_id=None) if secret else verdict


def life(store: Store, record: Record | None, notify: Notify | None) -> Life:
    if record is None or record.settled:
        return Life.DEAD
    # An ancestor's attempt needs no watching: it is alive, or we would not be here.
    found = store.lives([record], None if is_nested(store, record.name) else notify)[0]
    if found is Life.MOVED:
        raise Conflict
    return found


def look(action: Action, store: Store, record: Record | None, found: Life) -> Finding:
    """Ask the check once, if the table wants its answer. Changes nothing and never waits."""
    row = standing(record, found, action)
    upcoming = record.attempt + 1 if record else 1
    verdict = ask(action, store, upcoming) if asks(row) else Verdict(Answer.NO_CHECK)
    return Finding(record, row, verdict)


def inquire(
    action: Action, store: Store, hold: Hold, record: Record | None, notify: Notify
) -> Finding:
    """What to do about `record`, whose key is held. An "absent" has outlasted --settle."""
    found = life(store, record, notify)
    if record is None or record.settled or found is Life.ALIVE:
        return look(action, store, record, found)
    record = _note_end(hold, record, found)
    # Taken before asking: a slow check may have read the world before the time was up.
    unsettled = _settle_left(action, store, record)
    settled_at = time.monotonic() + unsettled
    finding = look(action, store, record, found)
    if finding.step is Step.RUN_SETTLED and unsettled:
        if (left := settled_at - time.monotonic()) > 0:
            notify(f'the check says "absent"; waiting {span(left)} for a late effect (--settle)')
            inbox.sleep(left)
        finding = look(action, store, record, found)
    return finding


def _note_end(hold: Hold, record: Record, found: Life) -> Record:
    """Write down when the attempt was found over, so that later runs need not wait again."""
    if record.ended_at is None:
        stamp = host.stamp()
        record = record._replace(ended_at=timestamp(stamp.time, "milliseconds"))
        if record.state == ATTEMPTING:
            record = record.logged(f"found {found.value}", stamp)
        with suppress(WriteFailed):
            hold.write(record)
    return record


def _settle_left(action: Action, store: Store, record: Record) -> float:
    settle = next(value for value in (action.settle, record.settle, SETTLE) if value is not None)
    ended = moment(record.ended_at)
    if store.shared or ended is None:  # another host's clock says nothing about ours
        return settle
    return min(max(ended + settle - time.time(), 0), settle)
