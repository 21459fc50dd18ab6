"""Rescue copies: results that their ledger could not take, kept in a second per-user place.

The copies for one ledger lie in a folder that is named by a hash of the ledger's name.
`core.record.reconcile` decides what a copy means for its key.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from idemrun.core import keys
from idemrun.core.errors import DamagedCopy, Refused
from idemrun.core.known import RescueCopy
from idemrun.core.quoting import printable
from idemrun.core.record import Record
from idemrun.ledger import codec
from idemrun.ledger.local.directory import read_bytes
from idemrun.ledger.store import Store
from idemrun.system import durable
from idemrun.system.home import Home

# A second copy of one key has its attempt's id at the end, so that it never replaces the first.
_NAME = re.compile(r"([^.].*)\.ledger\.yaml(?:\.[0-9a-f]{32})?")
_SAVED_FOR = "savedFor"


class Rescue:
    def __init__(self, store: Store, home: Home) -> None:
        self._store, self._home = store, home
        self._folders = [keys.digest(os.fsencode(name))[:16] for name in store.names]

    def save(self, record: Record) -> bool:
        """Write a rescue copy, and return whether that worked.

        If a symbolic link led to the ledger, a second copy goes under the link's name, because the
        link may not resolve once the ledger is gone.
        """
        label = f"# A rescue copy for the ledger {printable(self._store.address)}\n".encode()
        for root in self._home.made("rescue"):
            with suppress(OSError, Refused):
                for at, folder in enumerate(self._folders):
                    copy = record.detailed({_SAVED_FOR: self._folders[0]} if at else {})
                    durable.make_directory(f"{root}/{folder}")
                    _put(f"{root}/{folder}", copy, label + codec.encode(copy))
                return True
        return False

    def _files(self, folders: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The slug and the path of each copy."""
        for folder in (
            f"{root}/{name}" for root in self._home.existing("rescue") for name in folders
        ):
            try:
                names = os.listdir(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise DamagedCopy(f"cannot read {folder}: {error.strerror}") from None
            for match in filter(None, map(_NAME.fullmatch, sorted(names))):
                yield match[1], f"{folder}/{match[0]}"

    def slugs(self) -> set[str]:
        return {slug for slug, _ in self._files(self._folders[:1])}

    def find(self, slug: str) -> list[RescueCopy]:
        """The rescue copies of one key.

        Only the ledger's real name is searched, because a link may have led to another ledger when
        a copy was saved under the link's name.
        """
        found = []
        for path in (path for name, path in self._files(self._folders[:1]) if name == slug):
            if record := _read(slug, path):
                details = dict(record.details)
                foreign = bool(details.pop(_SAVED_FOR, None)) and not self._store.is_missing()
                found.append(RescueCopy(record._replace(details=details), path, foreign))
        return found

    def discard(self, copy: RescueCopy) -> None:
        """Delete a rescue copy, and any copy of the same attempt under the name of a link."""
        paths = [copy.path]
        with suppress(DamagedCopy):
            for slug, path in self._files(self._folders[1:]):
                twin = slug == copy.record.slug and _read(slug, path)
                paths += [path] if twin and twin.is_attempt_of(copy.record) else []
        for path in paths:
            durable.remove(path)
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))


def _read(slug: str, path: str) -> Record | None:
    try:
        data = read_bytes(path)
        return None if data is None else codec.decode(data, slug, path)
    except Refused as error:
        raise DamagedCopy(str(error)) from None


def _put(folder: str, copy: Record, data: bytes) -> None:
    first = f"{folder}/{copy.slug}{codec.SUFFIX}"
    with suppress(DamagedCopy):
        if (there := _read(copy.slug, first)) and there.is_attempt_of(copy):
            return durable.replace(first, data)
    own = f"{first}.{copy.attempt_id}"
    durable.replace(own, data)
    with suppress(OSError):  # unlike a rename, this fails if the name is taken
        os.link(own, first)
        durable.sync_directory(folder)
        os.unlink(own)
