"""A ledger in a directory.

    SLUG.ledger.yaml        the record
    .SLUG.lock              the key, held by one idemrun from its read to its last write
    .SLUG.ATTEMPT.live      one attempt's own file

The live file does three jobs. Its lock, which the command inherits, says that the attempt is
alive. Its size reserves room for the result. And since the result is renamed from it, whoever
overrules the attempt stops a late result just by removing it. After that rename the lock is on
the record itself, which is how the leftovers of a failed attempt keep its key busy.
"""

import errno
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property

from idemrun.core.decision import Life
from idemrun.core.errors import Refused, Unreadable, reason
from idemrun.core.outcome import Notify
from idemrun.core.record import Record
from idemrun.ledger import codec
from idemrun.ledger.store import Entry, Hold, Store, entry


class LocalStore(Store):
    def __init__(self, directory: str) -> None:
        self.place = directory

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((os.path.realpath(self.place), self.place)))

    def locate(self, slug: str) -> str:
        return f"{self.place}/{slug}{codec.SUFFIX}"

    def live_file(self, record: Record) -> str:
        return f"{self.place}/.{record.slug}.{record.attempt_id}.live"

    @contextmanager
    def using(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Refused(f"cannot use the ledger {self.place}: {reason(error)}") from None

    def _bytes(self, path: str) -> bytes | None:
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                found = os.fstat(descriptor)
                if not stat.S_ISREG(found.st_mode):
                    raise Unreadable(path, "it is not a regular file")
                if found.st_size > codec.MAX_SIZE:
                    raise Unreadable(path, "it is larger than 32 MiB")
                data = os.read(descriptor, found.st_size)
                if len(data) < found.st_size:
                    raise OSError(errno.EIO, "it changed while it was read")
                return data
            finally:
                os.close(descriptor)
        except (FileNotFoundError, NotADirectoryError):
            if os.path.islink(path):
                raise Unreadable(path, "it is a link to nothing") from None
            return None
        except OSError as error:
            raise Refused(f"cannot read {path}: {reason(error)}") from None

    def read(self, slug: str) -> Record | None:
        path = self.locate(slug)
        data = self._bytes(path)
        return None if data is None else codec.decode(data, slug, path)

    @contextmanager
    def hold(self, slug: str, force: bool = False) -> Iterator[Hold]:
        from idemrun.ledger.local.hold import LocalHold  # a skip needs none of it

        hold = LocalHold(self, slug)
        try:
            hold.take(force)
            yield hold
        finally:
            hold.release()

    def lives(self, records: Sequence[Record], notify: Notify | None) -> list[Life]:
        from idemrun.system.locks import is_held

        def life(record: Record) -> Life:
            # In the order of the rename, or the lock could slip between the two looks.
            if is_held(self.live_file(record)) or is_held(self.locate(record.slug)):
                return Life.ALIVE
            return Life.DEAD if self.read(record.slug) == record else Life.MOVED

        with self.using():
            return [life(record) for record in records]

    def _names(self) -> Iterator[str]:
        with self.using(), suppress(FileNotFoundError), os.scandir(self.place) as files:
            yield from (file.name for file in files)

    def scan(self, parse_settled: bool) -> Iterator[Entry]:
        for name in self._names():
            if name.endswith(codec.SUFFIX) and not name.startswith("."):
                slug, path = name.removesuffix(codec.SUFFIX), f"{self.place}/{name}"
                try:
                    if (data := self._bytes(path)) is not None:
                        yield entry(data, slug, path, parse_settled)
                except Refused as error:
                    yield Entry(slug, problem=str(error))

    def is_missing(self) -> bool:
        return not os.path.isdir(self.place)

    def foresee_refusal(self) -> None:
        nearest = self.place
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        with self.using():
            if not os.path.isdir(nearest):
                raise OSError(f"{nearest} is not a directory")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise OSError(f"{nearest} cannot be written")

    def prove(self) -> list[str]:
        from idemrun.ledger.local.upkeep import prove

        with self.using():
            return prove(self)

    def sweep(self, apply: bool) -> list[str]:
        from idemrun.ledger.local.upkeep import sweep

        with self.using():
            return sweep(self, [name for name in self._names() if name.startswith(".")], apply)
