"""Calling an async function once. Each step that could block runs in a thread of its own.

The loop's thread pool is not used, because tasks that wait for a key could fill it and so block the
task that holds the key.
"""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, wait
from typing import Any, TypeVar

from idemrun.api import turns
from idemrun.api.function_call import FunctionCall
from idemrun.core.outcome import Outcome
from idemrun.engine.attempt import NOT_STARTED, Attempt
from idemrun.system.abandonable import Abandoned

T = TypeVar("T")


class _ThreadRunner:
    """Runs blocking steps in threads.

    A cancellation is held back until the thread has finished, so that no thread outlives its call.
    """

    def __init__(self, call: FunctionCall) -> None:
        self._call, self._loop = call, asyncio.get_running_loop()
        self._asking: Future[object] | None = None
        self.cancelled: asyncio.CancelledError | None = None

    async def do(self, work: Callable[[], T], expendable: bool = False) -> Future[T]:
        """Run `work` in a thread. Python waits for it before exiting, unless it is `expendable`."""
        outcome: Future[T] = Future()
        finished = asyncio.Event()

        def serve() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)
            if not self._loop.is_closed():
                self._loop.call_soon_threadsafe(finished.set)

        try:
            context = contextvars.copy_context()
            threading.Thread(target=context.run, args=(serve,), daemon=expendable).start()
        except RuntimeError:  # no thread is to be had, and a result must not go unrecorded
            self._call.awaiter = None
            serve()
        while not finished.is_set():
            try:
                await finished.wait()
            except asyncio.CancelledError as cancelled:
                self.cancelled = cancelled
                self._call.abandoned.set()
                if self._asking:
                    self._asking.cancel()
        return outcome

    def awaiter(self, awaitable: Awaitable[object]) -> object:
        """From the thread, wait for a check that runs on the loop."""

        async def ask() -> object:
            return await awaitable

        self._asking = asyncio.run_coroutine_threadsafe(ask(), self._loop)
        if self._call.abandoned.is_set():
            self._asking.cancel()
        while not wait([self._asking], 0.1).done and not self._asking.cancelled():
            if self._loop.is_closed():
                raise Abandoned
        try:
            return self._asking.result()
        except CancelledError:
            if self._call.abandoned.is_set():
                raise Abandoned from None
            raise

    def pass_on_cancellation(self) -> None:
        if self.cancelled:
            raise self.cancelled


def _withdraw(attempt: Attempt) -> None:
    with attempt:
        attempt.finish(NOT_STARTED)


async def make(call: FunctionCall, function: Callable[..., object]) -> Any:
    async with turns.turn():
        outcome = await _outcome(call, function)
    return call.value(outcome)


async def _outcome(call: FunctionCall, function: Callable[..., object]) -> Outcome:
    runner = _ThreadRunner(call)
    call.awaiter = runner.awaiter
    beginning = await runner.do(call.begin, expendable=True)
    if (
        runner.cancelled
        and not beginning.exception()
        and isinstance(unused := beginning.result(), Attempt)
    ):
        await runner.do(lambda: _withdraw(unused))
    runner.pass_on_cancellation()
    if not isinstance(attempt := beginning.result(), Attempt):
        return attempt
    try:
        with call.entered():
            value = function(*call.arguments[0], **call.arguments[1])
            value = await value if inspect.isawaitable(value) else value
    except GeneratorExit as error:  # the loop is gone, and nothing can be awaited
        call.raised(attempt, error)
        raise
    except BaseException as error:
        failure = error
        asked = await runner.do(lambda: call.raised(attempt, failure))
        runner.pass_on_cancellation()
        if (found := asked.result()) is None:
            raise
        return found
    outcome = (await runner.do(lambda: call.returned(attempt, value))).result()
    runner.pass_on_cancellation()
    return outcome
