"""A refusal in words: its cause, and then what to do about it."""

from idemrun.core import errors
from idemrun.ledger.store import Store
from idemrun.wording import paste, recovery


def damaged_copy() -> str:
    """A model that removed the file would remove the only sign that the command has run."""
    way_out = "Remove the file, then resolve its key."
    if recovery.is_guarded():
        way_out = "Stop, and ask the operator."
    return f"That is a rescue copy, so its command ran. {way_out}"


def refusal(error: errors.Refused, store: Store | None = None, key: str | None = None) -> list[str]:
    match error:
        case errors.Vanished():
            return [str(error), *recovery.restore_ledger(error.place)]
        case errors.NoLedger():
            how = "Check the name, and that its disk is mounted. If it is meant to be new, make it:"
            return [
                f"{error} (--need-ledger): it has no record, and no mark from doctor",
                *recovery.unless_guarded(error.place, how, paste.idemrun("doctor", error.place)),
            ]
        case errors.MissingId():
            return [
                str(error),
                f"If a blank will do, write ${{{error.variable}:-}}.",
                *recovery.unless_guarded(
                    error.place,
                    "Else, once that step is done, complete this line with its id:",
                    paste.resolve_with_id(error.place, error.key),
                ),
            ]
        case errors.Unreadable() if store and key:
            way_out = "Mend it, or find out what happened and replace it; its bytes are kept."
            ways = [way_out, *recovery.ways_to_settle(store, key, force=True)]
            return [
                str(error),
                *recovery.unless_guarded(store.address, *error.advice, *ways),
            ]
        case errors.DamagedCopy():
            return [str(error), damaged_copy()]
        case errors.OtherArguments():
            return [f"{error} (--strict); a new action needs a new key"]
        case errors.AlreadyDone():
            return [f"{error}; add --force to let its command run a second time"]
        case errors.OtherId():
            return [f"{error}; --force replaces it"]
    return [str(error), *error.advice]
