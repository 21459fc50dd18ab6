"""Printing the outcome of a call that `idemrun guard` caught."""

from typing import TYPE_CHECKING

from idemrun.cli.render import outcomes, streams
from idemrun.command.job import Job
from idemrun.core.errors import REFUSED
from idemrun.core.outcome import Outcome
from idemrun.core.record import CLEARED
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.rules.ruled_call import RuledCall
from idemrun.wording import guarded_calls

if TYPE_CHECKING:
    from idemrun.http.posts import Shape


def report_call(
    outcome: Outcome, job: Job, call: RuledCall, shape: "Shape | None", ledger: Ledger
) -> int:
    """Print everything about `outcome`, and give the call's exit status."""
    values = call.values
    # Different arguments get no warning, because the rule has said that the calls are the same.
    outcome = outcome._replace(differs=False)
    # Messages name the program that was called, and not the relay that may have run it.
    job = job._replace(command=(job.action.program or "",))
    if outcome.key != job.key and not outcome.done:
        outcomes.report(outcome, job, ledger, values)
        return outcome.exit
    if outcome.key != job.key:
        streams.say_about(outcome.key, guarded_calls.allowed_once(outcome, call.rule.name))
        values = values.having(table.QUIET, True)
    elif outcome.ending and outcome.skipped and not outcome.said_it_exists:
        streams.say(f"{job.key}: {guarded_calls.found_after_failure(outcome.ending.how)}")
        values = values.having(table.QUIET, True)
    elif (ending := outcome.ending) and (record := outcome.record) and record.state == CLEARED:
        if shape and ending.exit in job.no_effect_on:  # how the relay reports a 429
            outcome = outcome._replace(ending=ending._replace(exit=1, how="got HTTP 429"))
        elif record.ending is None:
            streams.say(f"{job.key}: the command {ending.how}; it is safe to run again")
            return outcome.exit
    if shape and outcome.skipped and not outcome.said_it_exists:
        outcomes.report(outcome, job, ledger, values.having(table.NO_REPLAY, True))
        return _replay(outcome, shape)
    outcomes.report(outcome, job, ledger, values)
    return outcome.exit


def _replay(outcome: Outcome, shape: "Shape") -> int:
    """Print the kept reply of a request, in the form that this call asks for."""
    from idemrun.guard.posts import replay

    assert outcome.record
    try:
        output = replay.reproduce(outcome.record, shape)
    except replay.Unreproducible as error:
        streams.say_about(outcome.key, guarded_calls.cannot_replay(error))
        return REFUSED
    if output is None:
        streams.say(f"{outcome.key}: warning: its reply was not kept, so none is printed")
    streams.write(output or b"")
    return 0
