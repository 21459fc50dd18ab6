"""A reader for a pipe that the command or a descendant still holds when we are gone."""

import os
import signal
from contextlib import suppress

_RELAY = "trap '' PIPE; command -p cat; exec >/dev/null; command -p cat"


def leave(reader: int, target: int | None) -> None:
    """It copies to the descriptor `target`, or to nowhere, and ends when the pipe is let go."""
    import subprocess

    os.set_blocking(reader, True)
    with suppress(OSError):
        subprocess.Popen(
            ["/bin/sh", "-c", _RELAY],
            stdin=reader,
            stdout=subprocess.DEVNULL if target is None else target,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )


class Standby:
    """A relay that does nothing unless we die before it is dismissed.

    `reader` must block, and be above 3. Importing `subprocess` could hold up the record.
    """

    def __init__(self, reader: int, target: int) -> None:
        waiting, self._lifeline = os.pipe()
        moves = [(os.POSIX_SPAWN_DUP2, *pair) for pair in ((waiting, 0), (target, 1), (reader, 3))]
        line = ("sh", "-c", f"read _; exec <&3 2>/dev/null; {_RELAY}")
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
