"""Signals, as the process that runs the command sees them.

While no command runs, a signal that asks us to stop raises Interrupted. Between an intent and its
record, signals are deferred: they are noted and passed on to the command, and raise nothing.

The command shares our process group, so that the terminal keeps working. A signal for the whole
group, such as Ctrl-C, therefore reaches the command by itself, and we must pass on only a signal
that was aimed at one pid. The kernel does not say which kind a signal was. But we are two
processes, the front and the recorder (see recorder.py), and each is a witness: a signal that both
of them got was sent to the group.
"""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from idemrun.core.errors import Interrupted
from idemrun.core.outcome import Ending
from idemrun.system.caller import Caller
from idemrun.system.signal_names import name

_STOPPING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
POKE = signal.SIGURG  # the front process sends this after it reports a signal through the pipe
FRONT, RECORDER = "front", "recorder"
# How long a signal waits for its second witness. The front's report can be slow under load.
_WAIT_FOR_OTHER_WITNESS = {FRONT: 0.05, RECORDER: 1.0}


def relayed() -> list[signal.Signals]:
    """The signals to handle. Those that the caller ignored stay ignored."""
    wanted = (*_STOPPING, signal.SIGUSR1, signal.SIGUSR2)
    return [number for number in wanted if signal.getsignal(number) != signal.SIG_IGN]


def forestalled(number: int) -> Ending:
    """The ending of a command that the signal `number` kept from being started."""
    how = f"was not started, because idemrun got {name(number)}"
    return Ending(128 + number, how, number, started=False)


class Inbox:
    """The signals that this process has been sent."""

    def __init__(self) -> None:
        self.stop = 0  # the last signal that asked us to stop
        self.wakeup = -1  # readable after any signal, SIGCHLD too
        self.caller_mask: set[int] = set()  # the signals that our caller had blocked
        self._front: int | None = None
        self._deferred = False
        # For each signal: when it first came, and which witnesses have got it.
        self._recent: dict[int, tuple[float, set[str]]] = {}

    def listen(self, front: int | None = None) -> None:
        """Start handling signals. `front` is the pipe on which the front process reports."""
        for number in relayed():
            signal.signal(number, lambda number, _: self._witness(number, RECORDER))
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if front is not None:
            self._front = front
            self.wakeup, writer = os.pipe()
            for descriptor in (self.wakeup, writer, front):
                os.set_blocking(descriptor, False)
            signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
            signal.signal(POKE, lambda *_: self._read_front_reports())

    def _read_front_reports(self) -> None:
        with suppress(BlockingIOError):
            while self._front is not None:
                news = os.read(self._front, 1)
                if not news:
                    self._front, self.stop = None, self.stop or signal.SIGKILL
                    return
                self._witness(news[0], FRONT)

    def _witness(self, number: int, who: str) -> None:
        """Note that the process `who` got a signal. This runs inside a signal handler."""
        now = time.monotonic()
        if not self._deferred and number in self._recent and now >= self._due_at(number):
            self._recent.pop(number, None)
        # In one call, because the other witness's handler may cut in between any two.
        known = self._recent.setdefault(number, new := (now, {who}))
        known[1].add(who)
        if known is new and number in _STOPPING:
            self.stop = number
            if not self._deferred:
                raise Interrupted(number)

    def _due_at(self, number: int) -> float:
        # A handler may add a witness at any moment, so do not loop over the set.
        first_seen, witnesses = self._recent[number]
        return first_seen + _WAIT_FOR_OTHER_WITNESS[FRONT if FRONT in witnesses else RECORDER]

    def next_due(self) -> float:
        """The monotonic time at which `to_pass_on` next has a signal to decide about."""
        return min(map(self._due_at, list(self._recent)), default=float("inf"))

    def to_pass_on(self, pid: int) -> Iterator[int]:
        """The signals that are due and that the command `pid` did not get by itself."""
        with suppress(BlockingIOError):
            os.read(self.wakeup, 4096)
        for number in list(self._recent):
            if time.monotonic() >= self._due_at(number):
                _, witnesses = self._recent.pop(number)
                if len(witnesses) == 1 or os.getpgid(pid) != os.getpgrp():
                    yield number

    def asked_to_stop(self) -> int:
        """The signal that should keep a new command from starting; SIGKILL if the front died."""
        self._read_front_reports()
        return self.stop

    def stop_if_asked(self) -> None:
        if number := self.asked_to_stop():
            raise Interrupted(number)

    def defer(self) -> None:
        """From now until `resume`, signals are only noted."""
        self._deferred = True
        self._recent.clear()

    def resume(self) -> None:
        self._deferred = False

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let a signal raise Interrupted inside this block, even if signals are deferred."""
        before, self._deferred = self._deferred, False
        try:
            yield
        finally:
            self._deferred = before

    def sleep(self, seconds: float) -> None:
        """Sleep, but raise Interrupted on a signal, or on the death of the front process."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.stop_if_asked()
            time.sleep(min(left, 0.1))


inbox = Inbox()


class Interruptible(Caller):
    """A caller of the engine whom a signal can stop until the intent is about to be written."""

    def sleep(self, seconds: float) -> None:
        inbox.sleep(seconds)

    @contextmanager
    def intending(self) -> Iterator[None]:
        inbox.defer()
        try:
            inbox.stop_if_asked()
            yield
        except BaseException:
            inbox.resume()
            raise
