"""A reader for a pipe that the command or a descendant still holds when we are gone."""

import os
import signal
from contextlib import suppress

# If the target stops taking output, the second cat goes on emptying the pipe.
_COPY = "trap '' PIPE; command -p cat; exec >/dev/null; command -p cat"


def start(reader: int, target: int | None) -> None:
    """Start a process that copies the pipe `reader` to `target`, or to nowhere if that is None.

    The process outlives us, and ends when the last writer closes the pipe.
    """
    import subprocess

    os.set_blocking(reader, True)
    with suppress(OSError):
        subprocess.Popen(
            ["/bin/sh", "-c", _COPY],
            stdin=reader,
            stdout=subprocess.DEVNULL if target is None else target,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )


class Standby:
    """A process that starts to copy `reader` to `target` only if we die before `dismiss`.

    `reader` must be a blocking descriptor above 3. The process is started with posix_spawn,
    because importing `subprocess` could hold up the record.
    """

    def __init__(self, reader: int, target: int) -> None:
        waiting, self._lifeline = os.pipe()
        moves = [(os.POSIX_SPAWN_DUP2, *pair) for pair in ((waiting, 0), (target, 1), (reader, 3))]
        line = ("sh", "-c", f"read _; exec <&3 2>/dev/null; {_COPY}")
        try:  # in a group of its own, which the command's signals do not reach
            self._pid = os.posix_spawn("/bin/sh", line, {}, file_actions=moves, setpgroup=0)
        except OSError:
            os.close(self._lifeline)
            raise
        finally:
            os.close(waiting)

    def dismiss(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        os.close(self._lifeline)
