"""How the engine calls back to the front end that is using it: to notify, to wait, and so on."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from idemrun.core.notices import Notice
from idemrun.system import lineage


class Caller:
    """The default callbacks. Any method may raise to give up, and no intent is then written."""

    def __init__(self, tell: Callable[[Notice], None] = lambda _: None) -> None:
        self.tell = tell

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def intending(self) -> AbstractContextManager[None]:
        """A context that is open while the intent is written.

        Once the intent is written, nothing may interrupt the caller before it has the attempt in
        hand.
        """
        return nullcontext()

    def is_inside(self, mark: str) -> bool:
        """Whether this call comes from the effect or the check of the key with that mark."""
        return mark in lineage.inherited()
