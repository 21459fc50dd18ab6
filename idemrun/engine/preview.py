"""What `once` would do, found without taking the key, waiting or writing."""

from typing import NamedTuple

from idemrun.command import child
from idemrun.core.action import Action
from idemrun.core.decision import Life, Step
from idemrun.core.errors import Conflict, Refused
from idemrun.core.outcome import Outcome, Status, skip
from idemrun.core.record import DONE, found_done
from idemrun.engine import inquiry
from idemrun.ledger.recall import recall, refuse_if_vanished
from idemrun.ledger.store import Store
from idemrun.system import host


class Preview(NamedTuple):
    outcome: Outcome
    finding: inquiry.Finding | None  # None if it would be refused
    executable: str | None


def preview(action: Action, store: Store) -> Preview:
    located = child.locate(action)
    executable = located if isinstance(located, str) else None
    try:
        finding, rescued = _find(action, store)
    except Refused as error:
        return Preview(Outcome(Status.REFUSED, action.key, error=error), None, executable)
    record = finding.record
    if record and finding.step is Step.SKIP:
        outcome = skip(action, record, rescued)
    elif finding.step is Step.ADOPT:
        record = found_done(record, action, finding.verdict.remote_id, "", host.stamp())
        outcome = Outcome(Status.ALREADY_EXISTED, action.key, record)
    elif stop := finding.stop(action):
        outcome = stop
    elif isinstance(located, str):
        outcome = Outcome(Status.WOULD_RUN, action.key)
    else:
        outcome = Outcome(Status.FAILED, action.key, ending=located)
    return Preview(outcome, finding, executable)


def _find(action: Action, store: Store) -> tuple[inquiry.Finding, bool]:
    while True:
        record, rescued = recall(store, action.key, tidy=False)
        if record is None or record.state != DONE:
            refuse_if_vanished(store)
            store.foresee_refusal()
        try:
            life = Life.DEAD if rescued else inquiry.life(store, record, None)
        except Conflict:
            continue
        return inquiry.look(action, store, record, life), rescued
