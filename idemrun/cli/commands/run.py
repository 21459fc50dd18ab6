"""`idemrun run`, the default command: running one command at most once for its key."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from idemrun.cli.commands import ledgers
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import outcomes, streams
from idemrun.command import recorder
from idemrun.command.job import Job
from idemrun.command.run_job import dry_run_job, run_job
from idemrun.command.signals import inbox
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome
from idemrun.core.quoting import unexpanded
from idemrun.ledger.ledger import Ledger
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
    actions = _actions(values, request.wrapped)
    warn_unexpanded(request.wrapped)
    ledgers.warn_if_ledger_is_unsafe(values, partial(_needs_no_ledger, values, request.wrapped))
    relations.enforce(values, relations.OUTPUT)
    return _run_in_series(actions, values)


def _needs_no_ledger(values: Values, command: tuple[str, ...]) -> bool:
    if not build.is_auto(values):
        return False
    from idemrun.rules import auto

    return auto.needs_no_ledger(values, command)


# The job of one action, which may need the ledger to be completed, and the options in force for it.
_Action = tuple[Callable[[Ledger], Job], Values]


def _actions(values: Values, command: tuple[str, ...]) -> list[_Action]:
    """The one action of a run, unless its rule makes one for each of the command's effects."""
    streaming = build.passes_stdout_through(values)
    if not build.is_auto(values):
        job = build.job(values, command)._replace(stream=streaming)
        return [(lambda _: job, values)]
    from idemrun.rules import auto, ruled_call

    calls = auto.calls(values, command, time.time())
    calls = [call._replace(job=call.job._replace(stream=streaming)) for call in calls]
    return [(partial(ruled_call.ready, call), call.values) for call in calls]


def _run_in_series(actions: list[_Action], values: Values) -> int:
    """Return the exit status. If a signal killed the command, die of the same signal."""
    with closing(ledgers.open_ledger(values)) as ledger:
        if table.RECONCILE in values:
            from idemrun.cli.commands.run_reconcile import reconcile

            return reconcile([job(ledger) for job, _ in actions], ledger, values)
        if table.DRY_RUN in values:
            statuses = [_show_dry_run(job(ledger), ledger, own) for job, own in actions]
            return next(filter(None, statuses), 0)
        decisive: Outcome | None = None  # the one that stopped the run, or else the last that ran
        for job, own in actions:
            outcome, lines, signal = _run_and_report(job(ledger), ledger, own)
            if decisive is None or not outcome.skipped:
                decisive = outcome
            if signal or not outcome.done:
                break
    assert decisive
    if table.GITHUB in values:
        from idemrun.cli.render import github_actions

        github_actions.publish(decisive, lines)
    if signal:
        recorder.die_of(signal)
    return outcomes.exit_status(decisive, values)


def _show_dry_run(job: Job, ledger: Ledger, values: Values) -> int:
    from idemrun.cli.render import dry_run

    outcome, executable = dry_run_job(job, ledger)
    dry_run.show(outcome, executable, job, ledger, values)
    return outcome.exit


def _run_and_report(job: Job, ledger: Ledger, values: Values) -> tuple[Outcome, list[str], int]:
    """Return the outcome, its message, and the signal that is to end this process, or 0."""
    tell, signal = streams.notifier(job.key, table.QUIET in values), 0
    if table.TRIES in values:
        from idemrun.command.tries import with_retries

        outcome = with_retries(job, ledger, tell, values[table.TRIES], alone=True).outcome
        signal = 0 if outcome.done else inbox.asked_to_stop()  # it may come between two tries
    else:
        outcome = run_job(job, ledger, tell)
    outcome = outcomes.with_id_to_print(outcome, job, values)
    lines = outcomes.report(outcome, job, ledger, values)
    return outcome, lines, signal or outcome.signal


def _warn_of_future(values: Values) -> None:
    if table.AT in values and table.PER in values:
        now = time.time()
        meant, current = build.period(values, now), build.current_period(values, now)
        if str(meant) > str(current):
            streams.say(f"warning: {meant} is yet to come; done now, it will be skipped then")


def warn_unexpanded(command: tuple[str, ...]) -> None:
    if unexpanded(command):
        streams.say(
            "warning: an argument holds $IDEMRUN_..., but no shell will expand it",
            "Ask for one, as in: ... -- sh -c 'curl -H \"Idempotency-Key: $IDEMRUN_KEY\" ...'",
        )
