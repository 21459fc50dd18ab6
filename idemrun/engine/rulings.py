"""Settling a key on the word of an operator or of a check. No effect is ever made from here."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple, TypeVar

from idemrun.core import ids
from idemrun.core.action import Action
from idemrun.core.decision import Check, Life
from idemrun.core.errors import (
    AlreadyDone,
    Busy,
    Conflict,
    NoRecord,
    OtherId,
    Overtaken,
    Refused,
    Unreadable,
)
from idemrun.core.known import Known
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import ACCEPTED, CLEARED, DONE, RETURNED, Record, found_absent, found_done
from idemrun.engine import evidence, gateway, inquiry, own_doubt
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host
from idemrun.system.caller import Caller

T = TypeVar("T")


class Resolution(NamedTuple):
    record: Record | None
    changed: bool = False
    set_aside: str | None = None  # where the bytes of a damaged record went
    undone: Record | None = None  # a success that was overruled
    unasked: bool = False  # there was a check, but the key was done already


class Ruling(NamedTuple):
    """What an operator says."""

    done: bool
    remote_id: str | None = None
    force: bool = False
    about: Record | None = None  # the record that they were shown, if any
    accepts: bool = False  # what the target holds counts, whatever a rule's check says of it


def declare(action: Action, ledger: Ledger, ruling: Ruling, caller: Caller) -> Resolution | Outcome:
    """Record what an operator says. An Outcome comes back only if the key is busy."""
    if not ruling.done:
        own_doubt.refuse_to_clear(action.key, ledger)
    found = _declare_once_held(action, ledger, ruling, caller)
    if isinstance(found, Resolution) and found.record and found.record.state == DONE:
        evidence.discard(ledger, found.record)
    return found


def _declare_once_held(
    action: Action, ledger: Ledger, ruling: Ruling, caller: Caller
) -> Resolution | Outcome:
    given = ruling.remote_id if (ruling.remote_id or "").strip() else None
    if given and ids.usable(given) is None:
        raise Refused(f"an id must be UTF-8 text of at most {ids.MAX_ID} characters")
    ruling = ruling._replace(remote_id=given)
    ledger.refuse_if_vanished()
    try:  # a look first, so that a typo makes no ledger and a repeat takes no key
        known = ledger.read(action.key, tidy=True)
        if _ruled(action, ledger, ruling, known, ()) is None:
            return Resolution(known.record)
        # The ruling is on this attempt, never on one that starts before we have the key.
        ruling = ruling._replace(about=ruling.about or known.record)
    except Unreadable:
        if not ruling.force:
            raise
    return with_key_held(
        action.key,
        ledger,
        lambda held: _declare(action, ledger, held, ruling, caller),
        ruling.force,
    )


def with_key_held(
    key: str, ledger: Ledger, work: Callable[[Held], T], force: bool = False
) -> T | Outcome:
    """Hold the key and call `work`, again if the record changes meanwhile. The Outcome is BUSY."""
    while True:
        try:
            with ledger.hold(key, force) as held:
                return work(held)
        except Conflict:
            continue
        except Busy:
            return Outcome(Status.BUSY, key, ledger.read(key).record)


def _declare(
    action: Action, ledger: Ledger, held: Held, ruling: Ruling, caller: Caller
) -> Resolution:
    try:
        known = held.read()
    except Unreadable:
        if not ruling.force:
            raise
        aside = held.set_aside()
        held.write(record := _settled(action, ruling, None, ()))
        return Resolution(record, True, aside)
    if _ruled(action, ledger, ruling, known, ()) is None:
        return Resolution(known.record)
    life = inquiry.life(ledger, action.key, known, None if ruling.force else caller)
    if life is Life.ALIVE and not ruling.force:
        raise Busy
    ruled = _ruled(action, ledger, ruling, known, attempts_over(known, life))
    assert ruled
    held.write(ruled)
    successes = (known.record,) if known.done else known.rivals
    return Resolution(ruled, True, undone=None if ruling.done else next(iter(successes), None))


def attempts_over(known: Known, life: Life) -> tuple[str, ...]:
    """The attempts that can have no more to say, so that the ruling is the last word on them."""
    over = [copy.record for copy in known.copies]
    if (stored := known.stored) and (stored.ending or (not stored.settled and life is Life.DEAD)):
        over.append(stored)
    return tuple(dict.fromkeys(record.attempt_id for record in over if record.attempt_id))


def _ruled(
    action: Action, ledger: Ledger, ruling: Ruling, known: Known, over: tuple[str, ...]
) -> Record | None:
    """The record that the ruling calls for, or None if nothing needs to change."""
    record = known.record
    if ruling.about and record and ruling.about.attempt_id != record.attempt_id:
        raise Overtaken
    if ruling.accepts:
        return _accepted(action, ruling, record, over)
    if record is None:
        if not ruling.force:
            raise NoRecord(ledger.store.place)
        return _settled(action, ruling, None, over) if ruling.done else None
    if record.state == DONE and ruling.done:
        return _done_again(action, ruling, record, known.rescued, over)
    if record.state == DONE and not ruling.force:
        raise AlreadyDone
    if record.state == CLEARED and not ruling.done:
        return _noted(action, record, "resolved as not done")
    if ruling.done and known.rivals and not ruling.remote_id:
        ruling = ruling._replace(remote_id=known.rivals[0].remote_id)
    return _settled(action, ruling, record, over)


def _accepted(
    action: Action, ruling: Ruling, record: Record | None, over: tuple[str, ...]
) -> Record | None:
    if record and record.state == DONE and ACCEPTED in record.details:
        return None
    stamp = host.stamp()
    done = found_done(record, action, ruling.remote_id, "accepted as published", stamp, over)
    return done.detailed({ACCEPTED: stamp.user})


def _done_again(
    action: Action, ruling: Ruling, record: Record, rescued: bool, over: tuple[str, ...]
) -> Record | None:
    new_id = ruling.remote_id if ruling.remote_id != record.remote_id else None
    if new_id and record.remote_id and not ruling.force:
        raise OtherId(record.remote_id)
    if new_id and (record.remote_id or (RETURNED in record.details and record.output is None)):
        return _settled(action, ruling, record, over)  # without the output, which holds the old id
    if not rescued and not new_id:
        return _noted(action, record, "resolved as done")
    record = record._replace(remote_id=new_id or record.remote_id)
    return record.logged("resolved as done", host.stamp(), note=action.note, id=new_id)


def _noted(action: Action, record: Record, what: str) -> Record | None:
    """The ruling changes nothing, but its note is not to be lost."""
    if not action.note or (record.history and record.history[-1].get("note") == action.note):
        return None
    return record.logged(what, host.stamp(), note=action.note)


def _settled(
    action: Action, ruling: Ruling, record: Record | None, over: tuple[str, ...]
) -> Record:
    if ruling.done:
        return found_done(record, action, ruling.remote_id, "resolved as done", host.stamp(), over)
    return found_absent(record, action, "resolved as not done", host.stamp(), over)


def by_check(
    action: Action, ledger: Ledger, check: Check, force: bool, caller: Caller
) -> Resolution | Outcome:
    """Record what an operator's check says.

    An Outcome comes back only if the key is busy, or if the check settled nothing.
    """

    def clear(held: Held, decided: Outcome, _: ExitStack) -> Resolution:
        record = gateway.record_absence(action, held, decided).record
        return Resolution(record, changed=record is not decided.record)

    own_doubt.refuse_to_clear(action.key, ledger)
    ledger.refuse_if_vanished()
    before = ledger.read(action.key)
    if before.record is None and not force:
        raise NoRecord(ledger.store.place)
    found = gateway.decide(action, ledger, check, caller, clear)
    if isinstance(found, Resolution) or not found.done:
        return found
    unasked = found.status is Status.SKIPPED
    return Resolution(found.record, not unasked or before.rescued, unasked=unasked)
