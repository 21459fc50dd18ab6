"""Testing a ledger directory, and clearing what crashed runs left in it."""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from idemrun.core.errors import Busy
from idemrun.system import durable, host, locks

if TYPE_CHECKING:
    from idemrun.ledger.local.store import LocalStore

_DEBRIS = re.compile(r"\.(.+?)(?:\.lock|\.\w{32}\.live|\.ledger\.yaml\.\w{32}\.tmp)")


def prove(store: "LocalStore") -> list[str]:
    slug = f"doctor@{host.token()}"
    path = f"{store.place}/.{slug}.{host.token()}.live"
    with store.hold(slug):
        try:
            durable.replace(path, b"written by idemrun doctor\n")
        finally:
            durable.remove(path)
        with suppress(Busy), store.hold(slug):
            raise OSError("its file system does not enforce locks")
    return ["a file can be written, synced and renamed", "a lock keeps a second holder out"]


def sweep(store: "LocalStore", hidden: list[str], apply: bool) -> list[str]:
    found = []
    for match in filter(None, map(_DEBRIS.fullmatch, sorted(hidden))):
        path = f"{store.place}/{match[0]}"
        if not apply:  # without touching the key's lock, which would turn a run away
            if not any(map(locks.is_held, _live_files(store, hidden, match[1]))):
                found.append(path)
            continue
        # With the key held nobody is writing. Letting go of it removes the lock file.
        with suppress(Busy), store.hold(match[1]):
            if path.endswith(".lock"):
                found.append(path)
            elif os.path.lexists(path) and not locks.is_held(path):
                durable.remove(path)
                found.append(path)
    return found


def _live_files(store: "LocalStore", hidden: list[str], slug: str) -> list[str]:
    names = (name for name in hidden if name.startswith(f".{slug}.") and name.endswith(".live"))
    return [f"{store.place}/{name}" for name in names]
