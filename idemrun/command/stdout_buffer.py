"""Under --tries, the stdout of one try, kept back until that try is known to be the last."""

import os
from tempfile import TemporaryFile
from typing import BinaryIO

from idemrun.system import memory, stdio

_IN_MEMORY = 16 * 1024 * 1024
_ON_DISK = 1024 * 1024 * 1024
_PIECE = 1024 * 1024


class StdoutBuffer:
    """Holds output in memory, and then in a temporary file.

    Output that it cannot hold is never dropped. It is printed, after all that was held, and from
    then on `overflowed` is true.
    """

    def __init__(self) -> None:
        self.overflowed = False
        self._start = bytearray()
        self._rest: BinaryIO | None = None
        self._rest_size, self._rest_limit = 0, _ON_DISK

    def keep_off_disk(self) -> None:
        """Never use a temporary file, as the output is secret. Call this before `write`."""
        self._rest_limit = 0

    def write(self, chunk: bytes | memoryview) -> OSError | None:
        if not self.overflowed and self._hold(chunk):
            return None
        self.overflowed = True
        return self.print() or stdio.try_write(1, chunk)

    def _hold(self, chunk: bytes | memoryview) -> bool:
        try:
            size = len(self._start) + len(chunk)
            # To grow, the bytes may have to be copied to a new place.
            if self._rest is None and size <= _IN_MEMORY and memory.can_spare(size):
                self._start += chunk
                return True
            if self._rest_size + len(chunk) > self._rest_limit:
                return False
            self._rest = self._rest or TemporaryFile(buffering=0)  # noqa: SIM115
            stdio.write_all(self._rest.fileno(), chunk)
        except (OSError, MemoryError):
            return False
        self._rest_size += len(chunk)
        return True

    def print(self) -> OSError | None:
        """Write all that is held to our stdout, and let go of it. Returns the error, if any."""
        start, rest, self._start, self._rest = self._start, self._rest, bytearray(), None
        try:
            stdio.write_all(1, memoryview(start))
            for at in range(0, self._rest_size if rest else 0, _PIECE):
                assert rest
                stdio.write_all(1, os.pread(rest.fileno(), min(_PIECE, self._rest_size - at), at))
        except OSError as error:
            return error
        finally:
            if rest:
                rest.close()
        return None
