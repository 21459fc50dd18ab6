"""`idemrun batch --dry-run`: every item's decision, and the command that would be run."""

import shlex
from typing import TYPE_CHECKING

from idemrun.batch.serial import Serial
from idemrun.batch.steps import Step
from idemrun.cli.render import dry_run as single
from idemrun.cli.render import keyless_steps, outcomes, streams
from idemrun.command.job import Job
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.redact import with_passwords_hidden
from idemrun.options import batch_table, table
from idemrun.system import host

if TYPE_CHECKING:
    from idemrun.batch.report import Report


def dry_run(steps: list[Step], serial: Serial, report: "Report | None") -> int:
    status, is_premature = 0, False
    for step in serial.in_turn(steps, report.replace if report else lambda *_: None):
        if step.refusal:
            refused = _show_refusal(step, step.refusal, is_premature, report)
            status = status or refused
            continue
        job = serial.job(step)
        # A check that reads an id which an earlier step has yet to make would answer nonsense.
        awaits_an_id = bool(job.question and serial.missing_id(step, job))
        outcome, executable = serial.dry_run(
            step, job._replace(question=None) if awaits_an_id else job
        )
        is_premature |= batch_table.PLAN in step.values and outcome.status is Status.WOULD_RUN
        if report:
            report.begin(step)
            noted = Outcome(Status.WOULD_RUN, job.key) if awaits_an_id else outcome
            report.note(step, noted, job, None if step.always else serial.ledger(step))
        if step.always:
            where = {"executable": executable, "directory": host.working_directory()}
            found = (
                keyless_steps.as_json(outcome, []) | where | {"check": outcome.verdict.answer.value}
            )
            _show(step, job, found, "would run, as it does every time", True)
            continue
        ledger = serial.ledger(step)
        lines = [] if awaits_an_id else outcomes.explain(outcome, job, ledger, step.values)
        found = single.as_json(outcome, executable, job, ledger, lines)
        waiting = "would ask its check once earlier steps have their ids"
        decision = waiting if awaits_an_id else single.decision(outcome)
        _show(step, job, found, decision, awaits_an_id or outcome.status is Status.WOULD_RUN)
        if lines and not status:
            streams.say_about(job.key, lines)
            status = outcome.exit
        outcomes.warn(outcome, ledger)
    return status


def _show_refusal(step: Step, error: Refused, is_premature: bool, report: "Report | None") -> int:
    """`is_premature`: an earlier step would run first, and may make what the rule misses."""
    outcome = Outcome(Status.WOULD_RUN if is_premature else Status.REFUSED, step.key)
    if report:
        report.begin(step)
        report.note(step, outcome)
    if not is_premature:
        return outcomes.report_refusal(error, table.JSON in step.values)
    if table.JSON in step.values:
        streams.show_json(outcomes.as_json(outcome, None, 0, [str(error)]) | step.labels)
    else:
        decision = "would ask its rule once earlier steps have run"
        streams.show(f"{step.name or step.where}: {decision}", f"  for now, {error}")
    return 0


def _show(step: Step, job: Job, found: dict[str, object], decision: str, may_run: bool) -> None:
    if table.JSON in step.values:
        streams.show_json(found | {"command": single.shown_command(job)} | step.labels)
    else:
        streams.show(f"{job.key}: {decision}", *(_command(job) if may_run else ()))


def _command(job: Job) -> list[str]:
    """The step's command line, led by the values that are known for the variables in it."""
    text = shlex.join(single.shown_command(job))
    named = [
        f"{name}={shlex.quote(with_passwords_hidden(value))}"
        for name, value in job.environment.items()
        if value and name in text
    ]
    return [f"  {line}" for line in " ".join((*named, text)).split("\n")]
