"""What lies between the intent and the result, when the effect is a command."""

import _thread
import os
from typing import TYPE_CHECKING

from idemrun.command import job_check
from idemrun.command.child import Child
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.core.action import SETTLE
from idemrun.core.decision import Answer
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.notices import Verifying
from idemrun.core.outcome import Ending, Outcome, Status
from idemrun.core.record import CLEARED, DONE, FAILED, Result
from idemrun.engine import evidence
from idemrun.engine.attempt import NOT_STARTED, Attempt, mark_unverified
from idemrun.ledger.ledger import Ledger
from idemrun.system import host, lineage
from idemrun.system.caller import Caller

if TYPE_CHECKING:
    from idemrun.http.one_request import CurlRequest


class Effect:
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
        self._has_id = True  # an error page has none, whatever it holds
        mark = attempt.intent.attempt_id or ""
        environment = job_check.environment(job, ledger, attempt.intent.attempt)
        try:
            self._child = Child(job, lineage.marking(environment, mark), mark, self._keep, request)
        except Refused:
            with attempt:
                attempt.finish(NOT_STARTED)
            raise

    def make(self) -> Outcome:
        with self._attempt:
            trail, running = self._begin_evidence(), _thread.allocate_lock()
            with running:
                # A shared ledger may take seconds over the record, and we may be killed meanwhile.
                if trail and self._ledger.store.shared:
                    _thread.start_new_thread(self._save_after, (running,))
                ending = self._child.run(self._attempt.descriptor)
            outcome = self._record(ending)
            if trail and outcome.status is Status.CREATED:
                trail.discard()
            elif trail:
                trail.stdout.save()
        outcome = self._wind_up(outcome)
        if trail:
            trail.close()
        return outcome

    def _begin_evidence(self) -> evidence.Trail | None:
        """The attempt before this one is known to have had no effect, so its evidence goes."""
        intent = self._attempt.intent
        for event in intent.history[-2:-1]:
            evidence.discard(self._ledger, event.get("attemptId"))
        if trail := evidence.begin(self._ledger, intent) if self._job.evidence else None:
            self._child.leave(trail)
        return trail

    def _save_after(self, running: _thread.LockType) -> None:
        with running:
            self._child.save_evidence()

    def _record(self, ending: Ending) -> Outcome:
        """Up to `finish`, nothing here may import, print or wait."""
        ending, bare = self._result(ending)
        result = self._with_output(bare)
        rules = self._job.output
        # A descendant may yet print the id. Meanwhile the intent says all that a failure would.
        if rules.lacks_id(result) and self._child.tap.collect_late():
            result = self._with_output(bare)
        result = rules.doubted_without_id(result, f"{result.how} without printing an id")
        outcome = self._attempt.finish(result, self._child.timed_out)._replace(ending=ending)
        if ending.exited and ending.exit == 0 and result.state != DONE:
            outcome = outcome._replace(status=Status.UNRECORDED)
        if not self._child.tap.collect_late():
            return outcome
        assert outcome.record
        late = self._with_output(result)
        # An id that differs from ours is that of a person's ruling.
        own = outcome.record.remote_id in (None, "", result.remote_id)
        record = outcome.record._replace(
            remote_id=late.remote_id, output=late.output, output_dropped=late.output_dropped
        )
        return self._attempt.amend(outcome, record if own else outcome.record) or outcome.warning(
            "output that came after the command's end was not recorded"
        )

    def _result(self, ending: Ending) -> tuple[Ending, Result]:
        """Under --http, the ending becomes that of the request."""
        job, watch = self._job, self._child.watch
        if not ending.exited:
            return ending, Result(FAILED if ending.started else CLEARED, ending.how, ending.exit)
        harmless = ending.exit in job.no_effect_on
        result = Result(FAILED if ending.exit else DONE, ending.how, ending.exit)
        if watch:
            judged = watch.judge(ending.exit)
            harmless = harmless and not judged.redirected
            self._has_id = judged.state == DONE
            ending = ending._replace(exit=judged.exit, how=judged.how)
            result = Result(judged.state, judged.how, judged.exit, details=judged.details)
        creates = job.question and job.question.creates
        if harmless:
            result = result._replace(state=CLEARED)
        elif result.state == DONE and creates and not os.path.exists(creates):
            how = f"{result.how} in {host.working_directory()} without making {creates}"
            result = result._replace(state=FAILED, how=how)
        return ending, result

    def _with_output(self, result: Result) -> Result:
        capture, rules, watch = self._child.tap.capture, self._job.output, self._child.watch
        if watch and rules.find_id:
            rules = rules._replace(find_id=watch.past_write_out(rules.find_id))
        if self._has_id:
            result = rules.with_id(result, capture)
        return rules.with_kept_output(result, capture, self._keep)

    def _wind_up(self, outcome: Outcome) -> Outcome:
        """What may take long, and so comes after the key was let go."""
        try:
            with inbox.interruptible():
                outcome = outcome.warning(*self._child.close(release=outcome.done))
                if self._job.verify and outcome.status is Status.CREATED:
                    outcome = self._verify(outcome)
        except Interrupted as stop:
            assert outcome.ending
            outcome = outcome._replace(ending=outcome.ending._replace(signal=stop.signal))
        except Refused as error:  # too late to refuse: the command has run
            outcome = outcome.warning(f"--verify could not ask: {error}")
        return outcome

    def _verify(self, outcome: Outcome) -> Outcome:
        job, intent = self._job, self._attempt.intent
        verdict = job_check.ask(job, self._ledger, intent.attempt, None)
        settle = SETTLE if job.action.settle is None else job.action.settle
        if verdict.answer is not Answer.THERE and settle:
            self._caller.tell(Verifying(settle))
            self._caller.sleep(settle)
            verdict = job_check.ask(job, self._ledger, intent.attempt, None)
        if verdict.answer is Answer.THERE:
            return outcome
        mark_unverified(self._ledger, intent)
        return outcome.warning(
            f'the command succeeded, but this check cannot see the effect ("{verdict.answer.value}'
            '"). Mend the check; do not run the command again.',
            *verdict.evidence,
            *filter(None, [verdict.advice]),
        )
