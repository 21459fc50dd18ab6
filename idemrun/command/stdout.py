"""The command's stdout: captured and passed on, without ever holding up the record.

Only a side thread writes to our stdout while the command runs, so a reader that has stalled
blocks that thread, and through the pipe the command, but not the thread that records.
"""

import _thread
import errno
import fcntl
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from idemrun.system import stdio
from idemrun.system.capture import Capture

if TYPE_CHECKING:
    from idemrun.command.stdout_buffer import StdoutBuffer
    from idemrun.engine.evidence import Tail

LATE_SECONDS = 0.2
_PIPE_SIZE = 1024 * 1024  # one read of this size empties the pipe
_PUMP_SIZE = 64 * 1024  # stays in the processor's cache: the whole pipe at once is half as fast
_LATE_LIMIT = 6 * _PIPE_SIZE  # past what a record can keep
# Saving evidence at each read would slow a stream of full buffers by a seventh.
_FLOOD, _SAVE_EVERY = 4096, 0.005
_TTY_READS = 64  # a terminal gives a few KiB at a time, and this many reads empty it


class Stdout:
    def __init__(self, keep: int, stream: bool, held: "StdoutBuffer | None", is_tty: bool) -> None:
        if is_tty:
            from idemrun.command import tty

            self.capture: Capture = tty.Uncoloured(keep)
            self.reader, self.writer = tty.pair()
        else:
            self.capture = Capture(keep)
            self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self.sift: Callable[[bytes | memoryview], bytes] | None = None  # takes out what is ours
        self.tail: Tail | None = None
        self.make_way: Callable[[], None] | None = None  # for what must be printed before us
        self._stream, self._held, self._is_tty = stream, held, is_tty
        self._error: OSError | None = None
        self._backlog: list[bytes | memoryview] = []
        self._ended = self._frozen = False
        self._reading = _thread.allocate_lock()
        self._writing = _thread.allocate_lock()

    def _read(self, buffer: memoryview | None = None) -> bytes | memoryview:
        try:
            if buffer is None:
                chunk: bytes | memoryview = os.read(self.reader, _PIPE_SIZE)
            else:
                chunk = buffer[: os.readv(self.reader, [buffer])]
        except BlockingIOError:
            return b""
        except OSError as error:
            if error.errno != errno.EIO:  # how a terminal says that its other end has closed
                raise
            chunk = b""
        self._ended = not chunk
        if self.sift:
            chunk = self.sift(chunk)
        self.capture.add(chunk)
        if self.tail:
            self.tail.add(chunk)
        return chunk

    def _write(self, chunk: bytes | memoryview) -> None:
        # After an error we go on reading, so that the command never gets SIGPIPE from us.
        if self._stream and self._error is None:
            self._error = self._held.write(chunk) if self._held else stdio.try_write(1, chunk)

    def _poller(self) -> select.poll:
        poller = select.poll()
        poller.register(self.reader, select.POLLIN)
        return poller

    def start_pump(self) -> None:
        if hasattr(fcntl, "F_SETPIPE_SZ"):
            with suppress(OSError):  # only for speed
                fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        _thread.start_new_thread(self._pump, (self._poller(),))

    def _pump(self, poller: select.poll) -> None:
        buffer = memoryview(bytearray(_PUMP_SIZE))  # a new one for each read would halve the speed
        flooded, save_at = False, 0.0
        while not self._ended:
            poller.poll(_SAVE_EVERY * 1000 if flooded else None)
            with self._reading:
                if self._frozen:
                    return
                chunk = self._read(buffer)
                self._writing.acquire()  # before the backlog can grow, to keep the order
            flooded = len(chunk) >= _FLOOD and time.monotonic() < save_at
            if self.tail and not flooded:
                self.tail.save()
                save_at = time.monotonic() + _SAVE_EVERY
            if self.make_way:
                self.make_way()
            self._write(chunk)
            self._writing.release()

    def freeze(self) -> None:
        """The command has ended: capture what it left in the pipe, and write nothing yet."""
        with self._reading:
            self._frozen = True
            for _ in range(_TTY_READS if self._is_tty else 1):
                self._backlog.append(chunk := self._read())
                if not chunk:
                    break

    def collect_late(self) -> bool:
        """Give descendants a moment to finish the output. True if they added to it."""
        before, deadline = self.capture.size, time.monotonic() + LATE_SECONDS
        poller = self._poller()
        while not self._ended and self.capture.size - before < _LATE_LIMIT:
            left = deadline - time.monotonic()
            if left <= 0 or not poller.poll(left * 1000):
                break
            self._backlog.append(self._read())
        return self.capture.size > before

    def close(self, release: bool) -> tuple[str, ...]:
        """Pass on the rest, however long the reader takes. Returns warnings.

        With `release`, output that was held back is printed.
        """
        try:
            with self._writing:
                if release and self._held:
                    self._error = self._held.release() or self._error
                    self._held = None
                for chunk in self._backlog:
                    self._write(chunk)
        finally:
            if self._frozen and not self._ended:
                from idemrun.command import leftover_reader

                printing = self._stream and self._error is None and not self._held
                leftover_reader.leave(self.reader, 1 if printing else None)
            os.close(self.reader)
        return stdio.loss(self._error)

    def discard(self) -> None:
        """No command will be started after all."""
        os.close(self.reader)
        os.close(self.writer)
