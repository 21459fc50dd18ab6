"""The stdout of a try, kept back until it is known to be the last."""

from tempfile import SpooledTemporaryFile

from idemrun.system import stdio

_IN_MEMORY = 16 * 1024 * 1024
_PIECE = 1024 * 1024


class StdoutBuffer:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def keep_off_disk(self) -> None:
        """Before the first write."""
        self._file = SpooledTemporaryFile(0)  # noqa: SIM115

    def write(self, chunk: bytes | memoryview) -> OSError | None:
        try:
            self._file.write(chunk)
        except OSError as error:
            return error
        return None

    def release(self) -> OSError | None:
        """Print it."""
        try:
            with self._file as file:
                file.seek(0)
                while piece := file.read(_PIECE):
                    stdio.write_all(1, piece)
        except OSError as error:
            return error
        return None
