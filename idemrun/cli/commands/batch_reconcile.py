"""`idemrun batch --reconcile`: asking the check about every step, and starting no command."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from idemrun.batch.serial import Serial
from idemrun.batch.steps import Step
from idemrun.cli.render import streams
from idemrun.cli.render.findings import Findings, exit_status
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.engine import reconciling
from idemrun.options import build, table
from idemrun.options.values import Values
from idemrun.wording import reconciled

if TYPE_CHECKING:
    from idemrun.batch.report import Report


def refuse_without_check(steps: list[Step]) -> None:
    if steps and not any(map(_has_check, steps)):
        raise Refused(reconciled.NEEDS_CHECK)


def _has_check(step: Step) -> bool:
    if build.gives_check(step.values):
        return True
    if not step.awaits_rule:
        return False
    from idemrun.batch import auto_steps

    try:
        return any(part.outline().question for part in auto_steps.expanded(step, {}))
    except Refused:  # that is reported in the step's turn
        return True


def reconcile(steps: list[Step], serial: Serial, values: Values, report: "Report | None") -> int:
    findings, is_dry, quiet = Findings(values), table.DRY_RUN in values, table.QUIET in values
    in_turn: Iterable[Step] = serial.in_turn(steps, report.replace if report else lambda *_: None)
    if not any(step.name for step in steps):  # no rule needs an earlier id, so ask them all now
        in_turn = steps = list(in_turn)
    if not is_dry:
        serial.start_settling(steps, streams.notifier(None, quiet))
    for step in in_turn:
        if report:
            report.begin(step)
        job, ledger = None, None
        if step.always:
            outcome = Outcome(Status.NOT_RUN, "")
        else:
            try:
                job, ledger = serial.job(step), serial.ledger(step)
            except Refused as error:  # such as a rule that misses what an `always` step builds
                outcome = reconciling.unanswered(Outcome(Status.REFUSED, step.key), str(error))
            else:
                tell = None if is_dry else streams.notifier(job.key, quiet)
                outcome = serial.reconcile(step, job, tell)
        if job is None:
            serial.pass_over(step)
        if report:
            report.note(step, outcome, job, ledger, exit_status(outcome))
        findings.add(outcome, job, ledger, step.labels, step.name or step.where)
        if reconciling.is_ledger_unusable(outcome):
            streams.say(f"batch: stopped at {outcome.key} ({step.where}); no command was started")
            return findings.status
    findings.summarize()
    return findings.status
