"""One attempt at an action: its intent, its command and its result."""

import os
from contextlib import suppress

from idemrun.command.child import Child
from idemrun.command.signals import inbox
from idemrun.core import keys
from idemrun.core.action import SETTLE, Action
from idemrun.core.decision import Answer
from idemrun.core.errors import Busy, Conflict, Interrupted, Refused, WriteFailed
from idemrun.core.outcome import Ending, Notify, Outcome, Status
from idemrun.core.record import CLEARED, DONE, FAILED, Record, ended, intended
from idemrun.core.units import span
from idemrun.engine import inquiry
from idemrun.ledger import rescue
from idemrun.ledger.store import Hold, Store
from idemrun.system import host, lineage


class Attempt:
    def __init__(self, action: Action, store: Store, hold: Hold, previous: Record | None) -> None:
        self._action, self._store, self._hold = action, store, hold
        self._keep = store.keep_output if action.keep_output is None else action.keep_output
        mark = host.token()
        self._intent = intended(previous, action, mark, host.stamp())
        environment = inquiry.environment(action, store, self._intent.attempt)
        self._child = Child(action, lineage.marking(environment, mark), mark, self._keep)
        self._lock: int | None = None

    def intend(self) -> None:
        try:
            self._lock = self._hold.begin(self._intent, self._action.lease)
        except (Refused, Conflict) as error:
            self._child.tap.discard()
            if isinstance(error, WriteFailed):
                self._withdraw()
            raise

    def _withdraw(self) -> None:
        """An intent that landed in spite of the error would leave a needless doubt."""
        with suppress(Refused, Conflict):
            landed = self._hold.read()
            if landed and landed.attempt_id == self._intent.attempt_id:
                self._hold.write(ended(landed, CLEARED, "was not started", None, host.stamp()))

    def run(self) -> Ending:
        return self._child.run(self._lock)

    def record(self, ending: Ending) -> Outcome:
        """Up to `finish`, nothing here may import, print, start a process or wait."""
        result = self._with_output(self._result(ending))
        succeeded = ending.exited and ending.exit == 0
        status = Status.CREATED if result.state == DONE else Status.FAILED
        if succeeded and result.state != DONE:
            status = Status.UNRECORDED
        outcome = Outcome(status, self._action.key, result, ending)
        try:
            outcome = outcome._replace(record=self._hold.finish(result))
        except WriteFailed as error:
            wanted = result.state == DONE or self._store.is_missing()
            outcome = outcome._replace(
                status=Status.UNRECORDED if succeeded else status,
                error=error,
                rescued=wanted and rescue.save(self._store, result),
            )
        self._child.end_stragglers()
        return self._with_late_output(outcome) if self._child.tap.collect_late() else outcome

    def _result(self, ending: Ending) -> Record:
        state, how, creates = FAILED, ending.how, self._action.check and self._action.check.creates
        if not ending.started or (ending.exited and ending.exit in self._action.no_effect_on):
            state = CLEARED
        elif ending.exited and ending.exit == 0:
            if creates and not os.path.exists(creates):
                how = f"exited 0 in {host.working_directory()} without making {creates}"
            else:
                state = DONE
        result = ended(self._intent, state, how, ending.exit, host.stamp())
        # Its descendants may go on until --kill-after, and --settle must not run meanwhile.
        return result._replace(ended_at=None) if self._child.timed_out else result

    def _with_output(self, result: Record) -> Record:
        capture, find_id = self._child.tap.capture, self._action.find_id
        if find_id:
            remote_id = capture.find(find_id)
        else:
            remote_id = None if self._action.keep_output == 0 else capture.last_line()
        output = capture.whole(self._keep) if self._keep else None
        return result._replace(
            remote_id=None if result.state == CLEARED else remote_id or result.remote_id,
            output=output,
            output_dropped=True if self._keep and output is None else None,
        )

    def _with_late_output(self, outcome: Outcome) -> Outcome:
        assert outcome.record
        record = self._with_output(outcome.record)
        if outcome.rescued:
            rescue.save(self._store, record)
        elif outcome.status is Status.CREATED:
            try:
                self._hold.write(record)
            except (Refused, Conflict):
                return outcome.warning("output that came after the command's end was not recorded")
        return outcome._replace(record=record)

    def wind_up(self, outcome: Outcome, notify: Notify) -> Outcome:
        """What may take long, and so comes after the key was let go."""
        try:
            with inbox.interruptible():
                outcome = outcome.warning(*self._child.tap.close())
                if self._action.verify and outcome.status is Status.CREATED:
                    outcome = self._verify(outcome, notify)
        except Interrupted as stop:
            assert outcome.ending
            outcome = outcome._replace(ending=outcome.ending._replace(signal=stop.signal))
        except Refused as error:  # too late to refuse: the command has run
            outcome = outcome.warning(f"--verify could not ask: {error}")
        return outcome

    def _verify(self, outcome: Outcome, notify: Notify) -> Outcome:
        action, store = self._action, self._store
        verdict = inquiry.ask(action, store, self._intent.attempt)
        settle = SETTLE if action.settle is None else action.settle
        if verdict.answer is not Answer.THERE and settle:
            notify(f"done; the check cannot see it yet, so asking again in {span(settle)}")
            inbox.sleep(settle)
            verdict = inquiry.ask(action, store, self._intent.attempt)
        if verdict.answer is Answer.THERE:
            return outcome
        with suppress(Refused, Busy, Conflict), store.hold(keys.slug(action.key)) as hold:
            record = hold.read()
            if record and record.state == DONE and record.attempt_id == self._intent.attempt_id:
                hold.write(record._replace(verified=False))
        return outcome.warning(
            f'the command succeeded, but this check cannot see the effect ("{verdict.answer.value}'
            '"). Mend the check; do not run the command again.',
            *verdict.evidence,
        )
