"""The command's stdout: captured and passed on, without ever holding up the record.

Only a side thread writes to our stdout while the command runs, so a reader that has stalled
blocks that thread, and through the pipe the command, but not the thread that records. Only if
the side thread fails does the thread that records take over its work.
"""

import _thread
import errno
import fcntl
import os
import select
import time
from collections.abc import Callable
from contextlib import suppress

from idemrun.command.side_thread import SideThread
from idemrun.core.light_typing import TYPE_CHECKING
from idemrun.system import stdio
from idemrun.system.capture import Capture

if TYPE_CHECKING:
    from idemrun.command.stdout_buffer import StdoutBuffer
    from idemrun.engine.evidence import Tail

LATE_SECONDS = 0.2
_PIPE_SIZE = 1024 * 1024  # one read of this size empties the pipe
_PUMP_SIZE = 64 * 1024  # stays in the processor's cache: the whole pipe at once is half as fast
_LATE_LIMIT = 6 * _PIPE_SIZE  # more than a record can keep
# Saving evidence at each read would slow a fast stream by a seventh. So while reads are at least
# _FLOOD bytes long, the evidence is saved only every _SAVE_EVERY seconds.
_FLOOD, _SAVE_EVERY = 4096, 0.005
_TTY_READS = 64  # a terminal gives a few KiB at a time, and this many reads empty it


class Stdout:
    """A pipe, or a terminal if `is_tty`. The command gets `writer`, and we read `reader`.

    The order of calls is `pump.start` (if there is something to read while the command runs),
    `stop_pump`, `collect_late` and `close`. Up to `keep` bytes are captured whole. If `stream` is
    true, the output is passed on: to `buffer` if there is one, and otherwise to our own stdout.
    """

    def __init__(
        self, keep: int, stream: bool, buffer: "StdoutBuffer | None", is_tty: bool
    ) -> None:
        if is_tty:
            from idemrun.command import tty

            self._capture: Capture = tty.TerminalCapture(keep)
            self.reader, self.writer = tty.open_pair()
        else:
            self._capture = Capture(keep)
            self.reader, self.writer = os.pipe()
        os.set_blocking(self.reader, False)
        self._stream, self._buffer, self._is_tty = stream, buffer, is_tty
        self._filter: Callable[[bytes | memoryview], bytes] | None = None
        self._evidence: Tail | None = None
        self._before_write: Callable[[], None] | None = None
        self._error: OSError | None = None
        self._backlog: list[bytes | memoryview] = []  # read after the command's end, not written
        self.ended = self._pump_stopped = False
        self.pump = SideThread(self._pump)  # it reads the command's output and passes it on
        self._reading = _thread.allocate_lock()
        self._writing = _thread.allocate_lock()

    def filter_through(self, change: Callable[[bytes | memoryview], bytes]) -> None:
        """Give each chunk to `change`, and capture and pass on only what it returns."""
        self._filter = change

    def keep_evidence_in(self, tail: "Tail") -> None:
        self._evidence = tail

    def before_each_write(self, action: Callable[[], None]) -> None:
        """Have the pump call `action` first, for whatever must be printed ahead of this output."""
        self._before_write = action

    def captured(self) -> Capture:
        """What has been read. It goes on growing as more is read."""
        return self._capture

    def save_evidence(self) -> None:
        if self._evidence:
            self._evidence.save()

    def _read(self, into: memoryview | None = None) -> bytes | memoryview:
        try:
            if into is None:
                chunk: bytes | memoryview = os.read(self.reader, _PIPE_SIZE)
            else:
                chunk = into[: os.readv(self.reader, [into])]
        except BlockingIOError:
            return b""
        except OSError as error:
            if error.errno != errno.EIO:  # how a terminal says that its other end has closed
                raise
            chunk = b""
        self.ended = not chunk
        try:
            if self._filter:
                chunk = self._filter(chunk)
            self._capture.add(chunk)
            if self._evidence:
                self._evidence.add(chunk)
        except MemoryError:  # the chunk can still be passed on
            self._capture.is_intact = False
        return chunk

    def _write(self, chunk: bytes | memoryview) -> None:
        # After an error we go on reading, so that the command never gets SIGPIPE from us.
        if self._stream and self._error is None:
            self._error = self._buffer.write(chunk) if self._buffer else stdio.try_write(1, chunk)

    def _poller(self) -> select.poll:
        poller = select.poll()
        poller.register(self.reader, select.POLLIN)
        return poller

    def _pump(self) -> None:
        if hasattr(fcntl, "F_SETPIPE_SZ"):
            with suppress(OSError):  # only for speed
                fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        poller = self._poller()
        space = memoryview(bytearray(_PUMP_SIZE))  # a new one for each read would halve the speed
        flooded, save_at = False, 0.0
        while not self.ended:
            poller.poll(_SAVE_EVERY * 1000 if flooded else None)
            with self._reading:
                if self._pump_stopped:
                    return
                chunk = self._read(space)
                self._writing.acquire()  # before the backlog can grow, to keep the order
            try:
                flooded = len(chunk) >= _FLOOD and time.monotonic() < save_at
                if self._evidence and not flooded:
                    self._evidence.save()
                    save_at = time.monotonic() + _SAVE_EVERY
                if self._before_write:
                    self._before_write()
                self._write(chunk)
            except Exception:
                self._error = self._error or OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))
                raise
            finally:
                self._writing.release()

    def catch_up(self) -> None:
        """Read once and pass that on, in place of a pump that has failed."""
        chunk = self._read(memoryview(bytearray(_PUMP_SIZE)))
        self.save_evidence()
        self._write(chunk)

    def stop_pump(self) -> None:
        """The command has ended: capture what it left in the pipe, and write nothing yet."""
        with self._reading:
            self._pump_stopped = True
            for _ in range(_TTY_READS if self._is_tty else 1):
                self._backlog.append(chunk := self._read())
                if not chunk:
                    break

    def collect_late(self, deadline: float) -> bool:
        """Let descendants finish the output until `deadline`. Returns whether they added to it."""
        before, poller = self._capture.size, self._poller()
        while not self.ended and self._capture.size - before < _LATE_LIMIT:
            left = deadline - time.monotonic()
            if not poller.poll(max(left, 0) * 1000):
                break
            self._backlog.append(self._read())
            if left <= 0:
                break
        return self._capture.size > before

    def close(self, print_buffered: bool) -> tuple[str, ...]:
        """Pass on the rest, however long the reader takes. Returns warnings.

        With `print_buffered`, the output that went to the buffer is printed too.
        """
        try:
            with self._writing:
                if print_buffered and self._buffer:
                    self._error = self._buffer.print() or self._error
                    self._buffer = None
                for chunk in self._backlog:
                    self._write(chunk)
        finally:
            if self._pump_stopped and not self.ended:
                from idemrun.command import leftover_reader

                is_held = self._buffer and not self._buffer.overflowed
                printing = self._stream and self._error is None and not is_held
                leftover_reader.start(self.reader, 1 if printing else None)
            os.close(self.reader)
        return stdio.loss(self._error)

    def discard(self) -> None:
        """Close both ends, because no command will be started after all."""
        os.close(self.reader)
        os.close(self.writer)
