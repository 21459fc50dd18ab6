"""`idemrun batch`."""

import os
import time
from contextlib import closing
from itertools import pairwise

from idemrun.batch import items
from idemrun.batch.serial import Serial, may_pass
from idemrun.batch.steps import PLACEHOLDER, Step, has_placeholder, validated
from idemrun.cli.commands.run import warn_unexpanded
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import report, streams
from idemrun.cli.render.tally import Tally
from idemrun.command import recorder, signals
from idemrun.command.signals import inbox
from idemrun.core.action import Action
from idemrun.core.errors import REFUSED, Interrupted, Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import is_shell
from idemrun.ledger.store import Store
from idemrun.options import build

_NEWS = {
    Status.CREATED: "done",
    Status.SKIPPED: "skipped, already done",
    Status.ALREADY_EXISTED: "skipped, the check found it",
}


def main(request: Request) -> int:
    values = request.values
    report.streams_through(values)
    steps = _steps(request)
    with closing(Serial(steps)) as serial:
        if "dry-run" in values:
            from idemrun.cli.render.batch_dry_run import dry_run

            return dry_run(steps, serial)
        recorder.take_over()
        tally = Tally(len(steps))
        drawn = os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and "quiet" not in values
        try:
            _run_drawn(steps, serial, tally) if drawn else _run(steps, serial, tally)
        except Interrupted as stop:
            tally.signal = stop.signal
            tally.stopped = f"by {signals.name(stop.signal)}"
    if tally.status or tally.signal or "quiet" not in values:
        streams.say(*tally.summary())
    if tally.signal:
        recorder.die_of(tally.signal)
    return tally.status


def _steps(request: Request) -> list[Step]:
    values, command = request.values, request.wrapped
    if "plan" in values:
        from idemrun.batch import plan

        build.refuse_together(values, ("plan", "from"), ("plan", "null"), ("plan", "key"))
        if command or request.words:
            raise Refused("--plan holds its own commands, so it takes no items and no command")
        return validated(plan.steps(values["plan"], values))
    if not command:
        raise Refused("no command: put it after the items and --, or give --plan FILE")
    steps = validated(items.steps(values, request.words, command))
    warn_unexpanded(command)
    scripts = (text for flag, text in pairwise(command) if flag[:1] + flag[-1:] == "-c")
    if any(map(is_shell, command)) and PLACEHOLDER in next(scripts, ""):
        streams.say(f'warning: in shell text, {PLACEHOLDER} runs as code; write "$IDEMRUN_ITEM"')
    telling = (values.get(name, "") for name in ("contains", "contains-file"))
    alike = not has_placeholder(telling) and "IDEMRUN_" not in values.get("check", "IDEMRUN_")
    if alike and len(steps) > 1 and "quiet" not in values:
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
            action, store = serial.action(step), serial.store(step)
        except Refused as error:  # a file that it names has gone since it was checked
            report.report_refusal(error, "json" in step.values)
            return tally.stop(step.where, REFUSED)
        tally.begin(action.key)
        started = time.monotonic()
        outcome = serial.take(step, action, streams.notifier(action.key, "quiet" in step.values))
        passed = may_pass(step, outcome)
        if passed:
            tally.count(outcome, time.monotonic() - started, ran=serial.tried is not None)
        _report(step, outcome, action, store, tally)
        signal = outcome.ending.signal if outcome.ending else 0
        if not passed:
            tally.signal = signal or inbox.asked_to_stop()
            return tally.stop(f"{action.key} ({step.where})", outcome.exit, outcome)
        if signal:
            raise Interrupted(signal)
    return None


def _report(step: Step, outcome: Outcome, action: Action, store: Store, tally: Tally) -> None:
    report.report(outcome, action, store, step.values | {"quiet": True}, step.labels)
    if outcome.done and "quiet" not in step.values and tally.draw is None:
        named = f" (id {outcome.remote_id})" if outcome.remote_id else ""
        position = f"[{tally.passed}/{tally.total}]"
        streams.say(f"{position} {action.key}: {_NEWS[outcome.status]}{named}")
