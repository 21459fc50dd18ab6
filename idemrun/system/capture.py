"""Remembering the ends of an output of any length, and finding its id in bounded time."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress

from idemrun.core import ids
from idemrun.system.stdio import write_all

ID_SECONDS = 0.1
_SHORT = 2048  # in an output up to this size, a search heeds its alarm within milliseconds


class Capture:
    """The first `keep` bytes of an output, and at least `ids.WINDOW` bytes of each of its ends."""

    def __init__(self, keep: int = 0) -> None:
        self.size = 0
        self._limit = max(keep, ids.WINDOW)
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, chunk: bytes | memoryview) -> None:
        self.size += len(chunk)
        if room := self._limit - len(self._head):
            self._head += chunk[:room]
        self._tail += chunk[room:]
        if len(self._tail) > 2 * ids.WINDOW:
            del self._tail[: -ids.WINDOW]

    def whole(self, limit: int) -> bytes | None:
        """All of the output if it fits in `limit`, and never a part."""
        return bytes(self._head) if self.size <= limit else None

    def _ends(self) -> list[bytes]:
        """The whole output, or its beginning and its end if the middle was dropped."""
        head, tail = bytes(self._head), bytes(self._tail)
        if len(head) + len(tail) == self.size:
            return [head + tail]
        # Whole lines only: a line that was cut could hold half an id.
        return [head[: head.rfind(b"\n") + 1], tail.partition(b"\n")[2]]

    def last_line(self) -> str | None:
        return ids.last_line(self._ends()[-1])

    def find(self, finder: ids.Finder) -> str | None:
        return find_in_time(finder, self._ends())


def find_in_time(finder: ids.Finder, texts: list[bytes]) -> str | None:
    """The first id in `texts`, or None if the finder fails or needs more than ID_SECONDS.

    To have no id is better than a record held up by a runaway pattern, or lost to its error.
    """
    with suppress(Exception):
        if sum(map(len, texts)) <= _SHORT:
            with suppress(ValueError):  # only the main thread can have a signal handler
                return _find_under_alarm(finder, texts, _give_up)
        return _find_in_child_process(finder, texts)
    return None


def _give_up(*_: object) -> None:
    raise TimeoutError


def _find_under_alarm(
    finder: ids.Finder, texts: list[bytes], alarm: Callable[..., None] | signal.Handlers
) -> str | None:
    """Search until `alarm` stops us. The limit is on processor time, so a busy host loses no id."""
    previous = signal.signal(signal.SIGPROF, alarm)
    mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGPROF})
    found = None
    with suppress(Exception):
        signal.setitimer(signal.ITIMER_PROF, ID_SECONDS)
        try:
            found = next(filter(None, map(finder, texts)), None)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    signal.signal(signal.SIGPROF, previous)
    return found


def _find_in_child_process(finder: ids.Finder, texts: list[bytes]) -> str | None:
    """Search in a process that the kernel can end: on a long line, `re` runs no signal handler."""
    reader, writer = os.pipe()
    with open(reader, "rb") as answer:
        try:
            if (pid := os.fork()) == 0:
                try:
                    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                    found = _find_under_alarm(finder, texts, signal.SIG_DFL)
                    write_all(writer, (found or "").encode())
                finally:
                    os._exit(0)
        finally:
            os.close(writer)
        os.waitpid(pid, 0)  # an id fits in a pipe
        os.set_blocking(reader, False)
        return (answer.read() or b"").decode() or None
