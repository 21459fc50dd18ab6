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

    def outlast(self) -> None:
        """For a side thread."""
        while not self._closed:
            self.pass_on()
            time.sleep(_LOOK_EVERY)

    def pass_on(self) -> None:
        with self._looking, suppress(OSError):
            if self._closed or (size := os.fstat(2).st_size) == self._seen:
                return
            if size < self._seen:  # it was truncated
                self._start = 0
            self._seen, gained = size, size - self._start
            with open(_path(), "rb", buffering=0) as file:
                last = os.pread(file.fileno(), min(gained, KEPT), size - min(gained, KEPT))
            self._tail.replace(Printed(last, gained))
            self._tail.save()

    def close(self) -> None:
        try:
            self.pass_on()
        finally:
            self._closed = True


def _path() -> str | bytes:
    """macOS's /dev/fd gives only a copy of the descriptor, which cannot read."""
    if hasattr(fcntl, "F_GETPATH"):
        return fcntl.fcntl(2, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0]
    return "/dev/fd/2"
