"""Finding and ending everything that a command started, orphans included."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress

import psutil

from idemrun.system.lineage import VARIABLE


def _can_list_processes() -> bool:
    """Whether psutil works here. A chroot or a sandbox may have no /proc."""
    with suppress(psutil.Error, OSError):
        return psutil.Process().is_running()
    return False


def marked(mark: str) -> list[psutil.Process]:
    """The live processes that inherited `mark`, among those whose environment we may read.

    macOS shows an empty environment for Apple's own programs, so those are never found here.
    """
    found = []
    for process in psutil.process_iter() if _can_list_processes() else ():
        with suppress(psutil.Error, OSError):
            if mark in process.environ().get(VARIABLE, "").split():
                found.append(process)
    return found


def describe(mark: str) -> str:
    """Name up to three of the processes that inherited `mark`, for a message."""
    names = []
    for process in marked(mark):
        with suppress(psutil.Error):
            names.append(f"pid {process.pid} ({process.name()})")
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


class Family:
    """A child that is not yet reaped, its descendants, and orphans that carry its mark.

    psutil notices a reused pid, so a member that has gone is never confused with a stranger.
    """

    def __init__(self, pid: int | None, mark: str) -> None:
        self._mark = mark
        self._members = {psutil.Process(pid)} if pid and _can_list_processes() else set()
        # The child's pid if psutil cannot see it. Whoever reaps the child must set this to None.
        self.unseen = None if self._members else pid

    def living(self) -> set[psutil.Process]:
        found = set(_living({*self._members, *marked(self._mark)}))
        for process in list(found):
            with suppress(psutil.Error):
                found.update(process.children(recursive=True))
        self._members = {process for process in _living(found) if process.pid != os.getpid()}
        return self._members

    def send(self, *numbers: int) -> None:
        if self.unseen:
            with suppress(OSError):
                for number in numbers:
                    os.kill(self.unseen, number)
        for process in sorted(self.living(), key=lambda process: process.pid):
            with suppress(psutil.Error):
                for number in numbers:
                    process.send_signal(number)

    def terminate(self) -> None:
        self.send(signal.SIGTERM, signal.SIGCONT)  # a stopped process cannot act on TERM

    def kill(self) -> None:
        self.send(signal.SIGSTOP)  # first, so that none can fork a child that we would miss
        self.send(signal.SIGKILL)


def _living(processes: Iterable[psutil.Process]) -> Iterable[psutil.Process]:
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                yield process
