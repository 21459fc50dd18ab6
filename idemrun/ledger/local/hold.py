"""Changing a record in a directory. `local` explains the files."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from idemrun.core.errors import Busy, Conflict, Refused, Taken, WriteFailed, reason
from idemrun.core.record import FAILED, Record, may_complete
from idemrun.ledger import codec
from idemrun.ledger.store import Hold
from idemrun.system import durable, host, locks

if TYPE_CHECKING:
    from idemrun.ledger.local.store import LocalStore

_RESULT_ROOM = 12 * 1024  # beyond the intent: the longest id, fully escaped, and the ending
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class LocalHold(Hold):
    def __init__(self, store: "LocalStore", slug: str) -> None:
        self._store, self._slug, self._path = store, slug, store.locate(slug)
        self._key = locks.LockFile(f"{store.place}/.{slug}.lock")
        self._life: int | None = None
        self._current: Record | None = None

    def take(self, force: bool) -> None:
        with self._store.using():
            durable.make_directory(self._store.place)
            while not self._key.take():
                if not force:
                    raise Busy("another idemrun holds the key")
                with suppress(FileNotFoundError):
                    os.unlink(self._key.path)

    def _drop_life(self) -> None:
        if self._life is not None:
            with suppress(OSError):
                os.close(self._life)  # not an unlock: the command's leftovers may share it
            self._life = None

    def release(self) -> None:
        self._drop_life()
        self._key.release()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            if not self._key.is_ours():  # `resolve --force` took it
                raise Conflict
            yield
        except OSError as error:
            raise WriteFailed(self._path, reason(error)) from None

    def _end_attempt(self) -> None:
        if self._current and self._current.attempt_id:
            durable.remove(self._store.live_file(self._current))

    def read(self) -> Record | None:
        self._current = self._store.read(self._slug)
        return self._current

    def write(self, record: Record) -> None:
        with self._changing():
            durable.replace(self._path, codec.encode(record))
        self._end_attempt()
        self._current = record

    def begin(self, intent: Record, lease: float) -> int:
        data, live = codec.encode(intent), self._store.live_file(intent)
        try:
            with self._changing():
                self._end_attempt()
                os.close(durable.create(live, bytes(len(data) + _RESULT_ROOM)))
                self._life = locks.take_inheritable(live)
                durable.replace(self._path, data)
        except WriteFailed:
            durable.remove(live)
            raise
        self._current = intent
        return self._life

    def finish(self, result: Record) -> Record:
        try:
            return self._finish(result)
        except OSError as error:
            if error.errno in _NO_ROOM and result.output is not None:
                return self.finish(result._replace(output=None, output_dropped=True))
            gone = self._store.is_missing()
            cause = "the ledger directory is gone" if gone else reason(error)
            raise WriteFailed(self._path, cause) from None

    def _finish(self, result: Record) -> Record:
        live = self._store.live_file(result)
        if result.state == FAILED:
            self._drop_life()
            if locks.is_held(live):  # leftovers: --settle must count from their end, not from now
                result = result._replace(ended_at=None)
        data = codec.encode(result)
        try:
            durable.replace_through(live, self._path, data)
        except FileNotFoundError:  # overruled, or the directory was emptied or removed
            self._retake()
            try:
                current = self.read()
            except Refused as error:
                raise WriteFailed(self._path, str(error)) from None
            if not may_complete(result, current):
                raise Taken(self._path) from None
            durable.replace(self._path, data)
        self._current = result
        return result

    def _retake(self) -> None:
        deadline = time.monotonic() + 2  # long enough for a `resolve` to let go
        while not self._key.take():
            if time.monotonic() > deadline:
                raise Taken(self._path)
            time.sleep(0.02)

    def set_aside(self) -> str:
        aside = f"{self._path}.damaged-{host.token()[:8]}"
        with self._changing():
            if os.path.isdir(self._path):  # cannot be linked, nor renamed over
                os.rename(self._path, aside)
            else:  # a link, so that there is never a moment with no record
                os.link(self._path, aside, follow_symlinks=False)
        return aside

    def remove(self) -> None:
        with self._changing():
            os.unlink(self._path)
        self._end_attempt()
