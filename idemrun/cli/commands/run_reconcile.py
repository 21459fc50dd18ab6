"""`idemrun run --reconcile`: asking the check about a run's actions, and starting no command."""

from idemrun.cli.render import streams
from idemrun.cli.render.findings import Findings
from idemrun.command.job import Job
from idemrun.command.reconcile_job import reconcile_job, start_settling
from idemrun.core.errors import Refused
from idemrun.engine import reconciling
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.options.values import Values
from idemrun.wording import reconciled


def reconcile(jobs: list[Job], ledger: Ledger, values: Values) -> int:
    """There are several jobs if a rule makes one for each of the command's effects."""
    if not any(job.question for job in jobs):
        raise Refused(reconciled.NEEDS_CHECK)
    findings, is_dry, quiet = Findings(values), table.DRY_RUN in values, table.QUIET in values
    if jobs[1:] and not is_dry:
        start_settling([job.key for job in jobs], ledger, streams.notifier(None, quiet))
    found = []
    for job in jobs:
        outcome = reconcile_job(job, ledger, None if is_dry else streams.notifier(job.key, quiet))
        found.append((outcome, findings.add(outcome, job, ledger)))
        if reconciling.is_ledger_unusable(outcome):
            break
    if jobs[1:]:
        findings.summarize()
    if table.GITHUB in values and not is_dry:
        from idemrun.cli.render import github_actions

        # The first that needs attention speaks for the run, or else the first that is not done.
        github_actions.publish(*min(found, key=lambda each: (not each[1], each[0].done)))
    return findings.status
