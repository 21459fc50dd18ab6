"""A reader for a pipe that a descendant of the command still holds when we are done."""

import os
import subprocess
from contextlib import suppress

_RELAY = "trap '' PIPE; command -p cat; exec >/dev/null; command -p cat"


def leave(reader: int, target: int | None) -> None:
    """It copies to the descriptor `target`, or to nowhere, and ends when the pipe is let go."""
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
