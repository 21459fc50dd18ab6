"""What is known about a key, from its record and its rescue copy together."""

from contextlib import AbstractContextManager, suppress

from idemrun.core import keys
from idemrun.core.errors import Busy, Conflict, Refused, Vanished
from idemrun.core.record import DONE, Record
from idemrun.ledger import rescue
from idemrun.ledger.store import Hold, Store
from idemrun.system import host


def recall(
    store: Store, key: str, hold: Hold | None = None, tidy: bool = True
) -> tuple[Record | None, bool]:
    """The record that counts, and whether it comes from a rescue copy.

    With `hold`, such a copy is moved into the ledger. `tidy` removes a copy that is spent.
    """
    slug = keys.slug(key)
    # The copy first: judged by an older record, a copy that counts could look spent.
    copy = rescue.find(store, slug)
    try:
        record = hold.read() if hold else store.read(slug)
    except Refused as error:
        if copy and copy.state == DONE:
            named = f" (id {copy.remote_id})" if copy.remote_id else ""
            error.advice = (*error.advice, f"A rescue copy says that it has succeeded{named}.")
        raise
    rescued = bool(copy and rescue.counts(copy, record))
    if rescued:
        record = copy
    if record and record.key not in (None, key):
        raise Refused(
            f"{store.locate(slug)} holds the key {record.key!r}, not this one (a disk that "
            "ignores case, or a copied file)",
            "If it is this action's record, correct its key and slug. If not, choose another key.",
        )
    if hold and record and rescued:
        record = record.logged("recorded from a rescue copy", host.stamp())
        hold.write(record)
        rescue.discard(store, slug)
    elif tidy and copy and not rescued and record and record.settled:
        rescue.discard(store, slug)
    return record, rescued


def refuse_if_vanished(store: Store) -> None:
    """A new, empty ledger in place of a lost one would let every other key run again."""
    if store.is_missing() and (copies := rescue.entries(store)):
        raise Vanished(store.place, copies[0].record.name if copies[0].record else copies[0].slug)


def holding(store: Store, key: str, force: bool = False) -> AbstractContextManager[Hold]:
    refuse_if_vanished(store)
    return store.hold(keys.slug(key), force)


def complete(store: Store, key: str) -> bool:
    """Try to move a rescue copy into its ledger."""
    with suppress(Refused, Busy, Conflict), holding(store, key) as hold:
        recall(store, key, hold)
        return True
    return False
