"""One call of a Python function as an attempt: begin it, call the function, record the result."""

import inspect
import json
import os
import threading
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from idemrun.api import results_as_json, wording
from idemrun.api.keywords import Settings
from idemrun.api.naming import Arguments
from idemrun.core.action import Action
from idemrun.core.decision import Answer, Verdict
from idemrun.core.notices import Notice, UnsureLocks, Untracked
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED, FAILED, RETURNED, Record, Result
from idemrun.engine.attempt import Attempt
from idemrun.engine.gateway import begin
from idemrun.ledger.ledger import Ledger
from idemrun.system.caller import Caller
from idemrun.wording import notice_lines

_INSIDE: ContextVar[frozenset[str]] = ContextVar("idemrun_inside", default=frozenset())
_USERS_FRAME = 4  # above `value`: the driver, the method or wrapper, and whoever called that


class CallCancelled(BaseException):
    """The asyncio task that was waiting for this call has been cancelled."""


class FunctionCall(Caller):
    """The steps of one call, shared by plain and async functions.

    Call `begin`. If it gives an attempt, call the function and then `returned` or `raised`. Last,
    `value` gives what the user gets. Every step but `value` may block.
    """

    def __init__(
        self, ledger: Ledger, action: Action, policy: Settings, arguments: Arguments, lenient: bool
    ) -> None:
        super().__init__(self._note)
        self._ledger, self._action, self._policy = ledger, action, policy
        self.arguments, self._lenient = arguments, lenient
        self._outer, self._pid = _INSIDE.get(), os.getpid()
        self._kept: results_as_json.Kept | None = None
        self._check_error: Exception | None = None
        self._cautions: list[str] = []
        self.abandoned = threading.Event()
        self.awaiter: Callable[[Awaitable[object]], object] | None = None

    def _note(self, notice: Notice) -> None:
        if isinstance(notice, Untracked):
            self._cautions.append("this host can write neither its state directory nor TMPDIR")
        elif isinstance(notice, UnsureLocks):
            self._cautions.append(notice_lines.unsure_locks(notice.file_system))

    def sleep(self, seconds: float) -> None:
        if self.abandoned.wait(min(seconds, threading.TIMEOUT_MAX)):
            raise CallCancelled

    @contextmanager
    def intending(self) -> Iterator[None]:
        self.sleep(0)
        yield

    def is_inside(self, mark: str) -> bool:
        return mark in self._outer or super().is_inside(mark)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Mark the check or the function as running, so that a call from it never waits for this
        key.
        """
        token = _INSIDE.set(self._outer | {self._ledger.mark(self._action.key)})
        try:
            yield
        finally:
            _INSIDE.reset(token)

    def begin(self) -> Outcome | Attempt:
        return begin(self._action, self._ledger, self._ask if self._policy.check else None, self)

    def _ask(self, _: Record | None) -> Verdict:
        assert self._policy.check
        try:
            with self.entered():
                found = self._policy.check(*self.arguments[0], **self.arguments[1])
                if self.awaiter and inspect.isawaitable(found):
                    found = self.awaiter(found)
            if results_as_json.is_lazy(found):
                why = f"gave a {type(found).__name__}, which is lazy; give what it finds, or None"
                return Verdict(Answer.UNKNOWN, (why,))
            if not found:
                return Verdict(Answer.ABSENT)
        except Exception as error:
            self._check_error = error
            return Verdict(Answer.UNKNOWN, (f"raised {type(error).__name__}",))
        self._kept = results_as_json.kept(found, self._policy.keep)
        result = self._kept.result
        return Verdict(
            Answer.THERE, remote_id=result.remote_id, output=result.output, details=result.details
        )

    def raised(self, attempt: Attempt, error: BaseException) -> None:
        """Record that the function raised. The message may hold a secret, so only the class is
        kept.
        """
        if os.getpid() != self._pid:  # a forked child is leaving, and the attempt is not its own
            return
        # A cancellation or Ctrl-C can come at any point, so no class can prove it harmless.
        harmless = isinstance(error, Exception) and isinstance(error, self._policy.no_effect_on)
        with attempt:
            attempt.finish(
                Result(CLEARED if harmless else FAILED, f"raised {type(error).__name__}")
            )

    def returned(self, attempt: Attempt, value: object) -> Outcome:
        with attempt:
            if results_as_json.is_unfinished(value):
                unfinished = Result(
                    FAILED, f"returned a {type(value).__name__} that was not finished"
                )
                return attempt.finish(unfinished, lingering=True)
            self._kept = results_as_json.kept(value, self._policy.keep)
            return attempt.finish(self._kept.result)

    def value(self, outcome: Outcome) -> Any:
        """What the call gives back, or raises."""
        store, record, kept = self._ledger.store, outcome.record, self._kept
        if kept and kept.problem and not isinstance(kept.problem, Exception):
            raise kept.problem  # Ctrl-C, held back until the record was written
        if record and outcome.status is Status.FAILED:
            raise wording.unfinished(outcome.key, record.ending or "failed", store)
        if kept and outcome.status is Status.UNRECORDED:
            raise wording.unrecorded(outcome, kept.value, store)
        if record is None or not outcome.done:
            raise wording.stop(outcome, store) from self._check_error
        quietly = outcome._replace(differs=False) if self._lenient else outcome
        cautions = [*self._cautions, *wording.cautions(quietly)]
        own = kept if outcome.status is not Status.SKIPPED else None
        if own and (own.problem or record.output_dropped):
            why = own.problem or "the ledger has no room for it"
            cautions.append(f"it is done, but later calls will not get its value: {why}")
        for caution in cautions:
            warnings.warn(f"idemrun: {outcome.key}: {caution}", RuntimeWarning, _USERS_FRAME)
        return own.value if own else self._stored(record)

    def _stored(self, record: Record) -> Any:
        if RETURNED not in record.details or (record.output is None and record.remote_id):
            return record.remote_id or None
        try:
            return json.loads(record.output or b"")
        except (ValueError, RecursionError):
            raise wording.lost(self._action.key, self._ledger.store) from None


def make(call: FunctionCall, function: Callable[..., object]) -> Any:
    if isinstance(begun := call.begin(), Attempt):
        try:
            with call.entered():
                value = function(*call.arguments[0], **call.arguments[1])
        except BaseException as error:
            call.raised(begun, error)
            raise
        begun = call.returned(begun, value)
    return call.value(begun)
