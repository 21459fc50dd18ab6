"""How far a batch has come, for its progress bar and its closing summary."""

from collections.abc import Callable

from idemrun.core.outcome import Outcome
from idemrun.core.units import span

_MAX_NAMED = 10


class Tally:
    def __init__(self, total: int) -> None:
        self.total, self.passed = total, 0
        self.status = self.signal = 0  # the exit status, or the signal, that will end the batch
        self.stopped: str | None = None  # completes "stopped ..."
        self.draw: Callable[[float, str], None] | None = None
        self._ran, self._seconds = 0, 0.0
        self._failed_keys: list[str] = []
        self._stopping_outcome: Outcome | None = None
        self._stopped_at_item = False

    def begin(self, key: str) -> None:
        if self.draw:
            left = self.total - self.passed
            estimate = f", {span(self._seconds / self._ran * left)} left" if self._ran else ""
            text = f"{self.passed}/{self.total}: {self._counts()}{estimate}  {key}"
            self.draw(self.passed / self.total, text)

    def count(self, outcome: Outcome, seconds: float, ran: bool) -> None:
        """Count an item that the batch goes past, as it is done or failed with no effect."""
        self.passed += 1
        if outcome.done and ran:
            self._ran += 1
            self._seconds += seconds
        elif not outcome.done:
            self._failed_keys.append(outcome.key)
            self.status = self.status or outcome.exit

    def stop(self, item: str, status: int, outcome: Outcome | None = None) -> None:
        self.stopped, self.status = f"at {item}", status
        self._stopping_outcome, self._stopped_at_item = outcome, True

    def _counts(self) -> str:
        failed = f", {len(self._failed_keys)} failed" if self._failed_keys else ""
        return (
            f"{self._ran} ran, {self.passed - self._ran - len(self._failed_keys)} skipped{failed}"
        )

    def summary(self) -> list[str]:
        done = f"{self.passed - len(self._failed_keys)} of {self.total} done ({self._counts()})"
        lines = [f"batch: {done}" if self.total else "batch: no items, so nothing to do"]
        if self.stopped:
            left = self.total - self.passed - self._stopped_at_item
            after = " after this one" if self._stopped_at_item else ""
            lines = [f"batch: stopped {self.stopped}", f"{done}; {left} left{after}."]
        if self._failed_keys:
            more = len(self._failed_keys) - _MAX_NAMED
            named = ", ".join(self._failed_keys[:_MAX_NAMED]) + (
                f" and {more} more" if more > 0 else ""
            )
            lines.append(f"Failed with no effect: {named}")
        if self.stopped or self._failed_keys:
            lines.append(
                f"To resume, {self._before_resuming()}run the same command; it skips what is done."
            )
        return lines

    def _before_resuming(self) -> str:
        """What the user must do first. It completes "To resume, ...run the same command"."""
        record = self._stopping_outcome and self._stopping_outcome.record
        if self._stopping_outcome and self._stopping_outcome.rescued and record and record.settled:
            return "fix the cause and "
        if not self._stopped_at_item or (self.signal and not record):
            return ""
        return "deal with that item and "
