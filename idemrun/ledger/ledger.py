"""A ledger as the engine sees it: a store, with this user's rescue copies taken into account."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from idemrun.core import keys
from idemrun.core.decision import Life
from idemrun.core.errors import (
    Busy,
    Conflict,
    DamagedCopy,
    NoLedger,
    Refused,
    Vanished,
    WriteFailed,
)
from idemrun.core.known import Known, RescueCopy, Weight, combine, weigh
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import CLEARED, DONE, Record
from idemrun.ledger.rescue import Rescue
from idemrun.ledger.store import Change, Entry, Hold, Selection, Store
from idemrun.system import host, lineage
from idemrun.system.caller import Caller
from idemrun.system.home import Home

_Read = Callable[[str], Record | None]


class Listed(NamedTuple):
    """One key in a listing. With neither `known` nor `problem`, it was only counted."""

    slug: str
    state: str | None = None
    known: Known | None = None
    problem: Refused | None = None


class Ledger:
    def __init__(self, store: Store, home: Home) -> None:
        self.store, self.home, self._rescue = store, home, Rescue(store, home)
        self._exists = self.has_warned_of_locks = False

    def close(self) -> None:
        self.store.close()

    def mark(self, key: str) -> str:
        """The environment mark that the commands and checks of this key carry. See
        system/lineage.py.
        """
        return lineage.key_mark(self.store.names[0], keys.slug(key))

    def read_ahead(self, upcoming: Iterable[str]) -> None:
        self.store.read_ahead(map(keys.slug, upcoming))

    def read(self, key: str, tidy: bool = False) -> Known:
        """What is known about the key, read without holding it. `tidy` also deletes spent rescue
        copies.
        """
        return self._known(key, self.store.read, tidy)[0]

    def read_cached(self, key: str) -> Known:
        """Like `read`, but the record may have been read ahead. Use it only to decide on a skip."""
        return self._known(key, self.store.read, True, self.store.read_cached)[0]

    def _known(
        self, key: str, read: _Read, tidy: bool, read_cached: _Read | None = None
    ) -> tuple[Known, list[RescueCopy]]:
        slug = keys.slug(key)
        copies = self._rescue.find(slug)  # first: against an older record a copy could look spent
        try:
            stored = (read if copies else read_cached or read)(slug)
        except Refused as error:
            for copy in (copy.record for copy in copies if copy.record.state == DONE):
                named = f" (id {copy.remote_id})" if copy.remote_id else ""
                error.advice = (*error.advice, f"A rescue copy says that it has succeeded{named}.")
            raise
        known = combine(stored, copies)
        for record in (stored, known.record):
            if record and record.key not in (None, key):
                raise Refused(
                    f"{self.store.locate(slug)} holds the key {record.key!r}, not this one (a disk "
                    "that ignores case, or a copied file)",
                    "If it is this action's record, correct its key and slug. If not, choose "
                    "another key.",
                )
        if tidy:
            self._delete_spent_copies(copies, stored)
        return known, copies

    def _delete_spent_copies(self, copies: Iterable[RescueCopy], stored: Record | None) -> None:
        """Delete the rescue copies that the ledger has caught up with. Nothing else deletes one."""
        for copy in copies:
            if weigh(copy, stored) is Weight.SPENT:
                self._rescue.discard(copy)

    def lives(self, known: Sequence[Known], caller: Caller | None) -> list[Life]:
        """For each key, whether its stored attempt is still alive. See `Store.lives`."""
        open_ = {
            at: each.stored
            for at, each in enumerate(known)
            if each.stored and not each.stored.settled and not each.done
        }
        found = self.store.lives(list(open_.values()), caller) if open_ else []
        by_position = dict(zip(open_, found, strict=True))
        return [by_position.get(at, Life.DEAD) for at in range(len(known))]

    def slugs(self, start: str) -> set[str]:
        return self.store.slugs(start) | {s for s in self._rescue.slugs() if s.startswith(start)}

    def rescued_slugs(self) -> set[str]:
        return self._rescue.slugs()

    def has_vanished(self) -> bool:
        return self.store.is_missing() and bool(self._rescue.slugs())

    def refuse_if_vanished(self) -> None:
        """A new, empty ledger in place of a lost one would let every other key run again."""
        if self.has_vanished():
            witness = next(self.scan(parse_settled=True), None)
            record = witness and witness.known and witness.known.record
            raise Vanished(self.store.address, record.name if record else min(self._rescue.slugs()))

    def refuse_if_new(self) -> None:
        store = self.store
        self._exists = self._exists or store.has_marker() or any(True for _ in store.scan(False))
        if not self._exists:
            raise NoLedger(store.place)

    @contextmanager
    def hold(self, key: str, force: bool = False) -> Iterator["Held"]:
        self.refuse_if_vanished()
        with self.store.hold(keys.slug(key), force) as hold:
            yield Held(self, key, hold)

    def complete(self, key: str) -> bool:
        """Try to move a rescued success into the ledger."""
        with suppress(Refused, Busy, Conflict), self.hold(key) as held:
            known = held.read()
            if known.record and known.done and known.rescued:
                held.write(known.record.logged("recorded from a rescue copy", host.stamp()))
            return known.done
        return False

    def scan(self, parse_settled: bool) -> Iterator[Listed]:
        """Every key, in any order. What cannot be read is an entry, not an error."""
        return self._with_copies(self.store.scan(parse_settled), self._rescue.slugs())

    def select(self, wanted: Selection) -> Iterator[Listed]:
        """Like `scan`, for the keys that are wanted. An unreadable record may be included."""
        for each in self._with_copies(self.store.select(wanted), self._rescue.slugs()):
            record = each.known.record if each.known else None
            if wanted.admits(each.slug, record.name if record else None):
                yield each

    def attention(self) -> tuple[Counter[str], Iterator[Listed]]:
        """The number of settled records in each state, and each unsettled or rescued key."""
        rescued = self._rescue.slugs()
        settled, others = self.store.unsettled()
        for slug in rescued.difference(each.slug for each in others):
            with suppress(Refused):
                if (record := self.store.read(slug)) and record.settled:
                    settled[record.state] -= 1  # it is listed, with its copies
        return +settled, self._with_copies(others, rescued)

    def _with_copies(self, entries: Iterable[Entry], rescued: set[str]) -> Iterator[Listed]:
        for slug, state, record, problem in entries:
            if problem or slug not in rescued:
                rescued.discard(slug)
                yield Listed(slug, state, record and Known(record, record), problem)
        for slug in sorted(rescued):
            try:
                known = self.listed(slug)
            except Refused as error:
                yield Listed(slug, problem=error)
                continue
            if known.record:
                yield Listed(slug, known.record.state, known)

    def listed(self, slug: str) -> Known:
        """Like `read`, for when only the record's slug is known and not its key."""
        copies = self._rescue.find(slug)
        return combine(self.store.read(slug), copies)

    def change_all(self, changes: Iterable[Change]) -> Iterator[Change]:
        """Like `Store.change_all`, but each change is tested on the record with its rescue copies.

        A record is left as it is while a rescue copy still adds something to it.
        """
        rescued = self._rescue.slugs()

        def judged(change: Change) -> Change:
            def applies(stored: Record | None) -> bool:
                with suppress(DamagedCopy):
                    known = combine(stored, copies := self._rescue.find(change.slug))
                    self._delete_spent_copies(
                        copies, stored
                    )  # with the record gone, these would count again
                    return change.applies(known.record) and not known.copies
                return False

            return change._replace(applies=applies) if change.slug in rescued else change

        return self.store.change_all(map(judged, changes))


class Held:
    """The right to change one key, starting with `read`. See `Hold`."""

    def __init__(self, ledger: Ledger, key: str, hold: Hold) -> None:
        self._ledger, self._key, self._hold = ledger, key, hold
        self._copies: list[RescueCopy] = []
        self.tracks, self.set_aside = hold.tracks, hold.set_aside

    def read(self) -> Known:
        known, self._copies = self._ledger._known(self._key, lambda _: self._hold.read(), tidy=True)
        return known

    def write(self, record: Record) -> None:
        self._hold.write(record)
        self._ledger._delete_spent_copies(self._copies, record)

    def begin(self, intent: Record, lease: float) -> int | None:
        descriptor = self._hold.begin(intent, lease)
        self._ledger._delete_spent_copies(self._copies, intent)
        return descriptor

    def has_new_copy(self) -> bool:
        """Whether a result that could not get the key was saved since `read`."""
        with suppress(DamagedCopy):
            found = self._ledger._rescue.find(keys.slug(self._key))
            return any(copy not in self._copies for copy in found)
        return True

    def finish(self, result: Record) -> tuple[Record, WriteFailed | None, bool]:
        """Write the result, or else try to save a rescue copy of it.

        Returns the record, the error if it was not written, and whether a rescue copy was saved.
        """
        try:
            return self._hold.finish(result), None, False
        except WriteFailed as error:
            # "No effect" is worth keeping only as a witness that the ledger has vanished.
            wanted = result.state != CLEARED or self._ledger.store.is_missing()
            return result, error, wanted and self.rescue(result)

    def rescue(self, result: Record) -> bool:
        return self._ledger._rescue.save(result)
