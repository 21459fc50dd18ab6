"""The records in a directory, as a store."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from idemrun.core.decision import Life
from idemrun.core.errors import Refused
from idemrun.core.record import ATTEMPTING, Record
from idemrun.ledger import codec
from idemrun.ledger.local.directory import MARKER, Directory, read_bytes
from idemrun.ledger.store import Entry, Hold, Selection, Store, entry
from idemrun.system.caller import Caller


class LocalStore(Store):
    def __init__(self, place: str) -> None:
        self.place, self._files = place, Directory(place)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self._files.real, self.place)))

    @property
    def address(self) -> str:
        return self._files.real

    @property
    def unsure_file_system(self) -> str | None:
        return self._files.unsure_file_system

    def locate(self, slug: str) -> str:
        return f"{self.place}/{slug}{codec.SUFFIX}"

    def read(self, slug: str) -> Record | None:
        return self._files.read(slug)

    def peek(self, slug: str) -> bytes | None:
        return read_bytes(self._files.record(slug))

    def hold(self, slug: str, force: bool = False) -> AbstractContextManager[Hold]:
        from idemrun.ledger.local.local_hold import holding  # not needed for a skip

        return holding(self._files, slug, force)

    def lives(self, records: Sequence[Record], caller: Caller | None) -> list[Life]:
        from idemrun.ledger.local.lock_reach import is_out_of_sight
        from idemrun.system.locks import is_held

        def life(record: Record) -> Life:
            # The result renames the live file to the record, and the lock moves with it. Look in
            # that order, or the lock could be missed in both places.
            if is_held(self._files.live(record)) or is_held(self._files.record(record.slug)):
                return Life.ALIVE
            if self.read(record.slug) != record:
                return Life.MOVED
            # One with a lease was copied from a shared ledger, so its lock is somewhere else.
            is_copy = record.lease and record.state == ATTEMPTING
            return Life.SILENT if is_copy or is_out_of_sight(self._files, record) else Life.DEAD

        with self._files.using():
            return [life(record) for record in records]

    def _slugs(self) -> Iterator[str]:
        for name in self._files.names():
            if name.endswith(codec.SUFFIX) and not name.startswith("."):
                yield name.removesuffix(codec.SUFFIX)

    def scan(self, parse_settled: bool) -> Iterator[Entry]:
        for slug in self._slugs():
            path = self._files.record(slug)
            try:
                if (data := read_bytes(path)) is not None:
                    yield entry(data, slug, path, parse_settled)
            except Refused as error:
                yield Entry(slug, problem=error)

    def select(self, wanted: Selection) -> Iterator[Entry]:
        for slug in filter(wanted.admits, self._slugs()):
            path = self._files.record(slug)
            try:
                data = read_bytes(path)
                if data is not None and (found := wanted.entry(data, slug, path)):
                    yield found
            except Refused as error:
                yield Entry(slug, problem=error)

    def slugs(self, start: str) -> set[str]:
        names, end = self._files.names_beginning(start), len(codec.SUFFIX)
        return {name[:-end] for name in names if name.endswith(codec.SUFFIX) and name[0] != "."}

    def is_missing(self) -> bool:
        return self._files.is_missing()

    def refuse_if_unwritable(self) -> None:
        nearest = self.place
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        with self._files.using():
            if not os.path.isdir(nearest):
                raise OSError(f"{nearest} is not a directory")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise OSError(f"{nearest} cannot be written")

    def prove(self) -> list[str]:
        from idemrun.ledger.local.upkeep import prove

        with self._files.using():
            return prove(self._files)

    def has_marker(self) -> bool:
        return os.path.exists(f"{self._files.real}/{MARKER}")

    def sweep(self, apply: bool) -> list[str]:
        from idemrun.ledger.local.upkeep import sweep

        with self._files.using():
            return sweep(self._files, apply)
