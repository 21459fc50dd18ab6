"""Where a shim sends a call that may match a rule."""

import os
import sys
from contextlib import ExitStack, chdir, closing, suppress
from typing import NoReturn

from idemrun.cli.commands import guard
from idemrun.cli.render import advice, report, streams
from idemrun.command import recorder
from idemrun.command.job import Job
from idemrun.command.once import once, open_ledger
from idemrun.command.signals import inbox
from idemrun.core.errors import REFUSED, Interrupted, Refused
from idemrun.guard import calls, rulebook
from idemrun.ledger.door import Ledger
from idemrun.options import table
from idemrun.options.values import Values
from idemrun.system import host, stdio


def main(rules: str, task: str, place: str, directory: str) -> NoReturn:
    """The arguments are the next program on PATH, the first that is no shim, and the call."""
    stdio.plug_closed()
    inbox.listen()
    following, real, *command = sys.argv[1:]
    subject = command[0]
    try:
        try:
            for rule, *_ in rulebook.read(rules):
                if call := rule.catch(command[0], command[1:]):
                    subject = f"{command[0]}, rule {rule.name}"
                    # One call is one action: its check, its ledger and what it starts see no shims.
                    os.environ.update({"PATH": host.unshimmed_path(), advice.GUARDED: task})
                    job = calls.job(task, rule, call, command)._replace(executable=real)
                    os._exit(_perform(job, _open(place, directory), rule.values))
        except Refused as error:
            streams.say(f"{subject}: {error}", *error.advice, "The command was not run.")
            os._exit(REFUSED)
        os._exit(guard.become(following, command, host.environment()))
    except Interrupted as stop:
        recorder.die_of(stop.signal)


def _open(place: str, directory: str) -> Ledger:
    """From where guard started, since a git ledger takes its credentials from that checkout."""
    with ExitStack() as back:
        with suppress(OSError):
            back.enter_context(chdir(directory))
        return open_ledger(place, "the guard's ledger")


def _perform(job: Job, ledger: Ledger, values: Values) -> int:
    with closing(ledger):
        outcome = once(job, ledger, streams.notifier(job.key, table.QUIET in values))
        # Other arguments need no warning: here the rule says which calls are the same.
        report.report(outcome._replace(differs=False), job, ledger, values)
    if outcome.ending and outcome.ending.signal:
        recorder.die_of(outcome.ending.signal)
    return outcome.exit
