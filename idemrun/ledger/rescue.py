"""Rescue copies: results that their ledger could not take, kept in a second per-user place.

A success is always saved. Any other result is saved only if the ledger has vanished, since
otherwise the intent stands in for it.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from idemrun.core import keys
from idemrun.core.errors import Refused, Unreadable
from idemrun.core.quoting import printable
from idemrun.core.record import DONE, Record
from idemrun.ledger import codec, state_directory
from idemrun.ledger.local.store import LocalStore
from idemrun.ledger.store import Entry, Store
from idemrun.system import durable

DAMAGED = "That is a rescue copy, so its command ran. Remove the file, then resolve its key."


@cache
def _roots() -> tuple[str, ...]:
    # The second is for when the state directory shares the ledger's fate.
    temporary = os.environ.get("TMPDIR", "")
    temporary = temporary if temporary.startswith("/") else "/tmp"
    roots = f"{state_directory()}/rescue", f"{temporary}/idemrun-{os.getuid()}"
    return tuple(root for root in roots if root.startswith("/"))


def _is_ours(root: str) -> bool:
    """A copy that someone else planted would skip a command."""
    try:
        found = os.lstat(root)
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()


def _shelves(store: Store, root: str) -> list[LocalStore]:
    # One for each name: a link that led to the ledger may be gone with it.
    return [LocalStore(f"{root}/{keys.digest(os.fsencode(name))[:16]}") for name in store.names]


def _existing(store: Store) -> Iterator[LocalStore]:
    for root in filter(_is_ours, _roots()):
        yield from _shelves(store, root)


def save(store: Store, record: Record) -> bool:
    label = f"# A rescue copy for the ledger {printable(store.place)}\n".encode()
    for root in _roots():
        with suppress(OSError):
            durable.make_directory(root)
            if _is_ours(root):
                for shelf in _shelves(store, root):
                    durable.make_directory(shelf.place)
                    durable.replace(shelf.locate(record.slug), label + codec.encode(record))
                return True
    return False


def find(store: Store, slug: str) -> Record | None:
    try:
        found = [copy for shelf in _existing(store) if (copy := shelf.read(slug))]
    except Unreadable as error:  # not as Unreadable, whose mend replaces the ledger's record
        raise Refused(str(error), DAMAGED) from None
    return max(found, key=lambda copy: copy.attempt, default=None)


def entries(store: Store) -> list[Entry]:
    found = (entry for shelf in _existing(store) for entry in shelf.scan(parse_settled=True))
    return list({entry.slug: entry for entry in found}.values())


def every(store: Store) -> list[Record]:
    found = entries(store)
    if problem := next((entry.problem for entry in found if entry.problem), None):
        raise Refused(problem, DAMAGED)
    return [entry.record for entry in found if entry.record]


def counts(copy: Record, current: Record | None) -> bool:
    """Whether the copy knows more than the ledger."""
    if current is None or (current.state != DONE and current.attempt < copy.attempt):
        return True  # the second, when the ledger was restored from a backup
    return copy.state == DONE and current.attempt_id == copy.attempt_id and not current.settled


def discard(store: Store, slug: str) -> None:
    for shelf in _existing(store):
        durable.remove(shelf.locate(slug))
        with suppress(OSError):
            os.rmdir(shelf.place)
