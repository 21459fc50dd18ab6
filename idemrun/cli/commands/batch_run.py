"""Running a list of steps: the loop, its messages, the report and the exit status."""

import gc
import os
import time
from contextlib import closing
from typing import TYPE_CHECKING

from idemrun.batch.check_variables import refuse_unset_variables
from idemrun.batch.serial import Serial, may_pass
from idemrun.batch.steps import Step
from idemrun.cli.commands import ledgers
from idemrun.cli.render import keyless_steps, outcomes, streams
from idemrun.cli.render.tally import Tally
from idemrun.command import recorder
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.command.tries import Tried
from idemrun.core.errors import REFUSED, UNRECORDED, Interrupted, Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.ledger.summary import Summary
from idemrun.options import batch_table, table
from idemrun.options.values import Values
from idemrun.system import signal_names
from idemrun.wording.done_lines import MARKED, id_suffix

if TYPE_CHECKING:
    from idemrun.batch.report import Report

_PROGRESS_WORDS = {
    Status.CREATED: "done",
    Status.SKIPPED: "skipped, already done",
    Status.ALREADY_EXISTED: "skipped, the check found it",
}


def run_steps(listed: list[Step], values: Values, refusal: Refused | None = None) -> int:
    """Run steps that have been validated, show their dry run, or reconcile them.

    Returns the exit status. If a signal stopped the batch, this process dies of the same signal. A
    `refusal` stops the batch before its first step, with a report that says so.
    """
    gc.freeze()  # or the collector would look through a long list of steps again and again
    steps = [step for step in listed if not step.repeats]
    refuse_unset_variables(steps)
    if reconciles := table.RECONCILE in values:
        from idemrun.cli.commands import batch_reconcile

        batch_reconcile.refuse_without_check(steps)
    if keyed := next((step for step in steps if not step.always), None):
        ledgers.warn_if_ledger_is_unsafe(keyed.values, lambda: all(map(_needs_no_ledger, steps)))
    runs, tally, report = not (reconciles or table.DRY_RUN in values), Tally(len(steps)), None
    if runs:
        recorder.take_over()
    if batch_table.REPORT in values:
        from idemrun.batch.report import Report

        report = Report(values, listed)
    try:
        if refusal:
            raise refusal
        with closing(Serial(steps)) as serial:
            if reconciles:
                tally.status = batch_reconcile.reconcile(steps, serial, values, report)
            elif not runs:
                from idemrun.cli.commands.batch_dry_run import dry_run

                tally.status = dry_run(steps, serial, report)
            elif _wants_progress_bar(values):
                _run_with_progress_bar(steps, serial, tally, report)
            else:
                _run_each(steps, serial, tally, report)
    except Interrupted as stop:
        tally.signal = stop.signal
        tally.stopped = f"by {signal_names.name(stop.signal)}"
    finally:
        written = report is None or _write_report(report, runs)
    if runs and (tally.status or tally.signal or table.QUIET not in values):
        streams.say(*tally.summary())
    if tally.signal:
        recorder.die_of(tally.signal)
    return tally.status or (0 if written else UNRECORDED)


def _write_report(report: "Report", runs: bool) -> bool:
    inbox.defer()  # a second Ctrl-C must not cost the report
    try:
        report.write(is_of_a_run=runs)
    except Refused as error:
        streams.say(str(error), "The ledger has the results: the same command writes it again.")
        return False
    finally:
        inbox.resume()
    return True


def _wants_progress_bar(values: Values) -> bool:
    return os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and table.QUIET not in values


def _run_with_progress_bar(
    steps: list[Step], serial: Serial, tally: Tally, report: "Report | None"
) -> None:
    from idemrun.cli.render.progress import Bar

    with closing(Bar()) as bar:
        tally.draw = bar.draw
        _run_each(steps, serial, tally, report)


def _run_each(steps: list[Step], serial: Serial, tally: Tally, report: "Report | None") -> None:
    def replaced(step: Step, parts: list[Step]) -> None:
        tally.total += len(parts) - 1
        if report:
            report.replace(step, parts)

    for step in serial.in_turn(steps, replaced):
        if done := serial.done_unchanged(step):
            _skip(step, done, serial, tally, report)
            continue
        try:
            job = serial.job(step)
        except Refused as error:  # by the step's rule, or a file has gone since it was validated
            if report:
                report.begin(step)
                report.note(step, Outcome(Status.REFUSED, step.key, error=error))
            outcomes.report_refusal(error, table.JSON in step.values)
            return tally.stop(step.where, REFUSED)
        tally.begin(job.key)
        started = time.monotonic()
        serial.await_turn(step, job)
        if report:
            report.begin(step)
        tried = serial.take(step, job, streams.notifier(job.key, table.QUIET in step.values))
        outcome = tried.outcome
        if not step.always:
            outcome = outcomes.with_id_to_print(outcome, job, step.values)
            tried = tried._replace(outcome=outcome)
        if report:
            report.note(step, outcome, job, None if step.always else serial.ledger(step))
        if passed := may_pass(step, outcome):
            tally.count(outcome, time.monotonic() - started, tried.ran)
        _print_step(step, tried, job, serial, tally)
        if not passed:
            tally.signal = outcome.signal or inbox.asked_to_stop()
            named = job.key if job.key == step.where else f"{job.key} ({step.where})"
            return tally.stop(named, outcome.exit, outcome)
        if outcome.signal:
            raise Interrupted(outcome.signal)
    return None


def _skip(step: Step, done: Summary, serial: Serial, tally: Tally, report: "Report | None") -> None:
    """Count, report and print a step as the rest of the loop would, but with no job."""
    tally.begin(step.key)
    tally.passed += 1
    if report:
        report.note_unchanged(done)
    values = step.values
    if table.JSON in values:
        outcomes.show_skip(done, serial.ledger(step), step.labels)
    elif table.NO_REPLAY not in values:
        outcomes.replay(done.remote_id, None if table.PRINT_ID in values else done.output)
    if table.QUIET not in values:
        _print_progress(tally, step.key, _PROGRESS_WORDS[Status.SKIPPED], done.remote_id)


def _print_progress(tally: Tally, key: str, words: str, remote_id: str | None) -> None:
    if tally.draw is None:
        streams.say(f"[{tally.passed}/{tally.total}] {key}: {words}{id_suffix(remote_id)}")


def _print_step(step: Step, tried: Tried, job: Job, serial: Serial, tally: Tally) -> None:
    outcome = tried.outcome
    if step.always:
        keyless_steps.report(outcome, step.values, step.labels)
    else:
        quiet = step.values.having(table.QUIET, True)
        labels = step.labels if table.JSON in step.values else None
        outcomes.report(outcome, job, serial.ledger(step), quiet, labels)
    if outcome.done and table.QUIET not in step.values:
        found = tried.ran and outcome.status is Status.ALREADY_EXISTED
        progress = (
            "done: the command failed, but the check found the effect"
            if found
            else _PROGRESS_WORDS[outcome.status]
        )
        if outcome.marked:
            progress = MARKED
        if outcome.said_it_exists:
            progress = "there already, says the reply"
        _print_progress(tally, job.key, progress, outcome.remote_id)


def _needs_no_ledger(step: Step) -> bool:
    if not step.awaits_rule:
        return step.always
    from idemrun.batch import auto_steps

    return auto_steps.needs_no_ledger(step)
