"""One attempt at an action, from its intent to its result."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from idemrun.core.action import Action
from idemrun.core.decision import Standing
from idemrun.core.errors import Busy, Conflict, Refused, WriteFailed
from idemrun.core.light_typing import Self
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import (
    CLEARED,
    DONE,
    FAILED,
    READING,
    Reading,
    Record,
    Result,
    ended,
    intended,
    is_open,
)
from idemrun.engine import changed_inputs, evidence
from idemrun.engine.inquiry import clocked
from idemrun.ledger.ledger import Held, Ledger
from idemrun.system import durable, host

NOT_STARTED = Result(CLEARED, "was not started")


class Attempt:
    """Holds the key until it is closed. If it is closed with no result, the key is in doubt."""

    def __init__(
        self,
        action: Action,
        ledger: Ledger,
        held: Held,
        decided: Outcome,
        holding: ExitStack,
        check_data: object = None,
    ) -> None:
        self._action, self._ledger, self._held = action, ledger, held
        self._verdict = decided.verdict
        self.paused = decided.record if decided.row is Standing.RESUMED else None
        self._trail: evidence.Trail | None = None
        intent = intended(decided.record, action, host.token(), host.stamp())
        self.intent = intent.detailed({**changed_inputs.details(action), **decided.verdict.details})
        self._data_path = None
        if check_data is not None:  # first, so that no crash can leave an intent without it
            self._data_path = evidence.keep_check_data(ledger, self.intent, check_data)
        try:
            # Whoever inherits this descriptor keeps the attempt alive.
            self.descriptor = held.begin(self.intent, action.lease)
        except WriteFailed:
            # An intent that landed in spite of the error would leave a needless doubt.
            with suppress(Refused, Conflict):
                if (landed := held.read().stored) and is_open(self.intent, landed):
                    held.write(self._ended(landed, NOT_STARTED))
            raise
        if held.has_new_copy():
            self.finish(NOT_STARTED)
            raise Conflict
        if decided.record:  # nobody will have to decide about the attempt before this one now
            evidence.discard(ledger, decided.record)
        self._holding = holding.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._holding.close()

    def keep_evidence(self) -> evidence.Trail | None:
        """Start the attempt's evidence, which the caller closes. A recorded success deletes it."""
        self._trail = evidence.begin(self._ledger, self.intent)
        return self._trail

    def finish(self, result: Result, lingering: bool = False) -> Outcome:
        """Record the result. Nothing here may import, print or wait before the write.

        `lingering` says that the attempt's work may not be over yet.
        """
        record = self._ended(self.intent, result)
        if record.state == FAILED:
            record = record._replace(ended_at=None) if lingering else clocked(record)
        record, error, rescued = self._held.finish(record)
        existed = result.state == DONE and result.details.get(READING) == Reading.EXISTS
        success = Status.ALREADY_EXISTED if existed else Status.CREATED
        status = Status.UNRECORDED if error else success
        if self._trail and result.state == DONE and not error:
            self._trail.discard()
        if self._data_path and record.settled and not error:
            durable.remove(self._data_path)
        return Outcome(
            status if result.state == DONE else Status.FAILED,
            self._action.key,
            record,
            verdict=self._verdict,
            error=error,
            rescued=rescued,
            said_it_exists=existed,
        )

    def _ended(self, intent: Record, result: Result) -> Record:
        if self.paused and result.state == CLEARED and READING not in result.details:
            # This part of the call had no effect, but the part before the pause may have had one.
            # Only a final reply that says "nothing happened" speaks for the whole call.
            result = result._replace(state=FAILED, details=self.paused.details)
        return ended(intent, result, host.stamp())

    def amend(self, outcome: Outcome, record: Record) -> Outcome | None:
        """Replace the record of a result by one that has its late output. None if that failed."""
        if outcome.rescued:
            self._held.rescue(record)
        elif outcome.done:
            try:
                self._held.write(record)
            except (Refused, Conflict):
                return None
        return outcome._replace(record=record)


def amend_done(ledger: Ledger, attempt: Record, change: Callable[[Record], Record]) -> bool:
    """Change the `done` record of an attempt whose key has been let go.

    False if the record was left as it is: the key is busy, the ledger cannot be written, or the
    record is no longer the success of that attempt.
    """
    with suppress(Refused, Busy, Conflict), ledger.hold(attempt.name) as held:
        record = held.read().stored
        if record and record.state == DONE and record.is_attempt_of(attempt):
            held.write(change(record))
            return True
    return False
