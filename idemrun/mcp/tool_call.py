"""One call of a guarded tool, on the engine's seam. It has a thread of its own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from idemrun.command import job_check
from idemrun.command.job import Job
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import Refused, reason
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome
from idemrun.core.record import FAILED, Record
from idemrun.engine import gateway, rulings, series
from idemrun.engine.attempt import NOT_STARTED, Attempt
from idemrun.ledger.ledger import Ledger
from idemrun.mcp import results, tasks
from idemrun.mcp.server import Gone, Reply, Server
from idemrun.mcp.wire import Json
from idemrun.system.caller import Caller

SERVER = "serverPid"  # a detail: the process that was given the call


class Abandoned(BaseException):
    """Nobody wants this call any more, and it has not been sent."""


class ToolCall(Caller):
    def __init__(
        self,
        request: Json,
        tool: Json,
        job: Job,
        ledger: Ledger,
        server: Server,
        abandoned: threading.Event,
        tell: Callable[[Notice], None],
    ) -> None:
        super().__init__(tell)
        self._request, self._tool, self._job = request, tool, job
        self._ledger, self._server, self._abandoned = ledger, server, abandoned
        self._resuming = False
        self.reply: Reply | None = None

    def sleep(self, seconds: float) -> None:
        # A call that is taken up where it paused has no late effect to wait for.
        if self._abandoned.wait(0 if self._resuming else min(seconds, threading.TIMEOUT_MAX)):
            raise Abandoned
        self._resuming = False

    @contextmanager
    def intending(self) -> Iterator[None]:
        self.sleep(0)
        yield

    def make(
        self, calls: series.Series, turn: threading.Lock, hand_over: Callable[[Reply], None]
    ) -> Outcome:
        """A reply that only names a task is handed over at once. Raises Refused and Gone."""
        action = self._job.action
        if done := gateway.skip(action, self._ledger):
            return done
        while not turn.acquire(timeout=0.1):
            self.sleep(0)
        try:
            begun = series.begin(calls, action, self._ledger, self._check, self)
            if not isinstance(begun, Attempt):
                return begun
            with begun:
                outcome = self._attempt(begun, hand_over)
            return self._looked_into(outcome, calls.order)
        finally:
            turn.release()

    def _check(self, earlier: Record | None) -> Verdict:
        state = results.pause(self._request["params"])
        paused = earlier and earlier.state == FAILED and earlier.details.get(results.PAUSED)
        self._resuming = bool(paused) and paused == state
        if self._resuming:  # it is the rest of that attempt, and no repeat
            verdict = Verdict(Answer.ABSENT)
        else:
            ask = job_check.check(self._job, self._ledger)
            verdict = ask(earlier) if ask else Verdict(Answer.NO_CHECK)
        if verdict.answer is Answer.THERE:
            return verdict
        return verdict._replace(details={**verdict.details, SERVER: str(self._server.process.pid)})

    def _attempt(self, attempt: Attempt, hand_over: Callable[[Reply], None]) -> Outcome:
        tether, lock = self._server.tether, attempt.descriptor
        try:
            if lock is not None:
                try:
                    tether.tie(lock)
                except OSError as error:
                    raise Refused(f"cannot pass a lock to the server: {reason(error)}") from None
            try:
                message = self._exchange(hand_over)
            finally:  # unless the server has ended, when what is left of it keeps the lock
                if lock is not None:
                    with suppress(OSError):
                        tether.untie(lock)
        except (Refused, Gone):
            attempt.finish(NOT_STARTED)
            raise
        if message is None:
            return attempt.finish(results.NO_REPLY, lingering=True)
        keep = self._ledger.store.keep_output
        return attempt.finish(results.judged(message, self._tool, self._job.output, keep))

    def _exchange(self, hand_over: Callable[[Reply], None]) -> Json | None:
        """The server's last word on the call."""
        reply = self.reply = self._server.request(self._request).result()
        if reply is None or (reply.late and results.is_error(reply.message)):
            return None
        if (task := tasks.started(reply.message)) is None:
            return reply.message
        hand_over(reply)
        return tasks.follow(self._server, task, self._request)

    def _looked_into(self, outcome: Outcome, order: series.Order) -> Outcome:
        """Where its doubt would stop other calls, which cannot ask this one's check."""
        ask, record = job_check.check(self._job, self._ledger), outcome.record
        if ask is None or outcome.error or record is None:
            return outcome
        failed = record.state == FAILED and results.REPLIED in record.details
        blocks = failed and order is series.Order.ONCE and results.PAUSED not in record.details
        if self.reply and not blocks:
            return outcome
        with suppress(Refused, Abandoned):
            found = rulings.by_check(self._job.action, self._ledger, ask, False, self)
            if isinstance(found, rulings.Resolution):
                return gateway.skip(self._job.action, self._ledger) or outcome._replace(
                    record=found.record and found.record._replace(ending=record.ending)
                )
        return outcome
