"""Letting asyncio calls take turns, since a process may have only so many files open.

A call that is made from inside another can also use its parent's turn. Otherwise parents that held
every turn would wait for their children for ever.
"""

import asyncio
import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from weakref import WeakValueDictionary

_FILES_FOR_A_CALL = 8  # its locks, a store's connection or pipes, and some for the function's use
_MOST_AT_ONCE = 1024  # each may also need a thread
_PAUSE = 0.01

# Each loop's turns, by the loop's id. The calls that use them keep them, and their loop, alive.
_TURNS: WeakValueDictionary[int, asyncio.Semaphore] = WeakValueDictionary()


class _Turn:
    def __init__(self, turns: asyncio.Semaphore) -> None:
        self.turns = turns
        self._to_lend = asyncio.Semaphore(1)
        self._queue = asyncio.Lock()

    async def for_child(self) -> asyncio.Semaphore:
        """Take this turn or any other, whichever is free first. Returns the one to release."""
        async with self._queue:
            while self._to_lend.locked() and self.turns.locked():
                await asyncio.sleep(_PAUSE)
            free = self.turns if self._to_lend.locked() else self._to_lend
            await free.acquire()
            return free


_PARENT: ContextVar[_Turn | None] = ContextVar("idemrun_turn", default=None)


def _most_at_once() -> int:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if limit == resource.RLIM_INFINITY:
        return _MOST_AT_ONCE
    return max(1, min(limit // _FILES_FOR_A_CALL, _MOST_AT_ONCE))


@asynccontextmanager
async def turn() -> AsyncIterator[None]:
    turns = _TURNS.setdefault(id(asyncio.get_running_loop()), asyncio.Semaphore(_most_at_once()))
    if (parent := _PARENT.get()) and parent.turns is turns:
        taken = await parent.for_child()
    else:
        await (taken := turns).acquire()
    _PARENT.set(_Turn(turns))
    try:
        yield
    finally:
        _PARENT.set(parent)
        taken.release()
