"""Hold, read, decide, intend. Every kind of effect comes through `begin`.

begun = begin(action, ledger, check, caller)
if isinstance(begun, Attempt):
    with begun:
        outcome = begun.finish(make_the_effect())
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from idemrun.core.action import Action
from idemrun.core.decision import Check
from idemrun.core.errors import Busy, Conflict, Refused
from idemrun.core.notices import Untracked, WaitingForKey
from idemrun.core.outcome import Outcome, Status
from idemrun.engine.attempt import Attempt
from idemrun.engine.inquiry import inquire
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system.caller import Caller

T = TypeVar("T")


def begin(action: Action, ledger: Ledger, check: Check | None, caller: Caller) -> Outcome | Attempt:
    """An attempt whose intent is durable, or why there is to be none. No trouble is raised."""

    def intend(held: Held, decided: Outcome, holding: ExitStack) -> Attempt:
        if not held.tracks:
            caller.tell(Untracked())
        with caller.intending():
            return Attempt(action, held, decided, holding)

    deadline = time.monotonic() + action.wait
    try:
        begun = decide(action, ledger, check, caller, intend)
        # From inside the key's own attempt, we would be waiting for ourselves.
        if _is_busy(begun) and action.wait and not caller.is_inside(ledger.mark(action.key)):
            caller.tell(WaitingForKey(action.wait))
            while _is_busy(begun) and (left := deadline - time.monotonic()) > 0:
                caller.sleep(min(left, 1.0 if ledger.store.shared else 0.05))
                begun = decide(action, ledger, check, caller, intend)
    except Refused as error:
        return Outcome(Status.REFUSED, action.key, error=error)
    return begun


def _is_busy(begun: Outcome | Attempt) -> bool:
    return isinstance(begun, Outcome) and begun.status is Status.BUSY


def skip(action: Action, ledger: Ledger) -> Outcome | None:
    """The outcome if the key is done, found without holding it."""
    known = ledger.read_cached(action.key)
    if not known.done:
        if action.need_ledger and known.record is None:
            ledger.refuse_if_new()
        return None
    outcome = inquire(action, ledger, known, None)
    return outcome._replace(rescued=known.rescued and not ledger.complete(action.key))


def decide(
    action: Action,
    ledger: Ledger,
    check: Check | None,
    caller: Caller,
    proceed: Callable[[Held, Outcome, ExitStack], T],
) -> Outcome | T:
    """Take `action` through the table. Where that says to run, `proceed`, with the key held."""
    while True:
        if done := skip(action, ledger):
            return done
        try:
            with ExitStack() as holding:
                held = holding.enter_context(ledger.hold(action.key))
                # Read again: it may have changed before we had the key.
                outcome = inquire(action, ledger, held.read(), check, (held, caller))
                if outcome.status is Status.WOULD_RUN:
                    return proceed(held, outcome, holding)
                if outcome.record and outcome.status is Status.ALREADY_EXISTED:
                    held.write(outcome.record)
                if not outcome.rescued:
                    return outcome
        except Conflict:  # someone else got further; what they wrote decides
            continue
        except Busy:
            if not (known := ledger.read(action.key)).done:
                return Outcome(Status.BUSY, action.key, known.record)


def dry_run(action: Action, ledger: Ledger, check: Check | None) -> Outcome:
    """What `begin` would come to, found without taking the key, waiting or writing."""
    while True:
        try:
            if not (known := ledger.read(action.key)).done:
                if action.need_ledger and known.record is None:
                    ledger.refuse_if_new()
                ledger.refuse_if_vanished()
                ledger.store.refuse_if_unwritable()
            return inquire(action, ledger, known, check)
        except Conflict:
            continue
        except Refused as error:
            return Outcome(Status.REFUSED, action.key, error=error)
