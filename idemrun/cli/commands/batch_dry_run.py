"""`idemrun batch --dry-run`: every item's decision, and the command that would be run."""

import shlex
from typing import TYPE_CHECKING

from idemrun.batch.serial import Serial
from idemrun.batch.steps import Step
from idemrun.cli.render import dry_run as single
from idemrun.cli.render import keyless_steps, outcomes, streams
from idemrun.command.job import Job
from idemrun.core.outcome import Outcome, Status
from idemrun.options import table
from idemrun.system import host

if TYPE_CHECKING:
    from idemrun.batch.report import Report


def dry_run(steps: list[Step], serial: Serial, report: "Report | None") -> int:
    status = 0
    for step in steps:
        job = serial.job(step)
        # A check that reads an id which an earlier step has yet to make would answer nonsense.
        awaits_an_id = bool(job.question and serial.missing_id(step, job))
        outcome, executable = serial.dry_run(
            step, job._replace(question=None) if awaits_an_id else job
        )
        if report:
            report.begin(step)
            report.note(step, Outcome(Status.WOULD_RUN, job.key) if awaits_an_id else outcome)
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


def _show(step: Step, job: Job, found: dict[str, object], decision: str, may_run: bool) -> None:
    if table.JSON in step.values:
        streams.show_json(found | {"command": job.command} | step.labels)
    else:
        streams.show(f"{job.key}: {decision}", *(_command(job) if may_run else ()))


def _command(job: Job) -> list[str]:
    """The step's command line, led by the values that are known for the variables in it."""
    text = shlex.join(job.command)
    named = [
        f"{name}={shlex.quote(value)}"
        for name, value in job.environment.items()
        if value and name in text
    ]
    return [f"  {line}" for line in " ".join((*named, text)).split("\n")]
