"""A ledger on any backend that offers compare-and-swap."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import islice

from idemrun.core.decision import Life
from idemrun.core.errors import Conflict, Refused, Unreadable, WriteFailed
from idemrun.core.notices import Watching
from idemrun.core.record import ATTEMPTING, CLEARED, DONE, Record
from idemrun.ledger import codec
from idemrun.ledger.shared import lease, presence
from idemrun.ledger.shared.backend import Backend, Blob, Fault, with_retries
from idemrun.ledger.shared.compare_and_swap import CompareAndSwap, few_tries, with_nonce
from idemrun.ledger.shared.lease_observations import LeaseObservations, Moment
from idemrun.ledger.shared.read_ahead import ReadAhead
from idemrun.ledger.shared.shared_hold import SharedHold
from idemrun.ledger.store import Change, Entry, Hold, Selection, Store, entry
from idemrun.system import host
from idemrun.system.caller import Caller
from idemrun.system.home import Home

MARKER = "idemrun-ledger.marker"


class SharedStore(Store):
    shared = True

    def __init__(self, backend: Backend, home: Home) -> None:
        self.backend, self.place, self.keep_output = backend, backend.place, backend.keep_output
        self._home, self._vetted = home, False
        self._announced: set[str | None] = set()
        self._ahead = ReadAhead(self.fetch, backend.many)
        self._held: list[str] = []

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (self.backend.identity,)

    def locate(self, slug: str) -> str:
        return self.backend.locate(slug + codec.SUFFIX)

    @contextmanager
    def _using(self, verb: str = "read") -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            raise Refused(f"cannot {verb} the ledger {self.place}: {fault}") from None

    def fetch(self, slugs: Collection[str]) -> dict[str, Blob]:
        names, many = [slug + codec.SUFFIX for slug in slugs], self.backend.many
        found: dict[str, Blob] = {}
        with self._using():
            for at in range(0, len(names), many):
                found |= with_retries(partial(self.backend.get, names[at : at + many]))
        return {slug: found[slug + codec.SUFFIX] for slug in slugs}

    def _decode(self, slug: str, blob: Blob) -> Record | None:
        return CompareAndSwap(self.backend, slug, blob).decode(blob)

    def read(self, slug: str) -> Record | None:
        return self._decode(slug, self.fetch([slug])[slug])

    def read_ahead(self, slugs: Iterable[str]) -> None:
        """Note the slugs that will be read soon, and stop trusting what was read ahead before."""
        self._ahead.outdate()
        self._ahead.expect(slugs)

    def read_cached(self, slug: str) -> Record | None:
        blob = self._ahead.take(slug)
        return self._decode(slug, blob) if blob else self.read(slug)

    def _vet(self) -> None:
        if not self._vetted:
            with self._using("use"):
                with_retries(self.backend.vet)
            self._vetted = True

    @contextmanager
    def hold(self, slug: str, force: bool = False) -> Iterator[Hold]:
        self._vet()
        self._ahead.outdate()
        here = presence.Presence(self._home, self.names[0], slug, force)
        hold = SharedHold(self.backend, slug, lambda: self.fetch([slug])[slug], here)
        self._held.append(slug)
        try:
            yield hold
        finally:
            self._held.remove(slug)
            hold.release()

    def lives(self, records: Sequence[Record], caller: Caller | None) -> list[Life]:
        found = {
            record.slug: lease.life_without_watching(
                record, presence.life(self._home, self.names[0], record)
            )
            for record in records
        }
        if unknown := [record for record in records if found[record.slug] is None]:
            wait = partial(self._wait, caller) if caller else None
            found.update(lease.watch(unknown, self._look, wait))
        return [found[record.slug] or Life.ALIVE for record in records]

    def _wait(self, caller: Caller, watched: list[Record], seconds: float) -> None:
        attempts = {record.attempt_id for record in watched}
        if not attempts <= self._announced:  # a wait comes back to the same one again and again
            self._announced |= attempts
            caller.tell(Watching(tuple(watched)))
        caller.sleep(seconds)

    def _look(self, slugs: list[str]) -> dict[str, lease.Look]:
        found, seen, asked = {}, LeaseObservations(self._home, self.names[0]), Moment.now()
        for slug, blob in self.fetch(slugs).items():
            record: Record | Unreadable | None
            try:
                record = self._decode(slug, blob)
            except Unreadable as error:
                record = error
            age = blob.age
            if not (isinstance(record, Record) and record.state == ATTEMPTING and blob.version):
                seen.forget(slug)
            else:
                if age < (whole := record.lease or 0):
                    age = max(age, seen.age(slug, f"{self.backend.era} {blob.version}", asked))
                # The store may have been unreachable for all that time, so that the owner could not
                # renew. A holder may act on silence, so it watches for at least half a lease.
                age = min(age, whole / 2) if slug in self._held else age
            found[slug] = lease.Look(record, age)
        return found

    def _entries(self, blobs: Iterable[tuple[str, Blob]], parse_settled: bool) -> Iterator[Entry]:
        for name, blob in blobs:
            if blob.data is not None:
                slug = name.removesuffix(codec.SUFFIX)
                yield entry(blob.data, slug, self.locate(slug), parse_settled)

    def scan(self, parse_settled: bool) -> Iterator[Entry]:
        with self._using():
            yield from self._entries(self.backend.scan(codec.SUFFIX), parse_settled)

    def slugs(self, start: str) -> set[str]:
        with self._using():
            names = [name for name in self.backend.names(start) if name.endswith(codec.SUFFIX)]
        return {name.removesuffix(codec.SUFFIX) for name in names}

    def unsettled(self) -> tuple[Counter[str], list[Entry]]:
        with self._using():
            (settled, blobs), others = self.backend.tally(codec.SUFFIX), []
            for each in self._entries(blobs, parse_settled=False):
                if each.state in (DONE, CLEARED):
                    settled[each.state] += 1
                else:
                    others.append(each)
        return settled, others

    def select(self, wanted: Selection) -> Iterator[Entry]:
        with self._using():
            for name, blob in self.backend.scan(codec.SUFFIX):
                slug = name.removesuffix(codec.SUFFIX)
                if blob.data is not None and wanted.admits(slug):
                    yield from filter(None, [wanted.entry(blob.data, slug, self.locate(slug))])

    def change_all(self, changes: Iterable[Change]) -> Iterator[Change]:
        changes = iter(changes)
        while some := {change.slug: change for change in islice(changes, self.backend.many)}:
            yield from self._change_together(some)

    def _change_together(self, changes: dict[str, Change]) -> Iterator[Change]:
        """Do as `CompareAndSwap.swap` does, for many records, in one request if the backend can."""
        wanted = {
            slug: change.record and codec.encode(with_nonce(change.record))
            for slug, change in changes.items()
        }
        found, cause = self.fetch(changes), ""
        for _ in few_tries():
            due = {slug: blob for slug, blob in found.items() if self._applies(changes[slug], blob)}
            if not due:
                return
            self._vet()
            try:
                self.backend.put(
                    {slug + codec.SUFFIX: Blob(due[slug].version, wanted[slug]) for slug in due}
                )
            except Fault as fault:
                found, cause = self.fetch(due), str(fault)
            else:
                yield from (changes[slug] for slug in due)
                return
            yield from (changes[slug] for slug in due if found[slug].data == wanted[slug])
            found = {slug: blob for slug, blob in found.items() if blob.data != wanted[slug]}
        if found:
            raise WriteFailed(self.place, cause)

    def _applies(self, change: Change, blob: Blob) -> bool:
        with suppress(Unreadable):
            return change.applies(self._decode(change.slug, blob))
        return False

    def prove(self) -> list[str]:
        self._vet()
        slug = f"doctor@{host.token()[:8]}"  # too short a hash to be any key's slug
        record, writer = Record(slug, CLEARED), CompareAndSwap(self.backend, slug, Blob())
        try:
            writer.swap(with_nonce(record), few_tries())
            written = writer.seen.data
            if self.fetch([slug])[slug].data != written:
                writer.swap(None, few_tries())
                raise Conflict
            stale = CompareAndSwap(self.backend, slug, writer.seen)
            writer.swap(with_nonce(record), few_tries())
            with suppress(Conflict):
                stale.swap(with_nonce(record), few_tries())
                raise Refused(f"the ledger {self.place} took a write that had lost a race")
            writer.swap(None, few_tries())
        except Conflict:
            raise Refused(f"the ledger {self.place} does not give back what was written") from None
        with self._using("use"):
            try:
                if not self.has_marker():
                    self.backend.put({MARKER: Blob(None, b"This is a ledger of idemrun.\n")})
            except Fault:
                if not self.has_marker():  # another `doctor` may have written it first
                    raise
        return [
            "a record can be written, read back, replaced and removed",
            "a write that has lost a race is turned away",
        ]

    def has_marker(self) -> bool:
        with self._using():
            return with_retries(partial(self.backend.get, [MARKER]))[MARKER].data is not None

    def sweep(self, apply: bool) -> list[str]:
        return presence.sweep(self._home, apply)

    def close(self) -> None:
        self.backend.close()
