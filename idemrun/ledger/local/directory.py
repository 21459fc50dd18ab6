"""The files of a ledger in a directory.

    SLUG.ledger.yaml                the record
    .SLUG.lock                      the key, held by one idemrun from its read to its last write
    .SLUG.ATTEMPT.live              one attempt's own file
    .SLUG.ledger.yaml.RANDOM.tmp    a write on its way

The live file does three jobs. Its lock, which the command inherits, says that the attempt is
alive. Its size reserves room for the result. And since the result is renamed from it, whoever
overrules the attempt stops a late result just by removing it. After that rename the lock is on
the record itself, which is how the leftovers of a failed attempt keep its key busy.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from idemrun.core.errors import Refused, Unreadable, reason
from idemrun.core.record import Record
from idemrun.ledger import codec

MARKER = ".idemrun-ledger"


class Directory:
    def __init__(self, place: str) -> None:
        self.place = place
        # Links are followed once, so that a result lands in the ledger that has its intent.
        self.real = os.path.realpath(place)

    @cached_property
    def unsure_file_system(self) -> str | None:
        """The kind of the ledger's file system, if a lock on it may not reach its other mounts."""
        from idemrun.system import mounts

        kind = mounts.file_system(self.real)
        return kind if mounts.has_unsure_locks(kind) else None

    def record(self, slug: str) -> str:
        return f"{self.real}/{slug}{codec.SUFFIX}"

    def lock(self, slug: str) -> str:
        return f"{self.real}/.{slug}.lock"

    def live(self, record: Record) -> str:
        return f"{self.real}/.{record.slug}.{record.attempt_id}.live"

    def is_missing(self) -> bool:
        return not os.path.isdir(self.real)

    @contextmanager
    def using(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Refused(f"cannot use the ledger {self.place}: {reason(error)}") from None

    def names(self) -> Iterator[str]:
        with self.using(), suppress(FileNotFoundError), os.scandir(self.real) as files:
            yield from (file.name for file in files)

    def names_beginning(self, start: str) -> list[str]:
        """Faster than filtering `names`, which matters with a million files."""
        with self.using(), suppress(FileNotFoundError), os.scandir(self.real) as files:
            return [name for file in files if (name := file.name).startswith(start)]
        return []

    def read(self, slug: str) -> Record | None:
        path = self.record(slug)
        data = read_bytes(path)
        return None if data is None else codec.decode(data, slug, path)


def read_bytes(path: str) -> bytes | None:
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
