"""`idemrun run`, the default command: running one command at most once for its key."""

import time
from contextlib import closing

from idemrun.cli.commands import ledgers
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import outcomes, streams
from idemrun.command import recorder
from idemrun.command.job import Job
from idemrun.command.run_job import dry_run_job, run_job
from idemrun.command.signals import inbox
from idemrun.core.errors import Refused
from idemrun.core.quoting import unexpanded
from idemrun.options import build, relations, table
from idemrun.options.values import Values


def main(request: Request) -> int:
    values = request.values
    if not request.wrapped:
        raise Refused("no command: put it after --, as in idemrun --key KEY -- COMMAND")
    _warn_of_future(values)
    if table.CATCH_UP in values:
        from idemrun.cli.commands.catch_up import catch_up

        warn_unexpanded(request.wrapped)
        return catch_up(values, request.wrapped)
    job = build.job(values, request.wrapped)
    warn_unexpanded(job.command)
    ledgers.warn_if_ledger_is_unsafe(values)
    relations.enforce(values, relations.OUTPUT)
    return _run_and_report(job._replace(stream=outcomes.passes_stdout_through(values)), values)


def _run_and_report(job: Job, values: Values) -> int:
    """Return the exit status. If a signal killed the command, die of the same signal."""
    with closing(ledgers.open_ledger(values)) as ledger:
        if table.DRY_RUN in values:
            from idemrun.cli.render import dry_run

            outcome, executable = dry_run_job(job, ledger)
            dry_run.show(outcome, executable, job, ledger, values)
            return outcome.exit
        tell, signal = streams.notifier(job.key, table.QUIET in values), 0
        if table.TRIES in values:
            from idemrun.command.tries import with_retries

            outcome = with_retries(job, ledger, tell, values[table.TRIES], alone=True).outcome
            signal = 0 if outcome.done else inbox.asked_to_stop()  # it may come between two tries
        else:
            outcome = run_job(job, ledger, tell)
        lines = outcomes.report(outcome, job, ledger, values)
    if table.GITHUB in values:
        from idemrun.cli.render import github_actions

        github_actions.publish(outcome, lines)
    if signal := signal or (outcome.ending.signal if outcome.ending else 0):
        recorder.die_of(signal)
    return outcomes.exit_status(outcome, values)


def _warn_of_future(values: Values) -> None:
    if table.AT in values and table.PER in values:
        meant, current = (build.period(v, time.time()) for v in (values, values.without(table.AT)))
        if str(meant) > str(current):
            streams.say(f"warning: {meant} is yet to come; done now, it will be skipped then")


def warn_unexpanded(command: tuple[str, ...]) -> None:
    if unexpanded(command):
        streams.say(
            "warning: an argument holds $IDEMRUN_..., but no shell will expand it",
            "Ask for one, as in: ... -- sh -c 'curl -H \"Idempotency-Key: $IDEMRUN_KEY\" ...'",
        )
