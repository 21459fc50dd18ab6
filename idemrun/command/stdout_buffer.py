"""Under --tries, the stdout of one try, kept back until that try is known to be the last."""

from tempfile import SpooledTemporaryFile

from idemrun.system import stdio

_IN_MEMORY = 16 * 1024 * 1024
_PIECE = 1024 * 1024


class StdoutBuffer:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def keep_off_disk(self) -> None:
        """Never spill to a temporary file, as the output is secret. Call this before `write`."""
        self._file = SpooledTemporaryFile(0)  # noqa: SIM115

    def write(self, chunk: bytes | memoryview) -> OSError | None:
        try:
            self._file.write(chunk)
        except OSError as error:
            return error
        return None

    def print(self) -> OSError | None:
        """Write everything to our stdout and close the buffer. Returns the error, if any."""
        try:
            with self._file as file:
                file.seek(0)
                while piece := file.read(_PIECE):
                    stdio.write_all(1, piece)
        except OSError as error:
            return error
        return None
