"""A caller whose call another thread can give up, for as long as no intent is written."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from idemrun.core.notices import Notice
from idemrun.system.caller import Caller


class Abandoned(BaseException):
    """Nobody wants this call any more, and its effect has not been started."""


class AbandonableCaller(Caller):
    """Once `abandoned` is set, a wait ends at once and no intent is begun: both raise Abandoned."""

    def __init__(self, tell: Callable[[Notice], None], abandoned: threading.Event) -> None:
        super().__init__(tell)
        self.abandoned = abandoned

    def sleep(self, seconds: float) -> None:
        if self.abandoned.wait(min(seconds, threading.TIMEOUT_MAX)):
            raise Abandoned

    @contextmanager
    def intending(self) -> Iterator[None]:
        self.sleep(0)
        yield
