"""`idemrun batch --dry-run`: every item's decision."""

from idemrun.batch.serial import Serial
from idemrun.batch.steps import Step
from idemrun.cli.render import dry_run as single
from idemrun.cli.render import report, streams
from idemrun.command.once import preview
from idemrun.options import table


def dry_run(steps: list[Step], serial: Serial) -> int:
    status = 0
    for step in steps:
        job, ledger = serial.job(step), serial.ledger(step)
        # A check that reads an id which an earlier step has yet to make would answer nonsense.
        early = job.question and serial.missing_id(step, job)
        outcome, executable = preview(job._replace(question=None) if early else job, ledger)
        serial.remember(step, outcome)
        lines = [] if early else report.explain(outcome, job, ledger, step.values)
        if table.JSON in step.values:
            streams.show_json(single.as_json(outcome, executable, job, ledger, lines) | step.labels)
        else:
            decision = "would ask its check once earlier steps have their ids"
            streams.show(f"{job.key}: {decision if early else single.decision(outcome)}")
        if lines and not status:
            streams.say(f"{job.key}: {lines[0]}", *lines[1:])
            status = outcome.exit
        report.warn(outcome, ledger)
    return status
