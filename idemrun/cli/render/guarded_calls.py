"""What a guarded call is told. Its reader may be a model, which will do as it is told."""

from typing import TYPE_CHECKING

from idemrun.cli.render import outcomes, streams
from idemrun.command.job import Job
from idemrun.core.errors import REFUSED
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED, Record
from idemrun.engine.series import Order
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.rules.ruled_call import RuledCall

if TYPE_CHECKING:
    from idemrun.http.posts import Shape


def report_call(
    outcome: Outcome, job: Job, call: RuledCall, shape: "Shape | None", order: Order, ledger: Ledger
) -> int:
    """Print everything about `outcome`, and give the call's exit status."""
    values = call.rule.values
    # Other arguments need no warning: here the rule says which calls are the same.
    outcome = outcome._replace(differs=False)
    job = job._replace(command=(job.action.program or "",))  # and not the relay
    if outcome.key != job.key and not outcome.done:
        streams.say(*_stopped(outcome, call, order, ledger))
        return outcome.exit
    if outcome.key != job.key:
        named = f" (id {outcome.remote_id})" if outcome.remote_id else ""
        streams.say(
            f"{outcome.key}: {call.rule.name} is allowed once, and this task has done it{named}",
            "This call was not run, and changed nothing. Its output is that of the first call.",
        )
        values = values.having(table.QUIET, True)
    elif outcome.ending and outcome.skipped:
        streams.say(f"{job.key}: the command {outcome.ending.how}, but the check found its effect")
        values = values.having(table.QUIET, True)
    elif (ending := outcome.ending) and (record := outcome.record) and record.state == CLEARED:
        if shape and ending.exit in job.no_effect_on:  # the relay's word for it
            outcome = outcome._replace(ending=ending._replace(exit=1, how="got HTTP 429"))
        elif record.ending is None:
            streams.say(f"{job.key}: the command {ending.how}; it is safe to run again")
            return outcome.exit
    if shape and outcome.skipped:
        outcomes.report(outcome, job, ledger, values.having(table.NO_REPLAY, True))
        return _replay(outcome, shape)
    outcomes.report(outcome, job, ledger, values)
    return outcome.exit


def _stopped(other: Outcome, call: RuledCall, order: Order, ledger: Ledger) -> list[str]:
    from idemrun.wording import attempt_lines, recovery

    record, name = other.record, call.rule.name
    if other.status is Status.BUSY:
        return [
            f"{other.key}: busy: another {name} call of this task is at work; this one was not run",
            *(attempt_lines.attempt(record, alive=True) if record else ()),
            "Try again later.",
        ]
    assert record
    ways = ["Other wording will not help.", "Find out what happened."]
    if other.key == call.former:
        earlier, option = "an earlier call, which may be this one under its former key,", ""
    else:
        earlier = f"an earlier {name} call of this task"
        option = " (--once)" if order is Order.ONCE else " (--serial)"
        if call.job.question:
            ways[1:] = _repeating(record, name)
    return [
        f"{other.key}: IN DOUBT: {earlier} may have had its effect; this one was not run{option}",
        *attempt_lines.attempt(record),
        *attempt_lines.rivals(other.rivals),
        " ".join(ways),
        *recovery.choice(ledger.store, other.key),
    ]


def _repeating(record: Record, rule: str) -> list[str]:
    """A restarted agent remembers nothing, and arguments are kept only on request."""
    if record.command:
        return ["Repeat that call exactly, so that its check decides, or find out what happened."]
    return [
        "Find out what happened. If you still have that call's exact words, repeat it, and its",
        f"check decides. The ledger holds them only if the rule {rule} has `keep-command: true`.",
    ]


def _replay(outcome: Outcome, shape: "Shape") -> int:
    from idemrun.guard.posts import replay

    assert outcome.record
    try:
        output = replay.reproduce(outcome.record, shape)
    except replay.Unreproducible as error:
        streams.say(
            f"{outcome.key}: the request has succeeded before, but {error}",
            "Do not send it again in other words. Go on without that output.",
        )
        return REFUSED
    if output is None:
        streams.say(f"{outcome.key}: warning: its reply was not kept, so none is printed")
    streams.write(output or b"")
    return 0
