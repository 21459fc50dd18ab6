"""What is said of a key that is done: the notice of a skip, and the warnings that come with it."""

from idemrun.core.outcome import Outcome, Status

OTHER_ARGUMENTS = "this key was done with different arguments; a new action needs a new key"
ACCEPTED = "the change is accepted; the key stays done, and its command was not run again"
MARKED = "marked as applied; no SQL was run"
OFFER_TO_ACCEPT = "To keep it done as it is now, without running it, add --accept-changes once."
WAYS_PAST_STRICT = ("Undo the change; a new action needs a new key.", OFFER_TO_ACCEPT)
ONLY_IN_RESCUE_COPY = "only a rescue copy knows that this was done"
LOOK_FOR_DUPLICATE = "look for a duplicate"


def id_suffix(remote_id: str | None) -> str:
    """Such as " (id 42)", or nothing if there is no id."""
    return f" (id {remote_id})" if remote_id else ""


def time_and_id_suffix(outcome: Outcome) -> str:
    """Such as " at 2030-01-02T03:04:05Z (id 42)", leaving out whatever the record lacks."""
    done_at = outcome.record and outcome.record.created_at
    return (f" at {done_at}" if done_at else "") + id_suffix(outcome.remote_id)


def skip_notice(outcome: Outcome) -> str:
    if outcome.marked:
        return MARKED
    if outcome.said_it_exists:
        said = f"the reply says that the effect was there already{id_suffix(outcome.remote_id)}"
        return f"{said}; recorded as done"
    if outcome.status is Status.ALREADY_EXISTED:
        found = f"the check found the effect{id_suffix(outcome.remote_id)}"
        return f"{found}; recorded as done, not run"
    return f"already done{time_and_id_suffix(outcome)}; not run again"
