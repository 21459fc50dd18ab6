"""An outcome as an exception or a warning."""

from collections.abc import Iterator
from contextlib import contextmanager

from idemrun.api import errors
from idemrun.core import errors as causes
from idemrun.core.decision import Answer, Standing
from idemrun.core.outcome import Outcome, Status
from idemrun.ledger.store import Store
from idemrun.wording import paste

_NOT_CALLED = "the function was not called"
_CHOOSE = "Paste the first line if it happened, and the second if it did not:"
_OBJECTIONS = {
    Standing.DISPUTED: "a rescue copy holds a success, which only a person can overrule",
    Standing.DOUBT_SILENT: "its host may still be at work; settle= says how long it can take",
    Standing.DOUBT_UNSEEN: "its host could not tell when it ended",
}


def _choice(store: Store, key: str, force: bool = False) -> list[str]:
    return [paste.done(store, key, force=force), paste.not_done(store, key, force)]


def refused(error: causes.Refused, key: str | None, store: Store | None) -> errors.Refused:
    text, recovery = " ".join([f"{error}.", *error.advice]), list[str]()
    if isinstance(error, causes.NeedsForce):
        text = f"{error}; force=True overrules that"
    elif isinstance(error, causes.Vanished):
        text = f"{error}. Restore it. Only if it is lost for good, start an empty one:"
        recovery = [paste.make_directory(error.place)]
    elif isinstance(error, causes.Unreadable) and key and store:
        text, recovery = f"{text} Mend it, or replace it. {_CHOOSE}", _choice(store, key, True)
    return errors.Refused(text, key, recovery)


@contextmanager
def refusing(key: str | None = None, store: Store | None = None) -> Iterator[None]:
    try:
        yield
    except causes.Refused as error:
        raise refused(error, key, store) from None


def stop(outcome: Outcome, store: Store) -> errors.Error:
    """For an outcome that is not done, and in which the function was not called."""
    key, record, verdict = outcome.key, outcome.record, outcome.verdict
    if outcome.error:
        return refused(outcome.error, key, store)
    if outcome.status is Status.BUSY:
        return errors.Busy(f"another attempt has the key; {_NOT_CALLED}", key)
    why = "".join(f" The check {line}." for line in verdict.evidence)
    if outcome.status is Status.CANNOT_TELL:
        return errors.CannotTell(f"nothing is in doubt, but {_NOT_CALLED}.{why}", key)
    if verdict.answer is Answer.ABSENT and outcome.row in _OBJECTIONS:
        why = f" The check found nothing, but {_OBJECTIONS[outcome.row]}."
    assert record
    attempt = f"the attempt of {record.started_at} {record.ending or 'left no result'}"
    text = f"{attempt}, and may have had its effect; {_NOT_CALLED}.{why} {_CHOOSE}"
    return errors.InDoubt(text, key, _choice(store, key))


def unfinished(key: str, how: str, store: Store) -> errors.InDoubt:
    text = f"the function {how}, so its work may not be done. Let it finish before it returns."
    return errors.InDoubt(f"{text} {_CHOOSE}", key, _choice(store, key))


def unrecorded(outcome: Outcome, value: object, store: Store) -> errors.Unrecorded:
    text = f"the function succeeded, but {outcome.error}."
    if isinstance(outcome.error, causes.Taken):
        text += " Look for a duplicate."
    if not outcome.rescued:
        text += " No rescue copy could be saved either."
    line = paste.done(store, outcome.key, outcome.remote_id, force=True)
    error = errors.Unrecorded(
        f"{text} Do not call it again. Mend the cause, then paste:", outcome.key, [line]
    )
    error.value = value
    return error


def lost(key: str, store: Store) -> errors.ResultLost:
    text = "it is done, but its value could not be stored. To give it one, complete this line:"
    return errors.ResultLost(
        text, key, [paste.idemrun("resolve", store.address, key, "--done --id")]
    )


def cautions(outcome: Outcome) -> Iterator[str]:
    yield from outcome.verdict.warnings
    if outcome.differs:
        yield "this key was done with different arguments; a new action needs a new key"
    if outcome.rescued:
        yield "only a rescue copy knows that this was done; make the ledger writable"
    if outcome.rivals and outcome.status is Status.SKIPPED:
        yield "another attempt succeeded too; look for a duplicate"
