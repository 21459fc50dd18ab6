"""What an attempt leaves for whoever must decide about it: its directory and its last output.

stderr carries tokens, so this is a private file on the attempt's host, and never part of a record.
It is named after the attempt, and holds NUL-ended texts followed by a slot for each stream:

    MAGIC  the key's mark in its ledger  the key  the directory  [size, last bytes] x 2

A slot is overwritten in place, so the file is bounded at all times. Nothing is synced: it outlives
any process, but perhaps not a power cut. No failure here is ever an error.

An attempt may also keep the data that its check is given; see engine/recheck.py. That is a second
file, with the same four texts followed by JSON. It is synced before the intent is written.
"""

import _thread
import os
from collections.abc import Iterator
from contextlib import suppress

from idemrun.core.errors import Refused
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import Record
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.local.directory import read_bytes
from idemrun.system import durable, host

KEPT = 4096
_MAGIC = b"idemrun evidence 1"
_DATA_MAGIC, _DATA_SUFFIX = b"idemrun check data 1", ".check"
_SIZE = 8  # bytes that say how long the whole stream was
_PLACE = "evidence"


class Printed(NamedTuple):
    last: bytes
    size: int


class Evidence(NamedTuple):
    path: str
    mark: str
    key: str
    directory: str
    stdout: Printed
    stderr: Printed
    check_data: bytes = b""


class Tail:
    """The end of one stream. `add` touches only memory, and may run beside `save`."""

    def __init__(self, descriptor: int, offset: int) -> None:
        self._descriptor: int | None = descriptor
        self._offset = offset
        self._printed = self._saved = Printed(b"", 0)
        self._saving = _thread.allocate_lock()

    def add(self, chunk: bytes | memoryview) -> None:
        last, size = self._printed
        self._printed = Printed((last + chunk[-KEPT:])[-KEPT:], size + len(chunk))

    def replace(self, printed: Printed) -> None:
        self._printed = printed

    def save(self) -> None:
        with self._saving, suppress(OSError):
            if self._descriptor is not None and (now := self._printed).size != self._saved.size:
                self._saved = now
                os.pwrite(self._descriptor, now.size.to_bytes(_SIZE) + now.last, self._offset)

    def close(self) -> None:
        """A thread that is still about must not write to whatever gets the descriptor next."""
        with self._saving:
            self._descriptor = None


class Trail:
    """The evidence of an attempt that is under way."""

    def __init__(self, path: str, header: bytes) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self.stdout = Tail(self._descriptor, len(header))
        self.stderr = Tail(self._descriptor, len(header) + _SIZE + KEPT)
        try:
            os.write(self._descriptor, header)
        except OSError:
            self.discard()
            raise

    def close(self) -> None:
        self.stdout.close()
        self.stderr.close()
        if (descriptor := self._descriptor) >= 0:
            self._descriptor = -1
            with suppress(OSError):
                os.close(descriptor)

    def discard(self) -> None:
        durable.remove(self._path)
        self.close()


def _header(magic: bytes, ledger: Ledger, intent: Record) -> bytes:
    texts = (ledger.mark(intent.name), intent.name, host.working_directory())
    return b"\0".join((magic, *(text.encode(errors="surrogateescape") for text in texts), b""))


def begin(ledger: Ledger, intent: Record) -> Trail | None:
    header = _header(_MAGIC, ledger, intent)
    for place in ledger.home.made(_PLACE):
        with suppress(OSError):
            return Trail(f"{place}/{intent.attempt_id}", header)
    return None


def keep_check_data(ledger: Ledger, intent: Record, data: object) -> str | None:
    """Returns the path of the file, if one could be written."""
    import json

    whole = _header(_DATA_MAGIC, ledger, intent) + json.dumps(data).encode()
    for place in ledger.home.made(_PLACE):
        with suppress(OSError):
            durable.replace(path := f"{place}/{intent.attempt_id}{_DATA_SUFFIX}", whole)
            return path
    return None


def check_data(ledger: Ledger, record: Record) -> object:
    """What the record's latest attempt kept for its check on this host, or None."""
    import json

    for path in _paths(ledger, record.attempt_id):
        if (found := _read(path + _DATA_SUFFIX)) and found.key == record.name:
            with suppress(ValueError, RecursionError):
                return json.loads(found.check_data)
    return None


def has_check_data(ledger: Ledger, record: Record, data: object) -> bool:
    """Whether the record's latest attempt kept exactly this data."""
    import json

    return json.dumps(check_data(ledger, record)) == json.dumps(data)


def _paths(ledger: Ledger, attempt_id: object) -> list[str]:
    """The id comes from a ledger, so it must not be able to name another file."""
    is_name = isinstance(attempt_id, str) and attempt_id.isalnum()
    return [f"{place}/{attempt_id}" for place in ledger.home.existing(_PLACE)] if is_name else []


def discard(ledger: Ledger, record: Record) -> None:
    """Delete the evidence of the record's latest attempt, and of those in its history."""
    attempts = [record.attempt_id, *(event.get("attemptId") for event in record.history)]
    for attempt_id in {each for each in attempts if isinstance(each, str)}:
        for path in _paths(ledger, attempt_id):
            for each in (path, path + _DATA_SUFFIX):
                if os.access(each, os.F_OK) and _read(each):  # every skip asks, and few have any
                    durable.remove(each)


def discard_check_data(ledger: Ledger, record: Record) -> None:
    """For a key that has been cleared. The last output of its attempt may still be of interest."""
    for path in _paths(ledger, record.attempt_id):
        durable.remove(path + _DATA_SUFFIX)


def find(ledger: Ledger, record: Record) -> Evidence | None:
    """The evidence of the record's latest attempt, if this host has it."""
    return next(filter(None, map(_read, _paths(ledger, record.attempt_id))), None)


def attempt_ids(ledger: Ledger) -> set[str]:
    """The attempts, in any ledger, of which this host may have kept something."""
    found: set[str] = set()
    for place in ledger.home.existing(_PLACE):
        with suppress(OSError):
            found.update(name.removesuffix(_DATA_SUFFIX) for name in os.listdir(place))
    return found


def listed(ledger: Ledger) -> Iterator[Evidence]:
    """Every file that is provably evidence, and about this ledger."""
    for place in ledger.home.existing(_PLACE):
        with suppress(OSError):
            for name in sorted(os.listdir(place)):
                if (found := _read(f"{place}/{name}")) and found.mark == ledger.mark(found.key):
                    yield found


def _read(path: str) -> Evidence | None:
    with suppress(Refused, ValueError):
        magic, mark, key, directory, slots = (read_bytes(path) or b"").split(b"\0", 4)
        names = path, mark.decode(), key.decode(), os.fsdecode(directory)
        if magic == _MAGIC:
            return Evidence(*names, _printed(slots), _printed(slots[_SIZE + KEPT :]))
        if magic == _DATA_MAGIC:
            return Evidence(*names, Printed(b"", 0), Printed(b"", 0), slots)
    return None


def _printed(slot: bytes) -> Printed:
    size = int.from_bytes(slot[:_SIZE])
    return Printed(slot[_SIZE : _SIZE + min(size, KEPT)], size)
