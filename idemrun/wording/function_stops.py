"""The messages of the exceptions that the Python API raises.

Each is a list: sentences first, and then the lines to paste.
"""

from idemrun.core import errors
from idemrun.core.decision import Answer, Standing
from idemrun.core.outcome import Outcome, Status
from idemrun.ledger.store import Store
from idemrun.wording import done_lines, headlines, paste, recovery
from idemrun.wording.headlines import FUNCTION

_WHY_ABSENT_IS_NOT_ENOUGH = {
    Standing.DISPUTED: "a rescue copy holds a success, which only a person can overrule",
    Standing.DOUBT_SILENT: "its host may still be at work; settle= says how long it can take",
    Standing.DOUBT_UNSEEN: "its host could not tell when it ended",
}


def refusal(error: errors.Refused, store: Store | None, key: str | None) -> list[str]:
    if isinstance(error, errors.NeedsForce):
        return [f"{error}; force=True overrules that"]
    if isinstance(error, errors.Vanished):
        restore = "Restore it. Only if it is lost for good, start an empty one:"
        return [f"{error}.", restore, paste.make_directory(error.place)]
    lines = [f"{error}.", *error.advice]
    if isinstance(error, errors.Unreadable) and key and store:
        lines += ["Mend it, or replace it.", *recovery.ways_to_settle_briefly(store, key, True)]
    return lines


def stop(outcome: Outcome, store: Store, key: str) -> list[str]:
    """For a call with this `key` that was not made. The outcome may be about another call."""
    is_own = outcome.key == key
    if outcome.status is Status.BUSY:
        why = "another attempt has the key" if is_own else "another call of this step is at work"
        return [headlines.busy(FUNCTION, why)]
    if outcome.status is Status.OTHER_SUCCEEDED:
        with_id = done_lines.id_suffix(outcome.remote_id)
        headline = headlines.other_succeeded(headlines.LATER_FUNCTION, "an earlier call", with_id)
        return [f"{headline}.", headlines.AFTER_OTHER_SUCCEEDED]
    reasons = [f"The check {line}." for line in outcome.verdict.evidence]
    if outcome.status is Status.CANNOT_TELL:
        return [f"{headlines.cannot_tell(FUNCTION)}.", *reasons, "Nothing is in doubt."]
    if outcome.verdict.answer is Answer.ABSENT and outcome.row in _WHY_ABSENT_IS_NOT_ENOUGH:
        reasons = [f"The check found nothing, but {_WHY_ABSENT_IS_NOT_ENOUGH[outcome.row]}."]
    record = outcome.record
    assert record
    earlier, ending = f"the attempt of {record.started_at}", record.ending or "left no result"
    if not is_own:
        earlier = f"another call of this step, made at {record.started_at},"
    return [
        headlines.in_doubt(FUNCTION, earlier, f"{ending},") + ".",
        *reasons,
        *recovery.ways_to_settle_briefly(store, outcome.key),
    ]


def unfinished(key: str, ending: str, store: Store) -> list[str]:
    """The function returned something, such as a generator, whose work is still to be done."""
    return [
        f"the function {ending}, so its work may not be done.",
        "Let it finish before it returns.",
        *recovery.ways_to_settle_briefly(store, key),
    ]


def unrecorded(outcome: Outcome, store: Store) -> list[str]:
    lines = [f"the function succeeded, but {outcome.error}."]
    if isinstance(outcome.error, errors.Taken):
        lines.append(f"{done_lines.LOOK_FOR_DUPLICATE.capitalize()}.")
    if not outcome.rescued:
        lines.append(f"{recovery.NO_RESCUE_COPY}.")
    return [
        *lines,
        "Do not call it again. Mend the cause, then paste:",
        paste.resolve_done(store, outcome.key, outcome.remote_id, force=True),
    ]


def value_lost(key: str, store: Store) -> list[str]:
    return [
        "it is done, but its value could not be stored. To give it one, complete this line:",
        paste.resolve_with_id(store.address, key),
    ]


def value_does_not_fit(key: str, store: Store) -> list[str]:
    return [
        "it is done, but its stored value does not fit the function's return annotation.",
        "If the class has a new field, give that a default. To see the value:",
        paste.idemrun("show", store.address, key),
    ]
