"""The command's stderr on its way to ours, so that its end can be kept as evidence.

The record needs none of it, so nothing here happens between the command's end and the record.

The command must outlive us as it would without the pipe. It inherits the reading end, so that it
never gets SIGPIPE, and a standby empties the pipe if we are killed.
"""

import _thread
import os
import select
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from idemrun.engine.evidence import Tail
from idemrun.system import locks, stdio

if TYPE_CHECKING:
    from idemrun.command.leftover_reader import Standby

_PIPE_SIZE = 1024 * 1024  # one read empties the pipe, and so ends where one of its writes did
_READS = 3  # enough to see its end, and few enough for a daemon not to keep us


def can_be_piped(found: os.stat_result) -> bool:
    """Only where a command can hardly tell: a terminal or another device stays what it is."""
    is_stream = stat.S_ISFIFO(found.st_mode) or stat.S_ISSOCK(found.st_mode)
    return is_stream or os.path.samestat(found, os.stat(os.devnull))


def _write_lines(chunk: bytes) -> None:
    """In pieces that a pipe takes whole, so that no other job's line lands inside one of these."""
    start = 0
    while start < len(chunk):
        limit = start + select.PIPE_BUF
        end = limit if limit >= len(chunk) else chunk.rfind(b"\n", start, limit) + 1 or limit
        if stdio.try_write(2, chunk[start:end]):
            return
        start = end


class Stderr:
    def __init__(self, tail: Tail) -> None:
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
        self.joins_stdout = os.path.sameopenfile(1, 2)
        self._tail = tail
        self._ended = self._leaving = self._closed = self._pumping = False
        self._passing, self._spawning = _thread.allocate_lock(), _thread.allocate_lock()

    def outlast(self) -> None:
        """For a side thread, once the command has lived long enough to be worth a process."""
        from idemrun.command.leftover_reader import Standby

        with self._spawning, suppress(OSError):
            if not self._leaving:
                self._standby = Standby(self.reader, 2)

    def pass_on(self) -> None:
        """All that is in the pipe. This waits for our stderr's reader, as the command would."""
        with self._passing:
            self._pass_on()

    def _pass_on(self) -> None:
        for _ in range(_READS):
            if self._ended or self._closed or not self._waiting.poll(0):
                return
            chunk = os.read(self.reader, _PIPE_SIZE)
            self._ended = not chunk
            self._tail.add(chunk)
            self._tail.save()
            _write_lines(chunk)

    def start_pump(self) -> None:
        if not self._pumping:
            self._pumping, poller = True, select.poll()
            poller.register(self.reader, select.POLLIN)
            _thread.start_new_thread(self._pump, (poller,))

    def _pump(self, poller: select.poll) -> None:
        while not (self._ended or self._leaving):
            poller.poll()
            self.pass_on()

    def close(self) -> None:
        """A daemon that keeps it is not waited for."""
        self._leaving = True  # or one that never stops writing could keep the pump ahead of us
        try:
            with self._passing:
                self._pass_on()
                self._closed = True
        finally:
            self._closed = True
            if not self._ended:
                from idemrun.command import leftover_reader

                leftover_reader.leave(self.reader, 2)
            with self._spawning:
                os.close(self.reader)
                if self._standby:
                    self._standby.dismiss()
