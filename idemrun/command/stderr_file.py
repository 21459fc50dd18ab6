"""Evidence from a stderr that is a file. The command writes there itself, and we only read."""

import _thread
import fcntl
import os
import time
from contextlib import suppress

from idemrun.engine.evidence import KEPT, Printed, Tail

_LOOK_EVERY = 0.03


class StderrFile:
    """What the file gains is copied as it comes, since it may be rotated or added to later."""

    def __init__(self, tail: Tail) -> None:
        self._tail, self._closed = tail, False
        self._start = self._seen = os.fstat(2).st_size
        self._looking = _thread.allocate_lock()

    def prepare_for_our_death(self) -> None:
        """Keep the evidence up to date until `close`. A side thread calls this."""
        while not self._closed:
            self.catch_up()
            time.sleep(_LOOK_EVERY)

    def catch_up(self) -> None:
        """Save the end of what the file has gained since the command started."""
        with self._looking, suppress(OSError):
            if self._closed or (size := os.fstat(2).st_size) == self._seen:
                return
            if size < self._seen:  # it was truncated
                self._start = 0
            self._seen, gained = size, size - self._start
            with open(_readable_path(), "rb", buffering=0) as file:
                last = os.pread(file.fileno(), min(gained, KEPT), size - min(gained, KEPT))
            self._tail.replace(Printed(last, gained))
            self._tail.save()

    def close(self) -> None:
        try:
            self.catch_up()
        finally:
            self._closed = True


def _readable_path() -> str | bytes:
    """A path that opens our stderr for reading. On macOS, /dev/fd/2 opens it only for writing."""
    if hasattr(fcntl, "F_GETPATH"):
        return fcntl.fcntl(2, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0]
    return "/dev/fd/2"
