"""The one way to start an effect: hold the key, read its record, decide, and write the intent.

A command, a batch item, a guarded call, a Python function and an MCP call all do this:

    begun = begin(action, ledger, check, caller, gate)
    if isinstance(begun, Attempt):
        with begun:
            outcome = begun.finish(make_the_effect())
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from idemrun.core.action import Action
from idemrun.core.decision import Answer, Check, Life, Standing
from idemrun.core.errors import Busy, Conflict, Refused
from idemrun.core.light_typing import TypeVar
from idemrun.core.notices import UnsureLocks, Untracked, WaitingForKey
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import found_absent
from idemrun.engine import evidence, inquiry, recheck
from idemrun.engine.attempt import Attempt
from idemrun.engine.gate import OPEN, Gate, Obstacle
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host
from idemrun.system.caller import Caller

T = TypeVar("T")


def begin(
    action: Action, ledger: Ledger, check: Check | None, caller: Caller, gate: Gate = OPEN
) -> Outcome | Attempt:
    """Give an attempt whose intent is durable, or an outcome that says why there is none.

    An outcome with another key than the action's is about the action that the gate found in the
    way. It is SKIPPED, OTHER_SUCCEEDED, IN_DOUBT or BUSY. A refusal is returned as an outcome too,
    never raised.
    """
    action = gate.marked(action)
    try:
        return waiting_while_busy(
            action, ledger, caller, lambda: _begin_now(action, ledger, check, caller, gate)
        )
    except Refused as error:
        return Outcome(Status.REFUSED, action.key, error=error)


def waiting_while_busy(
    action: Action, ledger: Ledger, caller: Caller, decide_now: Callable[[], T]
) -> T:
    """Decide again while the outcome is BUSY, for as long as the action is willing to wait."""
    deadline, is_waiting = time.monotonic() + action.wait, False
    while True:
        decided = decide_now()
        if not isinstance(decided, Outcome) or decided.status is not Status.BUSY:
            return decided
        # From inside the busy key's own attempt, we would be waiting for ourselves.
        if time.monotonic() >= deadline or caller.is_inside(ledger.mark(decided.key)):
            return decided
        if not is_waiting:
            caller.tell(WaitingForKey(action.wait))
            is_waiting = True
        _wait_for(decided.key, ledger, caller, deadline)


def _wait_for(key: str, ledger: Ledger, caller: Caller, deadline: float) -> None:
    """Return when it is worth deciding again, so that a long wait asks the check seldom."""
    import random

    longest = 1.0 if ledger.store.shared else 0.1
    while (left := deadline - time.monotonic()) > 0:
        # Two calls may be waiting for each other, and must not look again at the same moment.
        caller.sleep(min(left, random.uniform(longest / 2, longest)))
        # On a shared ledger, only the watch that a decision keeps can tell that an attempt is over.
        if ledger.store.shared or ledger.lives([ledger.read(key)], None) != [Life.ALIVE]:
            return


def _begin_now(
    action: Action, ledger: Ledger, check: Check | None, caller: Caller, gate: Gate
) -> Outcome | Attempt:
    def intend(held: Held, decided: Outcome, holding: ExitStack) -> Attempt | Obstacle:
        if obstacle := gate.admit():
            # Two calls in doubt would otherwise stop each other for good, though both are absent.
            if decided.verdict.answer is Answer.ABSENT:
                _clear(action, ledger, held, decided)
            return obstacle
        if decided.verdict.refusal:
            raise decided.verdict.refusal
        if not held.tracks:
            caller.tell(Untracked())
        if (file_system := ledger.store.unsure_file_system) and not ledger.has_warned_of_locks:
            ledger.has_warned_of_locks = True  # a batch need not say it for every item
            caller.tell(UnsureLocks(file_system))
        with caller.intending():
            data = gate.recheck.data if gate.recheck else None
            return Attempt(action, ledger, held, decided, holding, data)

    if check and gate.recheck:
        check = gate.recheck.before(check, ledger)
    while True:
        begun: Outcome | Attempt | Obstacle | None = gate.obstacle_before_check()
        if begun is None:
            begun = decide(action, ledger, check, caller, intend)
        if isinstance(begun, Outcome) and begun.status is Status.CANNOT_TELL:
            begun = gate.obstacle_in_sight() or begun  # or we would say that nothing is in doubt
        if isinstance(begun, Outcome) and begun.status is Status.ALREADY_EXISTED and gate.recheck:
            # The effect that was found may be an earlier call's, whose doubt would otherwise stay.
            with suppress(Refused):
                obstacle = gate.obstacle_in_sight()
                other = obstacle and _ask_about(obstacle, action, ledger, caller, gate)
                # Unless an id shows that both are one effect, the caller must hear of that call's
                # success, or may reword it.
                is_same = other and other.remote_id and other.remote_id == begun.remote_id
                if other and not is_same and other.status is Status.OTHER_SUCCEEDED:
                    return other
        if not isinstance(begun, Obstacle):
            return begun
        asked = _ask_about(begun, action, ledger, caller, gate)
        outcome = asked or _outcome_of(begun, ledger, caller)
        if outcome and outcome.status is not Status.WOULD_RUN:
            return outcome


def _ask_about(
    obstacle: Obstacle, present: Action, ledger: Ledger, caller: Caller, gate: Gate
) -> Outcome | None:
    """Take an earlier call that is not settled through the table. None: it cannot be asked about.

    WOULD_RUN says that the earlier call had no effect, and that its key is now cleared.
    """
    key, known = obstacle
    if not (gate.recheck and known and not known.done):
        return None
    if gate.recheck.check_for(known.record, ledger) is None:
        return None
    found = settle_earlier_call(key, present, ledger, gate.recheck, caller)
    if not found.done:
        return found
    return found._replace(status=Status.SKIPPED if gate.is_once else Status.OTHER_SUCCEEDED)


def settle_earlier_call(
    key: str, present: Action, ledger: Ledger, checks: recheck.Recheck, caller: Caller
) -> Outcome:
    """As `settle`, for the call with this `key`, whose check is made from the data that it kept."""
    return settle(recheck.earlier_action(key, present), ledger, checks.as_check(ledger), caller)


def settle(action: Action, ledger: Ledger, check: Check | None, caller: Caller) -> Outcome:
    """Record what the check says, as far as the table allows, and start nothing."""
    return decide(
        action, ledger, check, caller, lambda held, found, _: _clear(action, ledger, held, found)
    )


def _clear(action: Action, ledger: Ledger, held: Held, decided: Outcome) -> Outcome:
    cleared = record_absence(action, held, decided)
    if cleared.record:
        evidence.discard_check_data(ledger, cleared.record)
    return cleared


def _outcome_of(obstacle: Obstacle, ledger: Ledger, caller: Caller | None) -> Outcome | None:
    """Say what the action in the way has come to. None: its record has changed, so look again."""
    key, known = obstacle
    if known is None:
        return Outcome(Status.BUSY, key)
    if known.done:
        return Outcome(Status.SKIPPED, key, known.record, rescued=known.rescued)
    try:
        if inquiry.life(ledger, key, known, caller) is Life.ALIVE:
            return Outcome(Status.BUSY, key, known.record)
    except Conflict:
        return None
    if ledger.read(key).record != known.record:
        return None
    return Outcome(Status.IN_DOUBT, key, known.record, rivals=known.rivals)


def record_absence(action: Action, held: Held, decided: Outcome) -> Outcome:
    """Clear a key that the table would let run, for a caller that is not going to run it now."""
    if decided.row is Standing.FRESH:
        return decided
    record = found_absent(decided.record, action, "found absent by check", host.stamp())
    held.write(record)
    return decided._replace(record=record)


def skip(action: Action, ledger: Ledger, check: Check | None = None) -> Outcome | None:
    """The outcome if the key is recorded as done and needs no write, found without holding the key.

    It is a stop if the action distrusts that record and the `check` does not confirm it.
    """
    known = ledger.read_cached(action.key)
    if not known.done:
        if action.need_ledger and known.record is None:
            ledger.refuse_if_new()
        return None
    outcome = inquiry.inquire(action, ledger, known, check)
    if outcome.accepted:
        return None
    is_in_ledger = not known.rescued or ledger.complete(action.key)
    if is_in_ledger and known.record:  # it may have been settled on another host, or by a copy
        evidence.discard(ledger, known.record)
    return outcome._replace(rescued=not is_in_ledger)


def decide(
    action: Action,
    ledger: Ledger,
    check: Check | None,
    caller: Caller,
    proceed: Callable[[Held, Outcome, ExitStack], T],
) -> Outcome | T:
    """Take `action` through the decision table. If it may run, call `proceed` with the key held."""
    while True:
        if done := skip(action, ledger, check):
            return done
        try:
            with ExitStack() as holding:
                held = holding.enter_context(ledger.hold(action.key))
                # Read again: the record may have changed before we had the key.
                outcome = inquiry.inquire(action, ledger, held.read(), check, (held, caller))
                if outcome.status is Status.WOULD_RUN:
                    return proceed(held, outcome, holding)
                is_news = outcome.accepted or outcome.status is Status.ALREADY_EXISTED
                if outcome.accepted and outcome.verdict.accept:
                    outcome.verdict.accept()
                if outcome.record and is_news:
                    held.write(outcome.record)
                    evidence.discard(ledger, outcome.record)
                    return outcome._replace(rescued=False)
                if not outcome.rescued:
                    return outcome
        except Conflict:  # someone else got further; what they wrote decides
            continue
        except Busy:
            known = ledger.read(action.key)
            if not known.done or inquiry.inquire(action, ledger, known, None).accepted:
                return Outcome(Status.BUSY, action.key, known.record)


def dry_run(action: Action, ledger: Ledger, check: Check | None, gate: Gate = OPEN) -> Outcome:
    """What `begin` would come to, found without taking the key, waiting or writing."""
    while True:
        try:
            if not (known := ledger.read(action.key)).done:
                if action.need_ledger and known.record is None:
                    ledger.refuse_if_new()
                ledger.refuse_if_vanished()
                ledger.store.refuse_if_unwritable()
            outcome = inquiry.inquire(action, ledger, known, check)
            if outcome.status is not Status.WOULD_RUN or not (obstacle := gate.obstacle_in_sight()):
                return outcome
            if stopped := _outcome_of(obstacle, ledger, None):
                return stopped
        except Conflict:
            continue
        except Refused as error:
            return Outcome(Status.REFUSED, action.key, error=error)
