"""Taking the steps of a batch through the engine, one after another."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from idemrun.batch import changes
from idemrun.batch.placeholders import id_variable
from idemrun.batch.steps import Step
from idemrun.checks import freshness
from idemrun.checks.unset_variables import needed_by
from idemrun.command.job import Job
from idemrun.command.run_job import ask_after_failure, dry_run_job, was_stopped
from idemrun.command.signals import inbox
from idemrun.command.tries import Tried, with_retries
from idemrun.core import ids
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import MissingId, Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED
from idemrun.engine import changed_inputs
from idemrun.engine.resuming import DoneKeys
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.summary import Summary
from idemrun.options import batch_table, build, table
from idemrun.options.values import Values


def may_pass(step: Step, outcome: Outcome) -> bool:
    """Whether the batch can go on without ever having a second item in doubt."""
    if outcome.done:
        return True
    cleared = outcome.status is Status.FAILED and outcome.record and outcome.record.state == CLEARED
    return bool(batch_table.KEEP_GOING in step.values and cleared and not outcome.error)


def _are_plain(values: Values) -> bool:
    """Whether all steps have these options, and a step's command and cells say all about it.

    An option that can turn the skip of an unchanged command into anything else belongs here.
    """
    more = (batch_table.PLAN, table.INPUT, table.CONTAINS_FILE)
    return not (build.is_auto(values) or any(option in values for option in more))


class Serial:
    """What steps hand on to later ones: open ledgers, ids, and the pause that is due.

    Unless it is only for a dry run, the recorder must have taken over before one is made.
    """

    def __init__(self, steps: list[Step]) -> None:
        self._ledgers: dict[str | None, Ledger] = {}
        self._ids: dict[str, str] = {}
        self._origins: dict[str, Step] = {}  # of each id
        self._ids_to_come: set[str] = set()  # those of steps that are not done
        self._pause_until = 0.0
        self._nothing = os.open(os.devnull, os.O_RDONLY)
        keyed = [step for step in steps if not step.always]
        for step in keyed:
            if (place := step.values.get(table.LEDGER)) not in self._ledgers:
                try:
                    self._ledgers[place] = places.open_ledger(place)
                except Refused as error:
                    self.close()
                    where = f"{step.where}: " if batch_table.PLAN in step.values else ""
                    raise Refused(f"{where}{error}", *error.advice) from None
        for ledger in self._ledgers.values():
            ledger.read_ahead(s.key for s in keyed if s.key and self.ledger(s) is ledger)
        is_plain = bool(keyed) and _are_plain(keyed[0].values)
        self._done_keys = DoneKeys(self.ledger(keyed[0])) if is_plain else None

    def close(self) -> None:
        os.close(self._nothing)
        for ledger in self._ledgers.values():
            ledger.close()

    def ledger(self, step: Step) -> Ledger:
        """A step that always runs has none."""
        return self._ledgers[step.values.get(table.LEDGER)]

    def in_turn(
        self, steps: Iterable[Step], replaced: Callable[[Step, list[Step]], None]
    ) -> Iterator[Step]:
        """The steps, with each that awaits a rule replaced by its actions when its turn comes."""
        for step in steps:
            if not step.awaits_rule:
                yield step
                continue
            from idemrun.batch import auto_steps

            try:
                parts = auto_steps.expanded(step, self._ids)
            except Refused as error:
                parts = [step._replace(refusal=error.at(step.where))]
            replaced(step, parts)
            yield from parts

    def done_unchanged(self, step: Step) -> Summary | None:
        """The step's record, if `take` would only skip it. None says nothing about the step.

        Building a job and parsing a whole record take ten times as long as this.
        """
        if self._done_keys is None:
            return None
        inbox.stop_if_asked()
        found = self._done_keys.unchanged(step.key, step.plain_fingerprint())
        return found if found and (found.remote_id or table.PRINT_ID not in step.values) else None

    def job(self, step: Step) -> Job:
        job = step._replace(ids=self._ids).job()
        stream = build.passes_stdout_through(step.values)
        environment = {**self._ids, **job.environment}
        stdin = self._nothing if job.stdin is None else job.stdin
        job = job._replace(environment=environment, stdin=stdin, stream=stream)
        if step.call:
            from idemrun.rules import ruled_call

            job = ruled_call.ready(step.call._replace(job=job), self.ledger(step))
        return changes.watched(step, job)

    def _remember(self, step: Step, outcome: Outcome) -> None:
        if step.name:
            variable = id_variable(step.name)
            is_on_record = outcome.done or outcome.is_recorded_done
            self._ids[variable] = (is_on_record and ids.usable(outcome.remote_id)) or ""
            self._origins[variable] = step._replace(key=outcome.key)
            if not is_on_record:
                self._ids_to_come.add(variable)

    def _is_done(self, step: Step, job: Job) -> bool:
        return not step.always and self.ledger(step).read(job.key).done

    def missing_id(self, step: Step, job: Job) -> Refused | None:
        """A blank in place of an id would make a wrong effect, and record it as done."""
        checked = self._ids.keys() & needed_by(job.question.shell if job.question else "")
        lacking = sorted(name for name in step.needs | checked if not self._ids.get(name))
        if not lacking or self._is_done(step, job):
            return None
        if (origin := self._origins[lacking[0]]).always:
            return Refused(f"it reads ${lacking[0]}, but the step {origin.name} printed no id")
        return MissingId(lacking[0], origin.key, self.ledger(origin).store.address)

    def await_turn(self, step: Step, job: Job) -> None:
        """The pause of --delay, unless there is nothing to run. A signal ends it."""
        inbox.stop_if_asked()
        with suppress(Refused):  # `take` will meet the same
            if time.monotonic() < self._pause_until and not self._is_done(step, job):
                inbox.sleep(self._pause_until - time.monotonic())
                self._outdate()
                freshness.outdate()

    def _outdate(self) -> None:
        """Time has passed, in which a person may have cleared a key that was read ahead."""
        for ledger in self._ledgers.values():
            ledger.read_ahead(())
        if self._done_keys:
            self._done_keys.outdate()

    def take(self, step: Step, job: Job, tell: Callable[[Notice], None]) -> Tried:
        def waiting(notice: Notice) -> None:
            self._outdate()
            freshness.outdate()
            tell(notice)

        try:
            if error := self.missing_id(step, job):
                raise error
            tried = self._run(step, job, waiting)
        except Refused as error:
            return Tried(Outcome(Status.REFUSED, job.key, error=error), False)
        if tried.ran or tried.outcome.status is not Status.SKIPPED:
            self._outdate()
        if tried.ran:
            freshness.outdate()
            self._pause_until = time.monotonic() + step.values.get(batch_table.DELAY, 0.0)
        self._remember(step, tried.outcome)
        return tried

    def _run(self, step: Step, job: Job, tell: Callable[[Notice], None]) -> Tried:
        if step.always:
            from idemrun.batch import always

            return Tried(always.run(job), True)
        ledger, values = self.ledger(step), step.values
        tries, delay = values.get(table.TRIES, 1), values.get(batch_table.DELAY, 0.0)
        tried = with_retries(job, ledger, tell, tries, delay)
        outcome = tried.outcome
        if batch_table.KEEP_GOING in values and not (
            job.asks_after_failure or was_stopped(outcome)
        ):
            outcome = ask_after_failure(outcome, job, ledger, tell)
        return tried._replace(outcome=changes.compared(step, job, outcome))

    def dry_run(self, step: Step, job: Job) -> tuple[Outcome, str | None]:
        """What `take` would come to, and the file that it would start."""
        if step.always:
            from idemrun.batch import always

            outcome, executable = always.preview(job)
        else:
            outcome, executable = dry_run_job(job, self.ledger(step))
            outcome = changes.compared(step, job, outcome)
        self._remember(step, outcome)
        return outcome, executable

    def start_settling(self, steps: list[Step], tell: Callable[[Notice], None]) -> None:
        """Before reconciling: let the steps that are in doubt wait out --settle together."""
        from idemrun.command.reconcile_job import start_settling

        for ledger in self._ledgers.values():
            start_settling(
                [s.key for s in steps if s.key and self.ledger(s) is ledger], ledger, tell
            )

    def pass_over(self, step: Step) -> None:
        """Note that a step has no id to hand on, since it was neither run nor asked about."""
        self._remember(step, Outcome(Status.NOT_RUN, step.key))

    def reconcile(self, step: Step, job: Job, tell: Callable[[Notice], None] | None) -> Outcome:
        """What the check says of the step. With no `tell`, nothing is written."""
        from idemrun.command.reconcile_job import reconcile_job

        unknown = [name for name, remote_id in self._ids.items() if not remote_id]
        if lacking := changes.id_needed_by_check(step, job, unknown, self._ids_to_come):
            outcome = reconcile_job(job._replace(question=None), self.ledger(step), tell)
            why = f"it needs ${lacking}, and that step's id is not on record"
            outcome = outcome._replace(verdict=Verdict(Answer.UNKNOWN, (why,)))
        else:
            job = job._replace(action=changed_inputs.without_texts(job.action, unknown))
            outcome = reconcile_job(job, self.ledger(step), tell)
        outcome = changes.compared(step, job, outcome)
        self._remember(step, outcome)
        return outcome
