"""The engine's way back to whoever called it."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from idemrun.core.notices import Notice
from idemrun.system import lineage


class Caller:
    """To give up, any method may raise. No intent is then written."""

    def __init__(self, tell: Callable[[Notice], None] = lambda _: None) -> None:
        self.tell = tell

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def intending(self) -> AbstractContextManager[None]:
        """Around the write of an intent. Once that is through, nothing may cut the caller off."""
        return nullcontext()

    def is_inside(self, mark: str) -> bool:
        """Whether this call comes from the effect or the check of the key with that mark."""
        return mark in lineage.inherited()
