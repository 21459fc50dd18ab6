"""The gate of `--serial` and `--once`: what one task's calls under one rule mean for each other.

A call puts itself on the roster after it has read its own record, and before its intent. So whoever
reads the roster later finds its intent, or finds it on the way to one: it then holds its key on
this host, and on another host a write to its record makes the intent lose and sends it round again.
"""

import random
import time
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from idemrun.core.action import Action
from idemrun.core.errors import Busy, Conflict, Refused
from idemrun.core.known import Known
from idemrun.core.record import Record, found_absent
from idemrun.engine.attempt import NOT_STARTED
from idemrun.engine.gate import Gate, Obstacle
from idemrun.engine.recheck import Recheck
from idemrun.engine.roster import RULE, Listing, Roster
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host

_ROSTER_PATIENCE = 30.0  # whoever holds the roster makes only a few reads and one write


class Order(Enum):
    FREE = auto()  # each call stands alone
    SERIAL = auto()  # no call starts while another is at work or in doubt
    ONCE = auto()  # as SERIAL, and after one call is done, every other is skipped


class Series(NamedTuple):
    """The calls whose keys are `keys.derived(task, rule, ...)`."""

    task: str
    rule: str
    order: Order = Order.FREE
    excused: Callable[[Record], bool] = lambda _: False  # under SERIAL, its doubt stops no other


class SeriesGate(Gate):
    """The gate for the call with this `key`.

    `former` is the key that the call had before its rule was corrected. Doubt under that key stops
    the call, whatever the order of the series.
    """

    def __init__(
        self,
        series: Series,
        key: str,
        ledger: Ledger,
        former: str | None = None,
        recheck: Recheck | None = None,
    ) -> None:
        self.recheck = recheck
        self._series, self._key, self._ledger, self._former = series, key, ledger, former
        self.is_once = series.order is Order.ONCE
        self._roster = Roster(ledger, series.task, series.rule)

    @property
    def order(self) -> Order:
        return self._series.order

    def is_former(self, key: str) -> bool:
        return key == self._former

    def marked(self, action: Action) -> Action:
        return action._replace(details={**action.details, RULE: self._series.rule})

    def obstacle_before_check(self) -> Obstacle | None:
        if self.is_once and self._ledger.read(self._key).is_fresh:
            return self._done_among(self._others(self._roster.read(), thorough=False))
        return None

    def obstacle_in_sight(self) -> Obstacle | None:
        if (former := self._former_in_doubt()) or self._series.order is Order.FREE:
            return former
        return self._obstacle_among(self._others(self._roster.read()))

    def admit(self) -> Obstacle | None:
        if former := self._former_in_doubt():
            return former
        if self._series.order is Order.FREE and not self._roster.read().current:
            return None
        deadline = time.monotonic() + _ROSTER_PATIENCE
        while True:
            try:
                with self._ledger.hold(self._roster.key) as held:
                    return self._join_roster(held)
            except (Busy, Conflict):
                if time.monotonic() > deadline:
                    raise Busy from None
                time.sleep(random.uniform(0.002, 0.02))

    def _join_roster(self, held: Held) -> Obstacle | None:
        listing = self._roster.read(held)
        if self._series.order is Order.FREE:
            # Mark the roster as incomplete, so that a later --serial looks for this call.
            self._roster.write(held, Listing(listing.calls))
            return None
        others = self._others(listing)
        if obstacle := self._obstacle_among(others):
            return obstacle
        for key in listing.calls:
            if key in others and not others[key].done and not self._fence(key, others[key]):
                return Obstacle(key)
        self._roster.write(held, Listing((self._key,), True, self.is_once))
        return None

    def _others(self, listing: Listing, thorough: bool = True) -> dict[str, Known]:
        """The other calls that may matter, oldest first."""

        def read(calls: Iterable[str]) -> dict[str, Known]:
            return {key: self._ledger.read(key) for key in calls if key != self._key}

        found, enough = read(listing.calls), listing.current
        if self.is_once:  # the roster's word is enough to stop a call, but not to let one run
            are_all_fresh = all(known.is_fresh for known in found.values())
            enough = listing.once and not (thorough and are_all_fresh)
        if not enough:
            found |= read(set(self._roster.census()) - found.keys())
        return dict(sorted(found.items(), key=lambda each: (_began(each[1].record), each[0])))

    def _obstacle_among(self, others: dict[str, Known]) -> Obstacle | None:
        if self.is_once and (done := self._done_among(others)):
            return done
        for key, known in others.items():
            record = known.record
            if record and not record.settled and (self.is_once or not self._series.excused(record)):
                return Obstacle(key, known)
        return None

    def _done_among(self, others: dict[str, Known]) -> Obstacle | None:
        done = {key: known for key, known in others.items() if known.done}
        for key, known in done.items():
            if known.record and self._roster.is_sure_of(known.record):
                return Obstacle(key, known)
        if done:
            raise Refused(
                f"{self._series.rule} is allowed once, and {min(done)} is done, but its record "
                "does not say whether it belongs to this task or to one whose keys begin alike",
                "Ask the operator. If it is this task's, the action has happened. "
                "If not, this task needs another name.",
            )
        return None

    def _fence(self, key: str, seen: Known) -> bool:
        """Keep a listed call from making an intent on the strength of its place on the roster.

        False if that cannot be done, because the call holds its key at this moment.
        """
        try:
            with self._ledger.hold(key) as held:
                if (stored := held.read().stored) != seen.stored:
                    raise Conflict
                if self._ledger.store.shared:
                    blank = found_absent(None, Action(key), NOT_STARTED.how, host.stamp())
                    held.write(stored or blank)
        except Busy:
            return False
        return True

    def _former_in_doubt(self) -> Obstacle | None:
        if self._former and self._former != self._key:
            known = self._ledger.read(self._former)
            if known.is_unsettled:
                return Obstacle(self._former, known)
        return None


def _began(record: Record | None) -> str:
    return (record and (record.ended_at or record.started_at or record.created_at)) or ""
