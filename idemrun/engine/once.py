"""Hold, read, decide, intend, run, record.

A single run, a batch item and a guarded call all come through `once`.
"""

import time

from idemrun.command import recorder, signals
from idemrun.command.signals import inbox
from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Step
from idemrun.core.errors import Busy, Conflict, Interrupted, Refused
from idemrun.core.outcome import Notify, Outcome, Status, skip
from idemrun.core.record import DONE, found_done
from idemrun.core.units import span
from idemrun.engine import inquiry
from idemrun.ledger import rescue
from idemrun.ledger.recall import complete, holding, recall
from idemrun.ledger.store import Store
from idemrun.system import host


def _turn(action: Action, store: Store, notify: Notify) -> Outcome:
    record, rescued = recall(store, action.key)
    if record and record.state == DONE:
        return skip(action, record, rescued=rescued and not complete(store, action.key))
    from idemrun.engine.attempt import Attempt

    recorder.take_over()
    with holding(store, action.key) as hold:
        record, _ = recall(store, action.key, hold)  # it may have changed before we had the key
        finding = inquiry.inquire(action, store, hold, record, notify)
        if finding.step is Step.SKIP:
            raise Conflict
        if outcome := finding.stop(action):
            return outcome
        if finding.step is Step.ADOPT:
            remote_id = finding.verdict.remote_id
            record = found_done(finding.record, action, remote_id, "found by check", host.stamp())
            hold.write(record)
            rescue.discard(store, record.slug)
            return Outcome(Status.ALREADY_EXISTED, action.key, record)
        inbox.defer()
        inbox.stop_if_asked()
        attempt = Attempt(action, store, hold, finding.record)
        attempt.intend()
        outcome = attempt.record(attempt.run())
    return attempt.wind_up(outcome, notify)


def _turn_or_busy(action: Action, store: Store, notify: Notify) -> Outcome:
    while True:
        try:
            return _turn(action, store, notify)
        except Conflict:  # someone else got further; what they wrote decides
            inbox.resume()
        except Busy:
            record = store.read(keys.slug(action.key))
            if record is None or record.state != DONE:
                return Outcome(Status.BUSY, action.key, record)


def once(action: Action, store: Store, notify: Notify) -> Outcome:
    """Take `action` through the decision table. Every trouble comes back as an Outcome."""
    deadline = time.monotonic() + action.wait
    try:
        outcome = _turn_or_busy(action, store, notify)
        if outcome.status is Status.BUSY and action.wait:
            if inquiry.is_nested(store, action.key):  # we would be waiting for ourselves
                return outcome
            notify(f"the key is busy; waiting up to {span(action.wait)}")
            while outcome.status is Status.BUSY and (left := deadline - time.monotonic()) > 0:
                inbox.sleep(min(left, 1.0 if store.shared else 0.05))
                outcome = _turn_or_busy(action, store, notify)
        return outcome
    except Refused as error:
        return Outcome(Status.REFUSED, action.key, error=error)
    except Interrupted as stop:  # only raised before an intent
        return Outcome(Status.FAILED, action.key, ending=signals.forestalled(stop.signal))
    finally:
        inbox.resume()
