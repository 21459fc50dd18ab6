"""Changing a record in a directory. `directory.py` explains the files.

A forced ruling takes the key from a holder whose write may still be under way, for any length of
time on a slow disk. Every write is the rename of a file that was made beforehand. So the new holder
removes those files, and only then trusts what it reads. The old holder checks that it still has the
lock after it makes each file.
"""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from idemrun.core.errors import Busy, Conflict, Refused, Taken, TooLarge, WriteFailed, reason
from idemrun.core.record import FAILED, Record, completed
from idemrun.ledger import codec
from idemrun.ledger.local import lock_reach
from idemrun.ledger.local.directory import Directory
from idemrun.ledger.store import Hold
from idemrun.system import durable, host, locks

_RESULT_ROOM = 22 * 1024  # beyond the intent: the longest id, fully escaped, twice, and the ending
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def holding(files: Directory, slug: str, force: bool = False) -> Iterator[Hold]:
    hold = LocalHold(files, slug)
    try:
        with files.using():
            if files.is_missing():
                durable.make_directory(files.place)  # not where a link to nothing points
            if not hold.take(force):
                raise Busy
        yield hold
    finally:
        hold.release()


def _try_overwriting(path: str) -> None:
    """Find out before the effect whether the result could be written into this file after it."""
    try:
        with open(path, "r+b", buffering=0) as file:
            file.write(b"\0")
    except PermissionError as error:
        raise OSError(
            f"its file system cannot write into an existing file ({reason(error)})"
        ) from None


class LocalHold(Hold):
    def __init__(self, files: Directory, slug: str) -> None:
        self._files, self._slug, self._path = files, slug, files.record(slug)
        self._key_lock = locks.LockFile(files.lock(slug))
        self._live_descriptor: int | None = None
        self._current: Record | None = None

    def take(self, force: bool) -> bool:
        prefix = f".{self._slug}{codec.SUFFIX}."
        if not self._key_lock.take():
            if not force:
                return False
            self._key_lock.seize(f"{self._files.real}/{prefix}{host.token()}.tmp")
        for name in self._files.names() if self._key_lock.inherited else ():
            if name.startswith(prefix) and name.endswith(".tmp") and len(name) == len(prefix) + 36:
                with suppress(FileNotFoundError):
                    os.unlink(f"{self._files.real}/{name}")
        return True

    def _close_live_descriptor(self) -> None:
        if self._live_descriptor is not None:
            with suppress(OSError):
                # Closed and not unlocked, because the command's leftovers may share it.
                os.close(self._live_descriptor)
            self._live_descriptor = None

    def release(self) -> None:
        self._close_live_descriptor()
        self._key_lock.release()

    def _require_key(self) -> None:
        if not self._key_lock.is_ours():
            raise Conflict

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            try:
                yield
            except FileNotFoundError:
                if self._files.is_missing():
                    raise
                raise Conflict from None  # a new holder has removed our file
            self._require_key()
        except OSError as error:
            raise WriteFailed(self._path, reason(error)) from None

    def _confirm(self) -> None:
        """Make sure, just before a rename, that no other write has landed or can still land.

        Raises Conflict if the key was taken or the record has changed.
        """
        self._require_key()
        # Where locks are unsure, a run on another mount may have written while we held the key.
        may_have_changed = bool(self._files.unsure_file_system)
        if self._current and not self._current.settled:
            may_have_changed = True
            with suppress(FileNotFoundError):
                os.unlink(self._files.live(self._current))
        if may_have_changed and self._files.read(self._slug) not in (self._current, None):
            raise Conflict

    def read(self) -> Record | None:
        self._current = None
        self._current = self._files.read(self._slug)
        return self._current

    def write(self, record: Record) -> None:
        with self._changing():
            if self._current and record.is_attempt_of(self._current):
                record = lock_reach.rewritten(self._files, self._current, record)
            durable.replace(self._path, codec.encode(record), self._confirm)
        self._current = record

    def begin(self, intent: Record, lease: float) -> int:
        live = self._files.live(intent)
        try:
            with self._changing():
                intent = lock_reach.marked(self._files, intent)
                data = codec.encode(intent)
                os.close(durable.create(live, bytes(len(data) + _RESULT_ROOM)))
                if self._files.unsure_file_system:
                    _try_overwriting(live)
                self._live_descriptor = locks.take_inheritable(live)
                durable.replace(self._path, data, self._confirm)
        except (WriteFailed, Conflict):
            durable.remove(live)
            raise
        self._current = intent
        return self._live_descriptor

    def finish(self, result: Record) -> Record:
        try:
            return self._finish(result)
        except (OSError, TooLarge) as error:
            no_room = not isinstance(error, OSError) or error.errno in _NO_ROOM
            if no_room and result.output is not None:
                return self.finish(result._replace(output=None, output_dropped=True))
            if not isinstance(error, OSError):
                raise
            gone = self._files.is_missing()
            cause = "the ledger directory is gone" if gone else reason(error)
            raise WriteFailed(self._path, cause) from None

    def _finish(self, result: Record) -> Record:
        live = self._files.live(result)
        if result.state == FAILED:
            self._close_live_descriptor()
            # Processes of the command still run, and the time to settle counts from their end.
            if locks.is_held(live):
                result = result._replace(ended_at=None)
            if result.ended_at is None:
                result = lock_reach.marked(self._files, result)
        try:
            durable.replace_through(live, self._path, codec.encode(result))
        except FileNotFoundError:  # overruled, or the directory was emptied, restored or removed
            return self._finish_late(result)
        self._current = result
        return result

    def _finish_late(self, result: Record) -> Record:
        deadline = time.monotonic() + 2  # long enough for a ruling to let go
        while True:
            if self.take(force=False):
                try:
                    current = self.read()
                except Refused as error:
                    raise WriteFailed(self._path, str(error)) from None
                if (merged := completed(result, current)) is None:
                    raise Taken(self._path)
                with suppress(Conflict):
                    self.write(merged)
                    return merged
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
            self._confirm()
            os.unlink(self._path)
