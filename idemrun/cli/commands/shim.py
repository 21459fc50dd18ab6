"""The program that a shim of `idemrun guard` starts for a call that may match a rule."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from idemrun.cli.commands import guard
from idemrun.cli.render import streams
from idemrun.cli.render.guard_outcomes import report_call
from idemrun.command import recorder
from idemrun.command.run_job import open_ledger, run_job
from idemrun.command.signals import Interruptible, inbox
from idemrun.core.errors import REFUSED, DryRunFailed, Interrupted, Refused
from idemrun.core.outcome import Status
from idemrun.engine.series import Order
from idemrun.guard.shims import contents
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.rules import matching, rulebook, ruled_call
from idemrun.rules.ruled_call import RuledCall
from idemrun.system import guards, host, lineage, stdio

if TYPE_CHECKING:
    from idemrun.http.posts import Shape


def main(
    rules: str,
    task: str,
    place: str,
    directory: str,
    once: Sequence[str],
    serial: bool,
    urls: Sequence[str],
    url_options: Sequence[tuple[str, str]] = (),
) -> NoReturn:
    """Guard the call if a rule matches it, and otherwise pass it on untouched.

    The parameters are the settings that `guard` wrote into the shim. `sys.argv` holds the next
    program of that name on PATH (which may be an outer guard's shim), then the real program, and
    then the call itself.
    """
    stdio.plug_closed()
    inbox.listen()
    next_on_path, real = sys.argv[1:3]
    command: Sequence[str] = sys.argv[3:]
    subject, original_environment = command[0], dict(host.environment())
    # One call is one action: its check, its ledger and what it starts see no shims.
    inside = {"PATH": host.unshimmed_path(), guards.TASK: task, contents.INSIDE: "1"}
    os.environ.update(inside)
    host.environment().update(inside)
    try:
        try:
            calls, shape = list[RuledCall](), None
            for rule, *_ in rulebook.read(rules):
                subject = f"{command[0]}, rule {rule.name}"
                if calls := matching.catch(task, rule, command, executable=real):
                    break
            if urls and not calls:
                from idemrun.guard.posts.url_rule import catch

                subject = f"{command[0]}, rule {rulebook.URL.name}"
                command, call, shape = catch(task, urls, url_options, command, real)
                calls = [call] if call else []
            if calls and calls[0].allowance:
                _keep_to_allowance(calls, partial(_open_ledger, place, directory))
            elif calls:
                name = calls[0].rule.name
                order = Order.ONCE if name in once else Order.SERIAL if serial else Order.FREE
                ledger = _open_ledger(place, directory)
                if not _is_run_by_its_own_attempt(calls[0], order, ledger):
                    os._exit(_run_each(calls, shape, order, ledger))
                ledger.close()
        except Refused as error:
            streams.say(f"{subject}: {error}", *error.advice, "The command was not run.")
            os._exit(error.status if isinstance(error, DryRunFailed) else REFUSED)
        os._exit(guard.replace_process(next_on_path, command, original_environment))
    except Interrupted as stop:
        recorder.die_of(stop.signal)


def _open_ledger(place: str, directory: str) -> Ledger:
    """Open it from the directory where guard started: a git ledger needs that checkout's login."""
    with ExitStack() as back:
        with suppress(OSError):
            back.enter_context(chdir(directory))
        place = os.environ.get(guard.secret_variable(place), place)
        return open_ledger(place, "the guard's ledger")


def _keep_to_allowance(calls: list[RuledCall], open_it: Callable[[], Ledger]) -> None:
    """Refuse the command, or run it and exit. If this returns, it is to be passed on unrecorded."""
    from idemrun.guard import allowances

    call, allowance = calls[0], calls[0].allowance
    assert allowance
    caller = Interruptible(streams.notifier(call.job.key, table.QUIET in call.values))
    if not allowance.new_effects:
        with suppress(Refused), closing(open_it()) as ledger:
            allowances.settle_doubts(calls, ledger, caller)
        return
    with closing(open_it()) as ledger:
        if allowance.new_effects > 1:
            raise allowance.refusal(allowances.effect_so_far(call, ledger, caller))
        job = ruled_call.ready(call, ledger, Order.ONCE)
        outcome = run_job(job, ledger, caller.tell)
        if outcome.skipped and outcome.key != job.key:
            raise allowance.refusal(outcome.record)
        if outcome.skipped and outcome.ending is None:
            return
        status = report_call(outcome, job, call, None, ledger)
    if outcome.signal:
        recorder.die_of(outcome.signal)
    # The effect may be there although the rest of the command has failed.
    os._exit(outcome.ending.exit if outcome.ending and outcome.skipped else status)


def _is_run_by_its_own_attempt(call: RuledCall, order: Order, ledger: Ledger) -> bool:
    """Whether `idemrun --auto` made this call under the same key, and nothing stands in its way."""
    if ledger.mark(call.job.key) not in lineage.inherited():
        return False
    return ruled_call.ready(call, ledger, order).gate.admit() is None


def _run_each(calls: list[RuledCall], shape: "Shape | None", order: Order, ledger: Ledger) -> int:
    """Run the calls in series, as far as the first that does not succeed."""
    with closing(ledger):
        for call in calls:
            job = ruled_call.ready(call, ledger, order)
            outcome = run_job(job, ledger, streams.notifier(job.key, table.QUIET in call.values))
            if (
                shape
                and outcome.record
                and (outcome.status is Status.CREATED or outcome.said_it_exists)
            ):
                from idemrun.guard.posts import replay

                replay.keep(ledger, outcome.record, shape)
            status = report_call(outcome, job, call, shape, ledger)
            if signal := outcome.signal:
                break
            if status:
                return status
    if signal:
        recorder.die_of(signal)
    return status
