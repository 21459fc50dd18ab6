"""One call of a Python function as an attempt: begin it, call the function, record the result."""

import inspect
import os
import threading
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from idemrun.api import results_as_json, wording
from idemrun.api.annotations import Annotation
from idemrun.api.keywords import Settings
from idemrun.api.parameters import Arguments
from idemrun.core.action import Action
from idemrun.core.decision import Answer, Check, Verdict
from idemrun.core.notices import Notice, UnsureLocks, Untracked
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED, FAILED, Result
from idemrun.engine import after_failure
from idemrun.engine.attempt import Attempt
from idemrun.engine.gate import OPEN, Gate
from idemrun.engine.gateway import begin
from idemrun.ledger.ledger import Ledger
from idemrun.system.abandonable import AbandonableCaller
from idemrun.wording import notice_lines

_INSIDE: ContextVar[frozenset[str]] = ContextVar("idemrun_inside", default=frozenset())
_USERS_FRAME = 4  # above `value`: the driver, the method or wrapper, and whoever called that


class CallPlan(NamedTuple):
    """All that is known of a call before it begins."""

    action: Action
    settings: Settings
    arguments: Arguments
    returns: Annotation
    check: Callable[[Arguments], object] | None  # it calls the user's check
    lenient: bool = False  # other arguments under its key get no warning
    gate: "Callable[[FunctionCall], Gate] | None" = None  # only for a call in a series
    snapshot: Callable[[], object] = lambda: None  # the arguments as they are now, for a series


class FunctionCall(AbandonableCaller):
    """The steps of one call, shared by plain and async functions.

    Call `begin`. If it gives an attempt, call the function and then `returned` or `raised`. Last,
    `value` gives what the user gets. Every step but `value` may block.
    """

    def __init__(self, ledger: Ledger, plan: CallPlan) -> None:
        super().__init__(self._note, threading.Event())
        self._ledger, self._plan, self.arguments = ledger, plan, plan.arguments
        self._outer, self._pid = _INSIDE.get(), os.getpid()
        # By key, what the function or the check gave. The check may be asked about other calls too.
        self._kept: dict[str, results_as_json.Kept] = {}
        self._check_error: Exception | None = None
        self._cautions: list[str] = []
        self.arguments_at_start: object = None
        self.awaiter: Callable[[Awaitable[object]], object] | None = None

    def _note(self, notice: Notice) -> None:
        if isinstance(notice, Untracked):
            self._cautions.append("this host can write neither its state directory nor TMPDIR")
        elif isinstance(notice, UnsureLocks):
            self._cautions.append(notice_lines.unsure_locks(notice.file_system))

    def is_inside(self, mark: str) -> bool:
        return mark in self._outer or super().is_inside(mark)

    @contextmanager
    def entered(self, *other_keys: str) -> Iterator[None]:
        """Mark the check or the function as running, so that a call from it never waits for this
        key.
        """
        marks = map(self._ledger.mark, (self._plan.action.key, *other_keys))
        token = _INSIDE.set(self._outer.union(marks))
        try:
            yield
        finally:
            _INSIDE.reset(token)

    def begin(self) -> Outcome | Attempt:
        plan = self._plan
        plan.returns.names_a_type()  # now, so that this does not delay the record
        self.arguments_at_start = plan.snapshot() if plan.check else None
        gate = plan.gate(self) if plan.gate else OPEN
        return begin(plan.action, self._ledger, self._own_check(), self, gate)

    def _own_check(self) -> Check | None:
        return self.check_for(self._plan.action.key, self.arguments)

    def check_for(self, key: str, arguments: Arguments) -> Check | None:
        return (lambda _: self._ask(key, arguments)) if self._plan.check else None

    def _ask(self, key: str, arguments: Arguments) -> Verdict:
        assert self._plan.check
        try:
            with self.entered(key):
                found = self._plan.check(arguments)
                if self.awaiter and inspect.isawaitable(found):
                    found = self.awaiter(found)
            if results_as_json.is_lazy(found):
                why = f"gave a {type(found).__name__}, which is lazy; give what it finds, or None"
                return Verdict(Answer.UNKNOWN, (why,))
            if results_as_json.is_nothing(found):
                return Verdict(Answer.ABSENT)
        except Exception as error:
            self._check_error = error
            return Verdict(Answer.UNKNOWN, (f"raised {type(error).__name__}",))
        result = self._keep(key, found)
        return Verdict(
            Answer.THERE, remote_id=result.remote_id, output=result.output, details=result.details
        )

    def _keep(self, key: str, value: object) -> Result:
        self._kept[key] = results_as_json.kept(value, self._plan.settings.keep, self._plan.returns)
        return self._kept[key].result

    def raised(self, attempt: Attempt, error: BaseException) -> Outcome | None:
        """Record that the function raised. The message may hold a secret, so only the class is
        kept.

        In a series, this doubt would stop every other call, so the check is asked at once. There is
        an outcome only if it finds the effect.
        """
        if os.getpid() != self._pid:  # a forked child is leaving, and the attempt is not its own
            return None
        # A cancellation or Ctrl-C can come at any point, so no class can prove it harmless.
        is_ordinary, how = isinstance(error, Exception), f"raised {type(error).__name__}"
        harmless = is_ordinary and isinstance(error, self._plan.settings.no_effect_on)
        with attempt:
            failed = attempt.finish(Result(CLEARED if harmless else FAILED, how))
        if not (is_ordinary and self._plan.gate and self._plan.check):
            return None
        if self._plan.snapshot() != self.arguments_at_start:
            return None  # the function has changed them, so the check could miss its effect
        action, check = self._plan.action, self._own_check()
        found = after_failure.ask_check(failed, action, self._ledger, check, self)
        self._cautions.append(f"the function {how}, but the check found its effect")
        return found if found.done else None

    def returned(self, attempt: Attempt, value: object) -> Outcome:
        with attempt:
            if results_as_json.is_unfinished(value):
                unfinished = Result(
                    FAILED, f"returned a {type(value).__name__} that was not finished"
                )
                return attempt.finish(unfinished, lingering=True)
            return attempt.finish(self._keep(self._plan.action.key, value))

    def value(self, outcome: Outcome) -> Any:
        """What the call gives back, or raises."""
        for kept in self._kept.values():
            if kept.problem and not isinstance(kept.problem, Exception):
                raise kept.problem  # Ctrl-C, held back until the record was written
        if outcome.record is None or not outcome.done:
            return self._stopped(outcome)
        quietly = outcome._replace(differs=False) if self._plan.lenient else outcome
        cautions = [*self._cautions, *wording.cautions(quietly)]
        own = self._kept.get(outcome.key)
        if outcome.status is Status.SKIPPED and outcome.verdict.answer is not Answer.THERE:
            own = None  # someone else's record came first
        if own and (own.problem or outcome.record.output_dropped):
            why = own.problem or "the ledger has no room for it"
            cautions.append(f"it is done, but later calls will not get its value: {why}")
        for caution in cautions:
            warnings.warn(f"idemrun: {outcome.key}: {caution}", RuntimeWarning, _USERS_FRAME)
        return own.value if own else self._recalled(outcome)

    def _stopped(self, outcome: Outcome) -> Any:
        """Raise the exception for an outcome that is not done. A subclass may return a value."""
        store, kept = self._ledger.store, self._kept.get(outcome.key)
        if outcome.record and outcome.status is Status.FAILED:
            raise wording.unfinished(outcome.key, outcome.record.ending or "failed", store)
        if kept and outcome.status is Status.UNRECORDED:
            raise wording.unrecorded(outcome, kept.value, store)
        raise wording.stop(outcome, store, self._plan.action.key) from self._check_error

    def _recalled(self, outcome: Outcome) -> Any:
        """The stored value of an action that was done before this call."""
        assert outcome.record
        try:
            return results_as_json.stored(outcome.record, self._plan.returns)
        except ValueError as error:
            if outcome.record.output:
                raise wording.misfit(outcome.key, self._ledger.store) from error
            raise wording.lost(outcome.key, self._ledger.store) from None


def make(call: FunctionCall, function: Callable[..., object]) -> Any:
    if not isinstance(begun := call.begin(), Attempt):
        return call.value(begun)
    try:
        with call.entered():
            value = function(*call.arguments[0], **call.arguments[1])
    except BaseException as error:
        if (found := call.raised(begun, error)) is None:
            raise
        return call.value(found)
    return call.value(call.returned(begun, value))
