"""Serving a call of a guarded tool, and choosing the answer that the client gets."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Protocol

from idemrun.core.errors import Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.engine.series import Order, Series
from idemrun.ledger.ledger import Ledger
from idemrun.mcp import results, wire
from idemrun.mcp.guarded_tools import GuardedTools
from idemrun.mcp.server import Server
from idemrun.mcp.tasks import OwnTasks
from idemrun.mcp.tool_call import ToolCall
from idemrun.mcp.wire import Json
from idemrun.options import table

MAX_DEPTH = 200


class Wording(Protocol):
    """The proxy's messages. Returned text is for the model, and printed text for the operator."""

    def notifier(self, key: str, quiet: bool) -> Callable[[Notice], None]: ...
    def log(self, key: str, outcome: Outcome, ledger: Ledger, quiet: bool) -> None: ...
    def repeat(self, key: str, outcome: Outcome, kept: bool, fits: bool) -> str: ...
    def trouble(self, key: str, outcome: Outcome, ledger: Ledger) -> str: ...
    def unsent(self, tool: str, error: Refused | None) -> str: ...
    def dropped(self, tool: str | None) -> str: ...


class ToolGuard:
    def __init__(
        self, policy: GuardedTools, open_ledger: Callable[[], Ledger], voice: Wording
    ) -> None:
        self.policy, self.voice, self.tasks = policy, voice, OwnTasks()
        self._open_ledger = open_ledger
        self._idle: SimpleQueue[Ledger] = SimpleQueue()
        self._turns: dict[str, threading.Lock] = {}

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        """Lend this thread a ledger of its own, since a store's connection cannot be shared."""
        try:
            ledger = self._idle.get_nowait()
        except Empty:
            ledger = self._open_ledger()
        try:
            yield ledger
        finally:
            self._idle.put(ledger)

    def serve(
        self,
        request: Json,
        tool: Json,
        server: Server,
        abandoned: threading.Event,
        answer: Callable[[bytes], None],
    ) -> None:
        """Make or skip the call, and pass the reply to `answer`.

        `answer` may be called twice, and must ignore the second. Raises Refused, Gone or Abandoned
        if the call was not sent to the server.
        """
        name, arguments = tool["name"], request["params"].get("arguments")
        if wire.depth(request) > MAX_DEPTH:
            raise Refused(f"it is nested too deeply: the limit is {MAX_DEPTH} levels")
        policy = self.policy.about(tool)
        try:
            planned = policy.action(tool, {} if arguments is None else arguments)
        except RecursionError:
            raise Refused("the defaults of its schema are nested too deeply") from None
        key, values, voice = planned.action.key, policy.values(name), self.voice
        order = Order.ONCE if policy.is_once(name) else Order.SERIAL
        calls = Series(
            policy.task, name, order, excused=lambda record: results.REPLIED in record.details
        )
        tell = voice.notifier(key, table.QUIET in values)
        with self._ledger() as ledger:
            call = ToolCall(request, tool, planned, ledger, server, abandoned, tell)
            turn = self._turns.setdefault(name, threading.Lock())
            outcome = call.make(calls, turn, lambda reply: answer(reply.to(request)))
            is_own_result = call.reply and results.reads_as_success(call.reply.message)
            if outcome.skipped and not (outcome.said_it_exists and is_own_result):
                repeat = self._repeat(request, tool, key, outcome, table.NO_REPLAY in values)
                answer(self.tasks.reply(request, repeat))
            elif call.reply is None:
                stop = results.error(voice.trouble(key, outcome, ledger), request)
                answer(self.tasks.reply(request, stop))
            elif outcome.status is Status.UNRECORDED:
                warning = voice.trouble(key, outcome, ledger)
                result = wire.part(call.reply.message, "result")
                answer(wire.result(request, results.annotated(result, warning, request)))
            elif not outcome.done and is_own_result:
                doubt = voice.trouble(key, outcome, ledger)
                result = wire.part(call.reply.message, "result")
                answer(wire.result(request, results.error(doubt, request, result)))
            else:
                answer(call.reply.to(request))
            voice.log(key, outcome, ledger, table.QUIET in values)

    def _repeat(self, request: Json, tool: Json, key: str, outcome: Outcome, bare: bool) -> Json:
        assert outcome.record
        stored = None if bare else results.stored(outcome.record)
        fits = results.fits(stored, outcome.record, tool)
        text = self.voice.repeat(key, outcome, stored is not None, fits)
        if fits:
            return results.annotated(stored or {}, text, request)
        return results.error(text, request, stored)
