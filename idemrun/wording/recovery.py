"""What to do next: the advice that several messages give, with its lines to paste."""

from idemrun.core import keys
from idemrun.core.quoting import Paste
from idemrun.ledger.store import Store
from idemrun.system import guards
from idemrun.wording import paste

FIX_THEN_PASTE = "Fix the cause, then paste:"
NO_RESCUE_COPY = "No rescue copy could be saved either"


def is_guarded() -> bool:
    """Under `guard`, the caller typed no idemrun options and must not decide on a retry."""
    return guards.task() is not None


def unless_guarded(place: str, *advice: str) -> list[str]:
    """Advice that only an operator should follow, about the ledger at `place`.

    A model under `guard` pastes whatever it is shown, so it is told to stop and ask.
    """
    return [paste.ask_the_operator(place)] if is_guarded() else list(advice)


def try_again_later(has_waited: bool) -> str:
    """For a busy key. --wait is offered only to a caller that could add it, and has not."""
    if has_waited or is_guarded():
        return "Try again later."
    return "Try again later, or wait for it with --wait."


def ways_to_settle(store: Store, key: str, force: bool = False) -> list[str]:
    """How to say that an attempt happened, and how to say that it did not."""
    return ways_for_operator(store, key, "the command run again", force)


def ways_for_operator(store: Store, key: str, retry: str, force: bool = False) -> list[str]:
    """Both ways to settle a key. `retry` completes "this lets ..."."""
    return unless_guarded(
        store.address,
        "If it happened:",
        paste.resolve_done(store, key, force=force),
        f"If it did not, this lets {retry}:",
        paste.resolve_not_done(store, key, force),
    )


def ways_to_settle_briefly(store: Store, key: str, force: bool = False) -> list[str]:
    """Both ways after one sentence, for an exception, which lists its lines to paste last."""
    return unless_guarded(
        store.address,
        "Paste the first line if it happened, and the second if it did not:",
        paste.resolve_done(store, key, force=force),
        paste.resolve_not_done(store, key, force),
    )


def record_success(store: Store, key: str, remote_id: str | None, lead: str) -> list[str]:
    """How to write a success that the ledger lacks. `lead` introduces the line to paste."""
    lines: list[str] = [lead, paste.resolve_done(store, key, remote_id, force=True)]
    if not store.shared:
        by_hand = paste.write_record_by_hand(store, keys.slug(key), remote_id)
        lines += ["or, without idemrun:", by_hand]
    return unless_guarded(store.address, *lines)


def restore_ledger(place: str) -> list[str]:
    """For a ledger directory that has vanished."""
    return unless_guarded(
        place,
        "The directory held every other record too: restore it. Only if it is lost for good,",
        "start an empty one, in which every other key can run again:",
        paste.make_directory(place),
    )


def restore_if_vanished(store: Store) -> list[str]:
    return restore_ledger(store.address) if store.is_missing() and not is_guarded() else []


def prose_and_pastes(lines: list[str], separator: str = "\n") -> tuple[str, list[str]]:
    """Split a message, as JSON and exceptions do, into its prose and its lines to paste."""
    prose = separator.join(line for line in lines if not isinstance(line, Paste))
    return prose, [line for line in lines if isinstance(line, Paste)]
