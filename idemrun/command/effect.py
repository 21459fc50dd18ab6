"""What lies between the intent and the result, when the effect is a command."""

import _thread
from contextlib import ExitStack

from idemrun.command import judging
from idemrun.command.child import Child, FinishedTry
from idemrun.command.job import Job
from idemrun.command.side_thread import SideThread
from idemrun.command.signals import inbox
from idemrun.core.action import SETTLE
from idemrun.core.decision import Answer
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.light_typing import TYPE_CHECKING
from idemrun.core.notices import Verifying
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, Result
from idemrun.engine import evidence
from idemrun.engine.attempt import NOT_STARTED, Attempt, amend_done
from idemrun.ledger.ledger import Ledger
from idemrun.system import lineage
from idemrun.system.caller import Caller

if TYPE_CHECKING:
    from idemrun.http.one_request import CurlRequest


class Effect:
    """Runs the command of an attempt whose intent is written, and records how it ended."""

    def __init__(
        self,
        job: Job,
        ledger: Ledger,
        attempt: Attempt,
        caller: Caller,
        request: "CurlRequest | None",
    ) -> None:
        self._job, self._ledger, self._attempt, self._caller = job, ledger, attempt, caller
        self._keep = job.output.limit(ledger.store.keep_output)
        mark = attempt.intent.attempt_id or ""
        environment = job.subject.environment(ledger, attempt.intent.attempt)
        self._staged = ExitStack()
        try:
            if job.stage:
                arguments = self._staged.enter_context(job.stage(environment))
                job = job._replace(command=(job.command[0], *arguments))
            self._child = Child(job, lineage.marking(environment, mark), mark, self._keep, request)
        except Refused:
            with self._staged, attempt:
                attempt.finish(NOT_STARTED)
            raise

    def make(self) -> Outcome:
        with self._staged, self._attempt:
            trail, running = self._begin_evidence(), _thread.allocate_lock()
            with running:
                # A shared ledger may take seconds over the record, and we may be killed meanwhile.
                # So a side thread saves the evidence as soon as the command has ended.
                if trail and self._ledger.store.shared:
                    SideThread(lambda: self._save_evidence_after(running)).start()
                finished = self._child.run(self._attempt.descriptor)
            outcome = self._record(finished)
            if trail:
                trail.stdout.save()
        outcome = self._flush_and_verify(outcome)
        if trail:
            trail.close()
        return outcome

    def _begin_evidence(self) -> evidence.Trail | None:
        if trail := self._attempt.keep_evidence() if self._job.evidence else None:
            self._child.keep_evidence_in(trail)
        return trail

    def _save_evidence_after(self, running: _thread.LockType) -> None:
        with running:
            self._child.save_evidence()

    def _record(self, finished: FinishedTry) -> Outcome:
        """Write the result. Until it is written, nothing may import or print."""
        result = judging.judge(finished, self._job, self._keep, self._child.collect_late_output)
        result = self._rejudged(result)
        outcome = self._attempt.finish(result, finished.timed_out)
        ending = judging.reported_ending(finished, result)
        outcome = outcome._replace(ending=ending)
        if ending.exited and ending.exit == 0 and result.state != DONE:
            outcome = outcome._replace(status=Status.UNRECORDED)
        if self._child.collect_late_output():
            return self._record_late_output(outcome, result, finished)
        return outcome

    def _rejudged(self, result: Result) -> Result:
        return self._job.rejudge(result) if self._job.rejudge else result

    def _record_late_output(
        self, outcome: Outcome, result: Result, finished: FinishedTry
    ) -> Outcome:
        """Amend the record with what the command's descendants printed after it was written."""
        assert outcome.record
        late = self._rejudged(judging.with_output(result, finished, self._job, self._keep))
        # An id that differs from ours came from a person's ruling, which must stand.
        is_ours = outcome.record.remote_id in (None, "", result.remote_id)
        record = outcome.record._replace(
            remote_id=late.remote_id, output=late.output, output_dropped=late.output_dropped
        )
        amended = self._attempt.amend(outcome, record if is_ours else outcome.record)
        return amended or outcome.warning(
            "output that came after the command's end was not recorded"
        )

    def _flush_and_verify(self, outcome: Outcome) -> Outcome:
        """Pass on the rest of the output, and run --verify.

        Both may take long, so they come after the key has been let go.
        """
        try:
            with inbox.interruptible():
                outcome = outcome.warning(*self._child.close(print_buffered=outcome.done))
                if self._job.verify and outcome.status is Status.CREATED:
                    outcome = self._verify(outcome)
        except Interrupted as stop:
            assert outcome.ending
            outcome = outcome._replace(ending=outcome.ending._replace(signal=stop.signal))
        except Refused as error:  # too late to refuse: the command has run
            outcome = outcome.warning(f"--verify could not ask: {error}")
        return outcome

    def _verify(self, outcome: Outcome) -> Outcome:
        """Warn, and mark the record, if the check cannot see the effect that was just made."""
        from idemrun.checks import verdicts

        job, intent = self._job, self._attempt.intent
        assert job.question
        environment = job.subject.environment(self._ledger, intent.attempt)
        verdict = verdicts.ask(job.question, environment, job.output, None)
        settle = SETTLE if job.action.settle is None else job.action.settle
        if verdict.answer is not Answer.THERE and settle:
            self._caller.tell(Verifying(settle))
            self._caller.sleep(settle)
            verdict = verdicts.ask(job.question, environment, job.output, None)
        if verdict.answer is Answer.THERE:
            return outcome
        amend_done(self._ledger, intent, lambda record: record._replace(verified=False))
        next_step = "Look at the target" if job.question.is_built_in else "Mend the check"
        return outcome.warning(
            f'the command succeeded, but this check cannot see the effect ("{verdict.answer.value}'
            f'"). {next_step}; do not run the command again.',
            *verdict.evidence,
            *filter(None, [verdict.advice]),
        )
