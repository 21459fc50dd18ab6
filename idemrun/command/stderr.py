"""Passing the command's stderr through a pipe, so that it can be searched and kept as evidence.

Between the command's end and the record, only `collect` is called, and only if stderr is searched.
It never waits for the reader of our own stderr.

If we are killed, the command must go on as it would without the pipe. So it inherits the reading
end and never gets SIGPIPE, and a standby process empties the pipe in our place.
"""

import _thread
import os
import select
import stat
import time
from collections import deque
from contextlib import suppress

from idemrun.command.side_thread import SideThread
from idemrun.core.light_typing import TYPE_CHECKING
from idemrun.engine.evidence import Tail
from idemrun.system import locks, stdio
from idemrun.system.capture import Capture

if TYPE_CHECKING:
    from idemrun.command.leftover_reader import Standby

_PIPE_SIZE = 1024 * 1024  # one read empties the pipe, so it never cuts a write in two
_READS = 3  # enough to reach the pipe's end, and too few for a daemon to keep us reading
_LATE_LIMIT = 6 * _PIPE_SIZE  # the most that `collect` holds in memory


def can_be_piped(found: os.stat_result) -> bool:
    """Whether a pipe can stand in for our stderr without the command noticing.

    `found` is the status of our stderr. A terminal or another device must stay what it is.
    """
    is_stream = stat.S_ISFIFO(found.st_mode) or stat.S_ISSOCK(found.st_mode)
    return is_stream or os.path.samestat(found, os.stat(os.devnull))


def _write_lines(chunk: bytes) -> None:
    """Write to stderr in pieces that a pipe takes whole, so other writers cannot split a line."""
    start = 0
    while start < len(chunk):
        limit = start + select.PIPE_BUF
        end = limit if limit >= len(chunk) else chunk.rfind(b"\n", start, limit) + 1 or limit
        if stdio.try_write(2, chunk[start:end]):
            return
        start = end


class StderrPipe:
    """The command gets `writer`. What it writes there goes to our stderr.

    If it `is_searched`, it also goes into `captured`.
    """

    def __init__(self, is_searched: bool) -> None:
        reader, self.writer = os.pipe()
        try:
            self.reader = locks.raised(reader)
        except OSError:
            os.close(self.writer)
            raise
        os.set_inheritable(self.reader, True)
        with suppress(OSError):  # so that /dev/stderr still opens after a change of user
            os.fchmod(self.writer, 0o622)
        self._waiting = select.poll()  # the pipe itself blocks, for the standby's sake
        self._waiting.register(self.reader, select.POLLIN)
        self._standby: Standby | None = None
        self._tail: Tail | None = None
        self.captured = Capture() if is_searched else None
        self.pump = SideThread(self._pump)  # it passes stderr on as it comes
        self._unwritten: deque[bytes] = deque()
        self._reading = _thread.allocate_lock()
        self.ended = self._closing = self._closed = False
        self._passing, self._spawning = _thread.allocate_lock(), _thread.allocate_lock()

    def keep_evidence_in(self, tail: Tail) -> None:
        self._tail = tail

    def prepare_for_our_death(self) -> None:
        """Start the standby. A side thread calls this, once the command has lived for a moment."""
        from idemrun.command.leftover_reader import Standby

        with self._spawning, suppress(OSError):
            if not self._closing:
                self._standby = Standby(self.reader, 2)

    def catch_up(self) -> None:
        """Pass on all that is in the pipe. This waits for our stderr's reader, if it is slow."""
        with self._passing:
            self._pass_on()

    def _pass_on(self) -> None:
        for _ in range(_READS):
            self._read()
            if self._closed or not self._unwritten:
                return
            if self._tail:
                self._tail.save()
            while self._unwritten:
                _write_lines(self._unwritten.popleft())

    def _read(self) -> int:
        """Read what is in the pipe, without waiting for more. Returns how many bytes that was."""
        with self._reading:
            if self.ended or self._closed or not self._waiting.poll(0):
                return 0
            chunk = os.read(self.reader, _PIPE_SIZE)
            self.ended = not chunk
            try:
                self._unwritten.append(chunk)
                if self.captured:
                    self.captured.add(chunk)
                if self._tail:
                    self._tail.add(chunk)
            except MemoryError:
                if self.captured:
                    self.captured.is_intact = False
            return len(chunk)

    def collect(self, deadline: float) -> None:
        """The command has ended: capture the rest, for which descendants have until `deadline`."""
        poller, size = self._poller(), self._read()
        while not self.ended and size < _LATE_LIMIT and (left := deadline - time.monotonic()) > 0:
            poller.poll(min(left, 0.01) * 1000)  # the pump may be the one that sees the end
            size += self._read()

    def _poller(self) -> select.poll:
        poller = select.poll()
        poller.register(self.reader, select.POLLIN)
        return poller

    def _pump(self) -> None:
        poller = self._poller()
        while not (self.ended or self._closing):
            poller.poll()
            self.catch_up()

    def close(self) -> None:
        """Pass on the rest. A daemon that keeps the pipe open is not waited for."""
        self._closing = True  # or a daemon that never stops writing could keep the pump busy
        try:
            with self._passing:
                self._pass_on()
                self._closed = True
        finally:
            self._closed = True
            if not self.ended:
                from idemrun.command import leftover_reader

                leftover_reader.start(self.reader, 2)
            with self._spawning:
                os.close(self.reader)
                if self._standby:
                    self._standby.dismiss()

    def discard(self) -> None:
        """Close both ends, because no command will be started after all."""
        os.close(self.reader)
        os.close(self.writer)
