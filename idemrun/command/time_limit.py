"""--timeout and --kill-after: ending a command that runs too long, and all that it started."""

import time
from collections.abc import Callable

from idemrun.core.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from idemrun.system.family import Family

NEVER = float("inf")


class TimeLimit:
    """The clock of the command `pid`. `mark` is in its environment, to find its orphans by."""

    def __init__(self, pid: int, mark: str, timeout: float | None, kill_after: float) -> None:
        self._pid, self._mark, self._kill_after = pid, mark, kill_after
        self._terminate_at = time.monotonic() + (timeout or NEVER)
        self._kill_at = NEVER
        self._family: Family | None = None

    @property
    def expired(self) -> bool:
        return self._family is not None

    def next_due(self) -> float:
        """The monotonic time at which `enforce` next has something to do."""
        return min(self._terminate_at, self._kill_at)

    def enforce(self, now: float) -> None:
        """Send TERM or KILL if it is due. The command must not have been reaped yet."""
        if now >= self._terminate_at:
            from idemrun.system.family import Family

            self._terminate_at, self._kill_at = NEVER, now + self._kill_after
            self._family = Family(self._pid, self._mark)
            self._family.terminate()
        if self._family and now >= self._kill_at:
            self._kill_at = NEVER
            self._family.kill()

    def end_descendants(self, read_output: Callable[[], object]) -> None:
        """Once the command is reaped, its descendants get the rest of --kill-after, then KILL.

        `read_output` is called meanwhile, so that a full pipe does not keep them from ending.
        """
        family = self._family
        assert family

        def wait_until(deadline: float) -> None:
            while time.monotonic() < deadline and family.living():
                read_output()
                time.sleep(0.02)

        family.unseen = None
        wait_until(self._kill_at if self._kill_at < NEVER else 0)
        family.kill()
        wait_until(time.monotonic() + 1)
