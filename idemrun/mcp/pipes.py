"""Reading lines from an MCP client or server, and writing lines to one."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue

from idemrun.system import stdio

_BACKLOG = 64 * 1024 * 1024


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
        threading.Thread(target=self._write, daemon=True).start()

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
                    with open(os.devnull, "wb") as nowhere:
                        os.dup2(nowhere.fileno(), self._descriptor, inheritable=False)
                    self.closed.set()
                continue
            stdio.try_write(self._descriptor, line)
            with self._room:
                self._backlog -= len(line)
                self._room.notify_all()
