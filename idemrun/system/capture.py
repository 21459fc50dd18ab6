"""Remembering the ends of an output of any length, and finding its id in bounded time."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress

from idemrun.core import ids
from idemrun.system.stdio import write_all

ID_SECONDS = 0.1
_SHORT = 2048  # in an output up to this size, a search heeds its alarm within milliseconds

Search = Callable[[], str | None]


class Capture:
    """The first `keep` bytes of an output, and at least `ids.WINDOW` bytes of each of its ends."""

    def __init__(self, keep: int = 0) -> None:
        self.size = 0
        self.is_intact = True  # whoever loses a part of the output sets this to False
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

    def fits(self, limit: int) -> bool:
        return self.is_intact and self.size <= limit

    def whole(self, limit: int) -> bytes | None:
        """All of the output if it fits in `limit`, and never a part."""
        return bytes(self._head) if self.fits(limit) else None

    def texts(self) -> list[bytes]:
        """The whole output, or its beginning and its end if the middle was dropped."""
        if not self.is_intact:
            return [b""]
        head, tail = bytes(self._head), bytes(self._tail)
        if len(head) + len(tail) == self.size:
            return [head + tail]
        # Whole lines only: a line that was cut could hold half an id.
        return [head[: head.rfind(b"\n") + 1], tail.partition(b"\n")[2]]

    def last_line(self) -> str | None:
        return ids.last_line(self.texts()[-1])

    def find(self, finder: ids.Finder) -> str | None:
        return find_in_time(finder, self.texts())


def find_in_time(finder: ids.Finder, texts: list[bytes]) -> str | None:
    """The first id in `texts`, or None if the finder fails or needs more than ID_SECONDS.

    To have no id is better than a record held up by a runaway pattern, or lost to its error.
    """
    size = sum(map(len, texts))
    return search_in_time(lambda: next(filter(None, map(finder, texts)), None), size)


def search_in_time(search: Search, size: int) -> str | None:
    """The short answer of a search through `size` bytes, or None if it fails or is too slow."""
    with suppress(Exception):
        if size <= _SHORT:
            with suppress(ValueError):  # only the main thread can have a signal handler
                return _search_under_alarm(search, _give_up)
        return _search_in_child_process(search)
    return None


def _give_up(*_: object) -> None:
    raise TimeoutError


def _search_under_alarm(search: Search, alarm: Callable[..., None] | signal.Handlers) -> str | None:
    """Search until `alarm` stops us. The limit is on processor time, so a busy host loses no id."""
    previous = signal.signal(signal.SIGPROF, alarm)
    mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGPROF})
    found = None
    with suppress(Exception):
        signal.setitimer(signal.ITIMER_PROF, ID_SECONDS)
        try:
            found = search()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    signal.signal(signal.SIGPROF, previous)
    return found


def _search_in_child_process(search: Search) -> str | None:
    """Search in a process that the kernel can end: on a long line, `re` runs no signal handler."""
    reader, writer = os.pipe()
    with open(reader, "rb") as answer:
        try:
            if (pid := os.fork()) == 0:
                try:
                    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
                    found = _search_under_alarm(search, signal.SIG_DFL)
                    write_all(writer, (found or "").encode())
                finally:
                    os._exit(0)
        finally:
            os.close(writer)
        os.waitpid(pid, 0)  # an id fits in a pipe
        os.set_blocking(reader, False)
        return (answer.read() or b"").decode() or None
