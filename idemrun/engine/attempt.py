"""One attempt at an action, from its intent to its result."""

from contextlib import ExitStack, suppress
from typing import Self

from idemrun.core.action import Action
from idemrun.core.errors import Busy, Conflict, Refused, WriteFailed
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED, DONE, FAILED, Record, Result, ended, intended, is_open
from idemrun.engine.inquiry import clocked
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import host

NOT_STARTED = Result(CLEARED, "was not started")


class Attempt:
    """It holds the key until it is left, or closed. Left with no result, it is in doubt."""

    def __init__(self, action: Action, held: Held, decided: Outcome, holding: ExitStack) -> None:
        self._action, self._held, self._verdict = action, held, decided.verdict
        intent = intended(decided.record, action, host.token(), host.stamp())
        self.intent = intent.detailed(decided.verdict.details)
        try:
            # Whoever inherits this keeps the attempt alive.
            self.descriptor = held.begin(self.intent, action.lease)
        except WriteFailed:
            # An intent that landed in spite of the error would leave a needless doubt.
            with suppress(Refused, Conflict):
                if (landed := held.read().stored) and is_open(self.intent, landed):
                    held.write(ended(landed, NOT_STARTED, host.stamp()))
            raise
        if held.has_new_copy():
            self.finish(NOT_STARTED)
            raise Conflict
        self._holding = holding.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._holding.close()

    def finish(self, result: Result, lingering: bool = False) -> Outcome:
        """Nothing here imports, prints or waits. `lingering`: its work may not be over yet."""
        record = ended(self.intent, result, host.stamp())
        if result.state == FAILED:
            record = record._replace(ended_at=None) if lingering else clocked(record)
        record, error, rescued = self._held.finish(record)
        status = Status.UNRECORDED if error else Status.CREATED
        return Outcome(
            status if result.state == DONE else Status.FAILED,
            self._action.key,
            record,
            verdict=self._verdict,
            error=error,
            rescued=rescued,
        )

    def amend(self, outcome: Outcome, record: Record) -> Outcome | None:
        """Replace the record of a result by one that has its late output. None if that failed."""
        if outcome.rescued:
            self._held.rescue(record)
        elif outcome.status is Status.CREATED:
            try:
                self._held.write(record)
            except (Refused, Conflict):
                return None
        return outcome._replace(record=record)


def mark_unverified(ledger: Ledger, done: Record) -> None:
    """The check could not see what this attempt made."""
    with suppress(Refused, Busy, Conflict), ledger.hold(done.name) as held:
        record = held.read().stored
        if record and record.state == DONE and record.is_attempt_of(done):
            held.write(record._replace(verified=False))
