"""Ways on that several messages offer, with their lines to paste."""

from idemrun.core import keys
from idemrun.core.quoting import Paste
from idemrun.ledger.store import Store
from idemrun.system import guards
from idemrun.wording import paste


def is_guarded() -> bool:
    """If so, the caller typed no idemrun options and is not the one to decide on a retry."""
    return guards.task() is not None


def choice(store: Store, key: str, remote_id: str | None = None, force: bool = False) -> list[str]:
    """Both ways to settle a key. An agent pastes what it is shown, so it is not shown a retry."""
    happened = ["If it happened:", paste.done(store, key, remote_id, force)]
    if is_guarded():
        return [*happened, "If it did not, or you cannot tell, stop and ask the operator."]
    retry = paste.not_done(store, key, force)
    return [*happened, "If it did not, this lets the command run again:", retry]


def repair(store: Store, key: str, remote_id: str | None) -> list[str]:
    """How to write a success that the ledger lacks."""
    lines: list[str] = [paste.done(store, key, remote_id, force=True)]
    if not store.shared:
        lines += ["or, without idemrun:", paste.by_hand(store, keys.slug(key), remote_id)]
    return lines


def vanished(place: str) -> list[str]:
    return [
        "The directory held every other record too: restore it. Only if it is lost for good,",
        "start an empty one, in which every other key can run again:",
        paste.make_directory(place),
    ]


def if_vanished(store: Store) -> list[str]:
    return vanished(store.address) if store.is_missing() else []


def split(lines: list[str]) -> tuple[str, list[str]]:
    """A message as JSON has it: the prose, and the lines to paste."""
    prose = "\n".join(line for line in lines if not isinstance(line, Paste))
    return prose, [line for line in lines if isinstance(line, Paste)]
