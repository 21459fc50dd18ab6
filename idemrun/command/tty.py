"""A pseudo-terminal in place of the pipe for the command's stdout.

It is not the command's controlling terminal, so stdin, /dev/tty and job control stay the caller's.
"""

import os
import re
import termios
from contextlib import suppress

from idemrun.system.capture import Capture

_SIZE = (24, 80)
_OUTPUT_FLAGS = 1
# Control sequences such as colours, strings such as links and titles, and short escapes.
_CODES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?|[ -/]*[0-~])")


def open_pair() -> tuple[int, int]:
    """The end to read and the end to write. Bytes pass unchanged: no CR is put before a LF."""
    reader, writer = os.openpty()
    settings = termios.tcgetattr(writer)
    settings[_OUTPUT_FLAGS] &= ~termios.OPOST
    termios.tcsetattr(writer, termios.TCSANOW, settings)
    termios.tcsetwinsize(writer, _size())
    return reader, writer


def without_pagers(environment: dict[str, str]) -> dict[str, str]:
    """Turn pagers off. One would wait for a key, and its screen would be taken for the output."""
    named = (name for name in environment if name.endswith("PAGER"))
    return environment | dict.fromkeys(("PAGER", "GIT_PAGER", *named), "cat")


def _size() -> tuple[int, int]:
    """The rows and columns of our own terminal, if we have one."""
    for descriptor in (1, 2, 0):
        with suppress(termios.error):
            if all(size := termios.tcgetwinsize(descriptor)):
                return size
    return _SIZE


class TerminalCapture(Capture):
    """Keeps the output as it was printed, but leaves out terminal codes when finding the id."""

    def texts(self) -> list[bytes]:
        return [_CODES.sub(b"", end) for end in super().texts()]
