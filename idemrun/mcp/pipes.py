"""Reading lines from an MCP client or server, and writing lines to one."""

import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue

from idemrun.core.errors import Refused
from idemrun.system import stdio, threads

_BACKLOG = 64 * 1024 * 1024


def in_thread(work: Callable[[], object], task: str) -> None:
    """Start `work`, or raise Refused. `task` completes "cannot ...", for a message."""

    def run() -> None:
        try:
            work()
        except Exception as error:
            stdio.try_write(2, f"idemrun: cannot {task}: {error!r}\n".encode(errors="replace"))

    if not threads.start(run):
        raise Refused(f"cannot {task}: the system has no thread to give")


def lines(descriptor: int) -> Iterator[bytes]:
    """Yield each line with its line ending. The last line may have none."""
    begun: list[bytes] = []
    while chunk := _read(descriptor):
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            yield b"".join((*begun, piece, b"\n"))
            begun.clear()
        begun.append(rest)
    if last := b"".join(begun):
        yield last


def _read(descriptor: int) -> bytes:
    with suppress(OSError):
        while True:
            try:
                return os.read(descriptor, 1 << 16)
            except BlockingIOError:
                select.select([descriptor], [], [])
    return b""


class Outbox:
    """Writes lines in a thread of its own, so that a peer that does not read delays no record."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._backlog = descriptor, 0
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._room = threading.Condition()
        self.closed = threading.Event()
        in_thread(self._write, "pass messages on")

    def put(self, line: bytes) -> None:
        with self._room:
            self._room.wait_for(lambda: self._backlog < _BACKLOG)
            self._backlog += len(line)
        self._queue.put(line)

    def close(self) -> None:
        """Close the pipe once every line that was put has been written."""
        self._queue.put(None)

    def _write(self) -> None:
        while True:
            if (line := self._queue.get()) is None:
                if not self.closed.is_set():
                    # Not a plain close: the next file to be opened would get the number.
                    with suppress(OSError, MemoryError), open(os.devnull, "wb") as nowhere:
                        os.dup2(nowhere.fileno(), self._descriptor, inheritable=False)
                    self.closed.set()
                continue
            with suppress(MemoryError):  # others wait for this thread, so it must not end
                stdio.try_write(self._descriptor, line)
            with self._room:
                self._backlog -= len(line)
                self._room.notify_all()
