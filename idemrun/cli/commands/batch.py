"""`idemrun batch`."""

import os
import time
from contextlib import closing
from itertools import pairwise

from idemrun.batch import items
from idemrun.batch.serial import Serial, may_pass
from idemrun.batch.steps import PLACEHOLDER, Step, has_placeholder, validated
from idemrun.cli.commands import ledgers
from idemrun.cli.commands.run import warn_unexpanded
from idemrun.cli.parse.command import Request
from idemrun.cli.render import report, streams
from idemrun.cli.render.tally import Tally
from idemrun.command import recorder
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.core.errors import REFUSED, Interrupted, Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import is_shell
from idemrun.ledger.door import Ledger
from idemrun.options import batch, build, table
from idemrun.system import signal_names

_NEWS = {
    Status.CREATED: "done",
    Status.SKIPPED: "skipped, already done",
    Status.ALREADY_EXISTED: "skipped, the check found it",
}


def main(request: Request) -> int:
    values = request.values
    report.streams_through(values)
    steps = _steps(request)
    if steps:
        ledgers.warn_of_place(steps[0].values)
    if table.DRY_RUN not in values:
        recorder.take_over()
    with closing(Serial(steps)) as serial:
        if table.DRY_RUN in values:
            from idemrun.cli.commands.batch_dry_run import dry_run

            return dry_run(steps, serial)
        tally = Tally(len(steps))
        drawn = (
            os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and table.QUIET not in values
        )
        try:
            _run_drawn(steps, serial, tally) if drawn else _run(steps, serial, tally)
        except Interrupted as stop:
            tally.signal = stop.signal
            tally.stopped = f"by {signal_names.name(stop.signal)}"
    if tally.status or tally.signal or table.QUIET not in values:
        streams.say(*tally.summary())
    if tally.signal:
        recorder.die_of(tally.signal)
    return tally.status


def _steps(request: Request) -> list[Step]:
    values, command = request.values, request.wrapped
    if batch.PLAN in values:
        from idemrun.batch import plan

        build.refuse_together(
            values, *((batch.PLAN, other) for other in (batch.FROM, batch.NULL, table.KEY))
        )
        if command or request.words:
            raise Refused("--plan holds its own commands, so it takes no items and no command")
        return validated(plan.steps(values[batch.PLAN], values))
    if not command:
        raise Refused("no command: put it after the items and --, or give --plan FILE")
    steps = validated(items.steps(values, request.words, command))
    warn_unexpanded(command)
    scripts = (text for flag, text in pairwise(command) if flag[:1] + flag[-1:] == "-c")
    if any(map(is_shell, command)) and PLACEHOLDER in next(scripts, ""):
        streams.say(f'warning: in shell text, {PLACEHOLDER} runs as code; write "$IDEMRUN_ITEM"')
    telling = (values.get(name, "") for name in (table.CONTAINS, table.CONTAINS_FILE))
    alike = not has_placeholder(telling) and "IDEMRUN_" not in values.get(table.CHECK, "IDEMRUN_")
    if alike and len(steps) > 1 and table.QUIET not in values:
        streams.say(
            'batch: the check names no item; it must read "$IDEMRUN_ITEM" to tell them apart'
        )
    return steps


def _run_drawn(steps: list[Step], serial: Serial, tally: Tally) -> None:
    from idemrun.cli.render.progress import Bar

    with closing(Bar()) as bar:
        tally.draw = bar.draw
        _run(steps, serial, tally)


def _run(steps: list[Step], serial: Serial, tally: Tally) -> None:
    for step in steps:
        try:
            job, ledger = serial.job(step), serial.ledger(step)
        except Refused as error:  # a file that it names has gone since it was checked
            report.report_refusal(error, table.JSON in step.values)
            return tally.stop(step.where, REFUSED)
        tally.begin(job.key)
        started = time.monotonic()
        outcome, ran = serial.take(step, job, streams.notifier(job.key, table.QUIET in step.values))
        passed = may_pass(step, outcome)
        if passed:
            tally.count(outcome, time.monotonic() - started, ran)
        _report(step, outcome, job, ledger, tally)
        signal = outcome.ending.signal if outcome.ending else 0
        if not passed:
            tally.signal = signal or inbox.asked_to_stop()
            return tally.stop(f"{job.key} ({step.where})", outcome.exit, outcome)
        if signal:
            raise Interrupted(signal)
    return None


def _report(step: Step, outcome: Outcome, job: Job, ledger: Ledger, tally: Tally) -> None:
    report.report(outcome, job, ledger, step.values.having(table.QUIET, True), step.labels)
    if outcome.done and table.QUIET not in step.values and tally.draw is None:
        named = f" (id {outcome.remote_id})" if outcome.remote_id else ""
        position = f"[{tally.passed}/{tally.total}]"
        streams.say(f"{position} {job.key}: {_NEWS[outcome.status]}{named}")
