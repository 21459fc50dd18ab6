"""A thread beside the one that records. The run must survive its failure, and its absence."""

import os
import signal
from collections.abc import Callable

from idemrun.system import memory, threads

_STACK = 8 * 1024 * 1024  # what a thread usually gets


class SideThread:
    """Runs `work` once it is started. `failed` tells the main thread to do that work itself."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._started = self.failed = False

    def start(self) -> None:
        """A second call does nothing."""
        if self._started:
            return
        self._started = True
        if not (memory.can_spare(_STACK) and threads.start(self._run)):
            self.failed = True

    def _run(self) -> None:
        try:
            self._work()
        except Exception:
            self.failed = True
            os.kill(os.getpid(), signal.SIGCHLD)  # which wakes the loop that waits for the command
