"""`--serial` and `--once`: what one task's calls under one rule mean for each other.

A call puts itself on the roster after it has read its own record, and before its intent. So whoever
reads the roster later finds its intent, or finds it on the way to one: it then holds its key on
this host, and on another host a write to its record makes the intent lose and sends it round again.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Check, Life
from idemrun.core.errors import Busy, Conflict, Refused, WriteFailed
from idemrun.core.known import Known
from idemrun.core.notices import WaitingForKey
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import Record, found_absent
from idemrun.engine import gateway, inquiry
from idemrun.engine.attempt import NOT_STARTED, Attempt
from idemrun.engine.roster import RULE, Listing, Roster
from idemrun.ledger.ledger import Held, Ledger
from idemrun.ledger.store import Hold
from idemrun.system import host
from idemrun.system.caller import Caller

T = TypeVar("T")

_ROSTER_PATIENCE = 30.0  # its holder makes a few reads and one write


class Order(Enum):
    FREE = auto()  # each call stands alone
    SERIAL = auto()
    ONCE = auto()


class Series(NamedTuple):
    """The calls whose keys are `keys.derived(task, rule, ...)`."""

    task: str
    rule: str
    order: Order = Order.FREE
    excused: Callable[[Record], bool] = lambda _: False  # under SERIAL, its doubt stops no other


def begin(
    series: Series, action: Action, ledger: Ledger, check: Check | None, caller: Caller
) -> Outcome | Attempt:
    """As `engine.once.begin`, and as `in_turn` for the outcome."""
    return in_turn(
        series, action, ledger, caller, lambda gated: gateway.begin(action, gated, check, caller)
    )


def in_turn(
    series: Series,
    action: Action,
    ledger: Ledger,
    caller: Caller,
    perform: Callable[[Ledger], T],
    former: str | None = None,
) -> T | Outcome:
    """`perform` takes the action through the engine, on the ledger that it is given.

    An Outcome with another key than the action's is about the call that stood in the way: it is
    SKIPPED, IN_DOUBT or BUSY. Doubt under the `former` key stops the action in any order.
    """
    turn = _Turn(series, action, ledger, former)
    deadline, told = time.monotonic() + action.wait, False
    try:
        while True:
            try:
                return turn.take(perform)
            except _InTheWay as other:
                outcome = turn.judge(other.key, other.known, caller)
            if outcome is None:
                continue
            if outcome.status is not Status.BUSY or (left := deadline - time.monotonic()) <= 0:
                return outcome
            if not told:
                caller.tell(WaitingForKey(action.wait))
                told = True
            pause = 1.0 if ledger.store.shared else 0.1
            caller.sleep(min(left, random.uniform(pause / 2, pause)))  # two may wait for each other
            while time.monotonic() < deadline and turn.is_alive(outcome.key):
                caller.sleep(pause)  # here, so that the check is not asked each time
                if ledger.store.shared:  # where only a watch can tell
                    break
    except Refused as error:
        return Outcome(Status.REFUSED, action.key, error=error)


class _InTheWay(Exception):
    """With no `known`, that call has its key and has not written yet."""

    def __init__(self, key: str, known: Known | None = None) -> None:
        self.key, self.known = key, known


class _Turn:
    def __init__(self, series: Series, action: Action, ledger: Ledger, former: str | None) -> None:
        self._order, self._action, self._ledger, self._former = series.order, action, ledger, former
        self._excused, self._rule = series.excused, series.rule
        self._roster = Roster(ledger, series.task, series.rule)

    def take(self, perform: Callable[[Ledger], T]) -> T:
        if self._order is Order.ONCE and _is_fresh(self._ledger.read(self._action.key)):
            self._stop_at_done(self._others(self._roster.read(), thorough=False))
        found = perform(_Gated(self._ledger, self._rule, self._admit))
        if isinstance(found, Outcome) and found.status is Status.CANNOT_TELL:
            self._stop_at_former()  # or it would say that nothing is in doubt
            if self._order is not Order.FREE:
                self._stop_at(self._others(self._roster.read()))
        return found

    def judge(self, key: str, known: Known | None, caller: Caller) -> Outcome | None:
        """What that call means for ours. None: look again."""
        if known is None:
            return Outcome(Status.BUSY, key)
        if known.done:
            return Outcome(Status.SKIPPED, key, known.record, rescued=known.rescued)
        try:
            life = inquiry.life(self._ledger, key, known, caller)
        except Conflict:
            return None
        if life is not Life.ALIVE:
            if self._ledger.read(key).record != known.record:
                return None
            return Outcome(Status.IN_DOUBT, key, known.record, rivals=known.rivals)
        return Outcome(Status.BUSY, key, known.record)

    def is_alive(self, key: str) -> bool:
        return self._ledger.lives([self._ledger.read(key)], None) == [Life.ALIVE]

    def _admit(self) -> None:
        """Our key is held and read, and the intent comes next."""
        self._stop_at_former()
        if self._order is Order.FREE and not self._roster.read().current:
            return
        deadline = time.monotonic() + _ROSTER_PATIENCE
        while True:
            try:
                with self._ledger.hold(self._roster.key) as held:
                    return self._roster.write(held, self._joined(self._roster.read(held)))
            except (Busy, Conflict):
                if time.monotonic() > deadline:
                    raise Busy from None
                time.sleep(random.uniform(0.002, 0.02))

    def _joined(self, listing: Listing) -> Listing:
        if self._order is Order.FREE:  # so that a later --serial looks for this call
            return Listing(listing.calls)
        others = self._others(listing)
        self._stop_at(others)
        for key in listing.calls:
            if key in others and not others[key].done:
                self._fence(key, others[key])
        return Listing((self._action.key,), True, self._order is Order.ONCE)

    def _others(self, listing: Listing, thorough: bool = True) -> dict[str, Known]:
        """The other calls that may matter, oldest first."""

        def recalled(calls: Iterable[str]) -> dict[str, Known]:
            return {key: self._ledger.read(key) for key in calls if key != self._action.key}

        found, enough = recalled(listing.calls), listing.current
        if self._order is Order.ONCE:  # only a stop is taken on the roster's word
            enough = listing.once and not (thorough and all(map(_is_fresh, found.values())))
        if not enough:
            found |= recalled(set(self._roster.census()) - found.keys())
        return dict(sorted(found.items(), key=lambda each: (_began(each[1].record), each[0])))

    def _stop_at(self, others: dict[str, Known]) -> None:
        is_once = self._order is Order.ONCE
        if is_once:
            self._stop_at_done(others)
        for key, known in others.items():
            record = known.record
            if record and not record.settled and (is_once or not self._excused(record)):
                raise _InTheWay(key, known)

    def _stop_at_done(self, others: dict[str, Known]) -> None:
        done = {key: known for key, known in others.items() if known.done}
        for key, known in done.items():
            if known.record and self._roster.is_sure_of(known.record):
                raise _InTheWay(key, known)
        if done:
            raise Refused(
                f"{self._rule} is allowed once, and {min(done)} is done, but its record does not "
                "say whether it belongs to this task or to one whose keys begin alike",
                "Ask the operator. If it is this task's, the action has happened. "
                "If not, this task needs another name.",
            )

    def _fence(self, key: str, seen: Known) -> None:
        """See to it that the call makes no intent on the strength of its place on the roster."""
        try:
            with self._ledger.hold(key) as held:
                if (stored := held.read().stored) != seen.stored:
                    raise Conflict
                if self._ledger.store.shared:
                    blank = found_absent(None, Action(key), NOT_STARTED.how, host.stamp())
                    held.write(stored or blank)
        except Busy:
            raise _InTheWay(key) from None

    def _stop_at_former(self) -> None:
        if self._former and self._former != self._action.key:
            known = self._ledger.read(self._former)
            if known.record and not known.record.settled:
                raise _InTheWay(self._former, known)


def _is_fresh(known: Known) -> bool:
    return known.record is None or (known.record.settled and not known.done)


def _began(record: Record | None) -> str:
    return (record and (record.ended_at or record.started_at or record.created_at)) or ""


class _Gated(Ledger):
    """The same ledger, on which `admit` comes before every intent, and records name `rule`."""

    def __init__(self, ledger: Ledger, rule: str, admit: Callable[[], None]) -> None:
        super().__init__(ledger.store, ledger.home)
        self._rule, self._admit = rule, admit

    @contextmanager
    def hold(self, key: str, force: bool = False) -> Iterator[Held]:
        self.refuse_if_vanished()
        with self.store.hold(keys.slug(key), force) as hold:
            yield _GatedHeld(self, key, hold, self._rule, self._admit)


class _GatedHeld(Held):
    def __init__(
        self, ledger: Ledger, key: str, hold: Hold, rule: str, admit: Callable[[], None]
    ) -> None:
        super().__init__(ledger, key, hold)
        self._mark, self._admit = {RULE: rule}, admit
        self._last: Record | None = None

    def begin(self, intent: Record, lease: float) -> int | None:
        try:
            self._admit()
        except _InTheWay:
            self._keep_verdict(intent.name)
            raise
        return super().begin(intent.detailed(self._mark), lease)

    def finish(self, result: Record) -> tuple[Record, WriteFailed | None, bool]:
        return super().finish(result.detailed(self._mark))

    def _keep_verdict(self, key: str) -> None:
        """Two calls in doubt would stop each other for good, though each was found absent."""
        if (record := self._last) and not record.settled:
            self.write(found_absent(record, Action(key), "found absent by check", host.stamp()))

    def read(self) -> Known:
        known = super().read()
        self._last = known.record
        return known

    def write(self, record: Record) -> None:
        super().write(record := record.detailed(self._mark))
        self._last = record
