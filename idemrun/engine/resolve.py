"""Settling a key on the word of an operator or of a check. No command is ever run from here."""

from collections.abc import Callable
from typing import NamedTuple

from idemrun.core.action import Action
from idemrun.core.decision import Life, Standing, Step
from idemrun.core.errors import Busy, Conflict, Refused, Unreadable
from idemrun.core.outcome import Notify, Outcome, Status
from idemrun.core.record import CLEARED, DONE, Record, found_absent, found_done
from idemrun.engine import inquiry
from idemrun.ledger import rescue
from idemrun.ledger.recall import holding, recall, refuse_if_vanished
from idemrun.ledger.store import Hold, Store
from idemrun.system import host


class Resolution(NamedTuple):
    record: Record | None
    changed: bool = False
    set_aside: str | None = None  # where the bytes of a damaged record went
    undone: Record | None = None  # a `done` that was overruled


class Ruling(NamedTuple):
    """What an operator says."""

    done: bool
    remote_id: str | None = None
    force: bool = False
    about: Record | None = None  # the record that they were shown, if any


def declare(store: Store, action: Action, ruling: Ruling, notify: Notify) -> Resolution | Outcome:
    """An Outcome means that the key is busy."""
    refuse_if_vanished(store)
    try:  # a look first, so that a typo makes no ledger and a repeat takes no key
        record, rescued = recall(store, action.key)
        if _ruled(store, action, ruling, record, rescued) is None:
            return Resolution(record)
        # The ruling is on this attempt, never on one that starts before we have the key.
        ruling = ruling._replace(about=ruling.about or record)
    except Unreadable:
        if not ruling.force:
            raise
    return _retrying(store, action, lambda: _declare(store, action, ruling, notify))


def by_check(store: Store, action: Action, force: bool, notify: Notify) -> Resolution | Outcome:
    """An Outcome means that the key is busy, or that the check settled nothing."""
    return _retrying(store, action, lambda: _by_check(store, action, force, notify))


def _retrying(
    store: Store, action: Action, turn: Callable[[], Resolution | Outcome]
) -> Resolution | Outcome:
    while True:
        try:
            return turn()
        except Conflict:
            continue
        except Busy:
            return Outcome(Status.BUSY, action.key, recall(store, action.key)[0])


def _declare(store: Store, action: Action, ruling: Ruling, notify: Notify) -> Resolution:
    with holding(store, action.key, ruling.force) as hold:
        try:
            record, rescued = recall(store, action.key, hold)
        except Unreadable:
            if not ruling.force:
                raise
            aside = hold.set_aside()
            return _write(store, hold, _settled(action, ruling, None))._replace(set_aside=aside)
        if (ruled := _ruled(store, action, ruling, record, rescued)) is None:
            return Resolution(record)
        if not ruling.force and inquiry.life(store, record, notify) is Life.ALIVE:
            raise Busy
        undone = record if record and record.state == DONE and not ruling.done else None
        return _write(store, hold, ruled)._replace(undone=undone)


def _ruled(
    store: Store, action: Action, ruling: Ruling, record: Record | None, rescued: bool
) -> Record | None:
    """The record that the ruling calls for, or None if nothing needs to change."""
    if ruling.about and record and ruling.about.attempt_id != record.attempt_id:
        raise Refused("another attempt has been made meanwhile; look at the key again")
    if record is None:
        if not ruling.force:
            raise _no_record(store, "to record work that was done by hand" if ruling.done else "")
        return _settled(action, ruling, None) if ruling.done else None
    if record.state == DONE and ruling.done:
        return _done_again(action, ruling, record, rescued)
    if record.state == DONE and not ruling.force:
        raise Refused("it is recorded as done; add --force to let its command run a second time")
    if record.state == CLEARED and not ruling.done:
        return None
    return _settled(action, ruling, record)


def _done_again(action: Action, ruling: Ruling, record: Record, rescued: bool) -> Record | None:
    if ruling.remote_id and record.remote_id not in (None, "", ruling.remote_id):
        if not ruling.force:
            raise Refused(f"it is already done with the id {record.remote_id}; --force replaces it")
        return _settled(action, ruling, record)  # without the output, which holds the old id
    if rescued or (ruling.remote_id and not record.remote_id):
        record = record._replace(remote_id=ruling.remote_id or record.remote_id)
        return record.logged("resolved as done", host.stamp(), note=action.note)
    return None


def _settled(action: Action, ruling: Ruling, record: Record | None) -> Record:
    if ruling.done:
        return found_done(record, action, ruling.remote_id, "resolved as done", host.stamp())
    return found_absent(record, action, "resolved as not done", host.stamp())


def _by_check(store: Store, action: Action, force: bool, notify: Notify) -> Resolution | Outcome:
    refuse_if_vanished(store)
    if recall(store, action.key)[0] is None and not force:
        raise _no_record(store, "to ask the check anyway")
    with holding(store, action.key) as hold:
        record, rescued = recall(store, action.key, hold)
        finding = inquiry.inquire(action, store, hold, record, notify)
        if stop := finding.stop(action):
            return stop
        record, remote_id, stamp = finding.record, finding.verdict.remote_id, host.stamp()
        if finding.step is Step.ADOPT:
            record = found_done(record, action, remote_id, "found by check", stamp)
        elif finding.row not in (Standing.FRESH, Standing.DONE):
            record = found_absent(record, action, "found absent by check", stamp)
        else:
            return Resolution(record, changed=rescued)
        return _write(store, hold, record)


def _no_record(store: Store, purpose: str) -> Refused:
    way_on = f", or add --force {purpose}" if purpose else ""
    return Refused(f"no record of this key in {store.place}; check the key and --ledger{way_on}")


def _write(store: Store, hold: Hold, record: Record) -> Resolution:
    hold.write(record)
    rescue.discard(store, record.slug)
    return Resolution(record, changed=True)
