"""A program on a real pseudo-terminal, with what a person would see."""

import fcntl
import os
import select
import struct
import termios

import pyte

from support.gate import PATIENCE


class Terminal:
    def __init__(self, box, *command, columns=80, rows=24, env=None, **options):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.raw, self._seen, self._drawn = b"", 0, 0
        self._screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self._stream = pyte.ByteStream(self._screen)
        self.process = box.spawn(
            *command,
            env={"TERM": "xterm", **(env or {})},
            preexec_fn=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0),
            **{"stdin": slave, "stdout": slave, "stderr": slave, **options},
        )
        os.close(slave)

    @property
    def screen(self):
        """Drawn only when it is looked at, since drawing is slow."""
        self._stream.feed(self.raw[self._drawn :])
        self._drawn = len(self.raw)
        return self._screen

    def _read(self):
        assert select.select([self._master], [], [], PATIENCE)[0], f"stuck after {self.raw!r}"
        try:
            chunk = os.read(self._master, 65536)
        except OSError:  # how Linux says that the other side has closed
            chunk = b""
        self.raw += chunk
        return chunk

    def expect(self, text):
        """Wait for `text` to be printed, after whatever was last expected."""
        while (at := self.raw.find(text.encode(), self._seen)) < 0:
            assert self._read(), f"ended without {text!r}: {self.raw!r}"
        self._seen = at + len(text.encode())

    def send(self, text):
        os.write(self._master, text.encode())

    def hang_up(self):
        os.close(self._master)

    def finish(self):
        while self._read():
            pass
        os.close(self._master)
        return self.process.wait(PATIENCE)

    def lines(self):
        """What scrolled off, then the screen."""
        width = range(self.screen.columns)
        past = ["".join(row[x].data for x in width) for row in self.screen.history.top]
        return "\n".join(line.rstrip() for line in past + self.screen.display).rstrip().split("\n")
