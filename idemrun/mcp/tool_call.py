"""One call of a guarded tool, on the engine's seam. It has a thread of its own."""

import threading
from collections.abc import Callable
from contextlib import suppress

from idemrun.core.errors import Refused, reason
from idemrun.core.notices import Notice
from idemrun.core.outcome import Ending, Outcome
from idemrun.core.record import DECLINED, PAUSED
from idemrun.engine import after_failure, gateway
from idemrun.engine.attempt import NOT_STARTED, Attempt
from idemrun.engine.series import Order, Series, SeriesGate
from idemrun.ledger.ledger import Ledger
from idemrun.mcp import declines, results, tasks
from idemrun.mcp.guarded_tools import ToolAction
from idemrun.mcp.server import Gone, Response, Server
from idemrun.mcp.wire import Json
from idemrun.system.abandonable import AbandonableCaller, Abandoned

SERVER = "serverPid"  # a detail: the process that was given the call


class ToolCall(AbandonableCaller):
    def __init__(
        self,
        request: Json,
        tool: Json,
        planned: ToolAction,
        ledger: Ledger,
        server: Server,
        abandoned: threading.Event,
        tell: Callable[[Notice], None],
    ) -> None:
        super().__init__(tell, abandoned)
        self._request, self._tool, self._output = request, tool, planned.output
        self._ledger, self._server = ledger, server
        self._check, self._recheck = planned.check(ledger), planned.recheck(ledger)
        self._action = planned.action._replace(
            details={SERVER: str(server.process.pid)}, resumes=results.pause(request["params"])
        )
        self.reply: Response | None = None

    def make(
        self, calls: Series, turn: threading.Lock, hand_over: Callable[[Response], None]
    ) -> Outcome:
        """A reply that only names a task is handed over at once. Raises Refused and Gone."""
        action = self._action
        if done := gateway.skip(action, self._ledger):
            return done
        while not turn.acquire(timeout=0.1):
            self.sleep(0)
        try:
            gate = SeriesGate(calls, action.key, self._ledger, recheck=self._recheck)
            begun = gateway.begin(action, self._ledger, self._check, self, gate)
            if not isinstance(begun, Attempt):
                return begun
            with begun:
                outcome = self._attempt(begun, hand_over)
            return self._ask_if_it_blocks(outcome, calls.order)
        finally:
            turn.release()

    def _attempt(self, attempt: Attempt, hand_over: Callable[[Response], None]) -> Outcome:
        lock_passing, lock = self._server.lock_passing, attempt.descriptor
        try:
            if lock is not None:
                try:
                    lock_passing.tie(lock)
                except OSError as error:
                    raise Refused(f"cannot pass a lock to the server: {reason(error)}") from None
            try:
                with self._server.declines.watching() as declined:
                    message = self._exchange(hand_over)
            finally:  # unless the server has ended, when what is left of it keeps the lock
                if lock is not None:
                    with suppress(OSError):
                        lock_passing.untie(lock)
        except (Refused, Gone):
            attempt.finish(NOT_STARTED)
            raise
        if message is None:
            return attempt.finish(results.NO_REPLY, lingering=True)
        keep = self._ledger.store.keep_output
        declined_before = attempt.paused is not None and DECLINED in attempt.paused.details
        was_declined = declined.is_set() or declined_before or declines.is_in(self._request)
        return attempt.finish(results.judged(message, self._tool, self._output, keep, was_declined))

    def _exchange(self, hand_over: Callable[[Response], None]) -> Json | None:
        """The server's last word on the call."""
        reply = self.reply = self._server.request(self._request).result()
        if reply is None or (reply.late and results.is_error(reply.message)):
            return None
        if (task := tasks.started(reply.message)) is None:
            return reply.message
        hand_over(reply)
        return tasks.follow(self._server, task, self._request)

    def _ask_if_it_blocks(self, outcome: Outcome, order: Order) -> Outcome:
        """Ask the check at once if the call has left a doubt that would stop other calls.

        A call that the server answered stops them only under --once. A paused call is not over.
        """
        details = outcome.record.details if outcome.record else {}
        blocks = order is Order.ONCE and results.REPLIED in details and PAUSED not in details
        if self.reply and not blocks:
            return outcome
        with suppress(Abandoned):
            found = after_failure.ask_check(outcome, self._action, self._ledger, self._check, self)
            if found.record and outcome.record and not found.done:  # say how the call ended
                told = found.record._replace(ending=outcome.record.ending, details=details)
                found = found._replace(record=told)
            elif outcome.record and found.done:
                found = found._replace(ending=Ending(0, outcome.record.ending or "failed"))
            return found
        return outcome
