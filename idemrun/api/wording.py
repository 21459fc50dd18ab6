"""Turning an outcome that is not done into an exception, and a done one into its warnings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from idemrun.api import errors
from idemrun.core import errors as causes
from idemrun.core.outcome import Outcome, Status
from idemrun.ledger.store import Store
from idemrun.wording import done_lines, function_stops, recovery

_Raised = TypeVar("_Raised", bound=errors.Error)
_EXCEPTIONS: dict[Status, type[errors.Error]] = {
    Status.BUSY: errors.Busy,
    Status.OTHER_SUCCEEDED: errors.Busy,
    Status.CANNOT_TELL: errors.CannotTell,
}


def _exception(kind: type[_Raised], key: str | None, lines: list[str]) -> _Raised:
    prose, pastes = recovery.prose_and_pastes(lines, " ")
    return kind(prose, key, pastes)


def refused(error: causes.Refused, key: str | None, store: Store | None) -> errors.Refused:
    return _exception(errors.Refused, key, function_stops.refusal(error, store, key))


@contextmanager
def refusing(key: str | None = None, store: Store | None = None) -> Iterator[None]:
    """Raise the API's own `Refused` in place of any refusal from within the block."""
    try:
        yield
    except causes.Refused as error:
        raise refused(error, key, store) from None


def stop(outcome: Outcome, store: Store, key: str) -> errors.Error:
    """For an outcome that is not done, and in which the call with this `key` was not made."""
    if outcome.error:
        return refused(outcome.error, outcome.key, store)
    kind = _EXCEPTIONS.get(outcome.status, errors.InDoubt)
    return _exception(kind, outcome.key, function_stops.stop(outcome, store, key))


def unfinished(key: str, how: str, store: Store) -> errors.InDoubt:
    return _exception(errors.InDoubt, key, function_stops.unfinished(key, how, store))


def unrecorded(outcome: Outcome, value: object, store: Store) -> errors.Unrecorded:
    error = _exception(errors.Unrecorded, outcome.key, function_stops.unrecorded(outcome, store))
    error.value = value
    return error


def lost(key: str, store: Store) -> errors.ResultLost:
    return _exception(errors.ResultLost, key, function_stops.value_lost(key, store))


def misfit(key: str, store: Store) -> errors.ResultLost:
    return _exception(errors.ResultLost, key, function_stops.value_does_not_fit(key, store))


def unfilled(keyword: str, argument: str) -> str:
    way = "make task= a function of the arguments" if keyword == "task" else "leave it out"
    return (
        f"idemrun: {keyword}= has {{{argument}}}, which is not filled from the arguments as it is "
        f"in key=. In new code, {way}. That changes the keys, so finished actions would run again."
    )


def cautions(outcome: Outcome) -> Iterator[str]:
    yield from outcome.verdict.warnings
    if outcome.differs:
        yield done_lines.OTHER_ARGUMENTS
    if outcome.rescued:
        yield f"{done_lines.ONLY_IN_RESCUE_COPY}; make the ledger writable"
    if outcome.rivals and outcome.status is Status.SKIPPED:
        yield f"another attempt succeeded too; {done_lines.LOOK_FOR_DUPLICATE}"
