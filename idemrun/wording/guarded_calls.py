"""What a call under `idemrun guard` is told when another call of its task decides its outcome.

The reader may be a model, which will do as it is told. For a stop that is about the call's own
key, see `command_stops`.
"""

from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import Record
from idemrun.engine.series import Order
from idemrun.ledger.store import Store
from idemrun.wording import attempt_lines, done_lines, headlines, recovery
from idemrun.wording.headlines import LATER_COMMAND

_FIND_OUT = "Find out what happened."


def allowed_once(first: Outcome, rule: str) -> list[str]:
    """The rule allows one action for a task, and `first` was that action."""
    output = "Its output is that of the first call."
    if first.record is None or first.record.output is None:
        output = "The ledger has no output of the first call to print."
    return [
        f"{rule} is allowed once, and this task has done it{done_lines.id_suffix(first.remote_id)}",
        f"This call was not run, and changed nothing. {output}",
    ]


def stopped_by_other_call(
    other: Outcome, store: Store, rule: str, order: Order, *, is_former_key: bool, has_check: bool
) -> list[str]:
    """`is_former_key`: an older release gave this call the key of the `other` one."""
    record = other.record
    if other.status is Status.BUSY:
        return [
            headlines.busy(LATER_COMMAND, f"another {rule} call of this task is at work"),
            *(attempt_lines.latest_attempt(record, alive=True) if record else ()),
            "Try again later.",
        ]
    assert record
    if other.status is Status.OTHER_SUCCEEDED:
        earlier = f"an earlier {rule} call of this task"
        with_id = done_lines.id_suffix(other.remote_id)
        headline = headlines.other_succeeded(LATER_COMMAND, earlier, with_id)
        return [headline, headlines.AFTER_OTHER_SUCCEEDED]
    if is_former_key:
        earlier, option = "an earlier call, which may be this one under its former key,", ""
    else:
        earlier = f"an earlier {rule} call of this task"
        option = " (--once)" if order is Order.ONCE else " (--serial)"
    can_ask_check = has_check and not is_former_key
    next_step, *more = _how_to_repeat(record, rule) if can_ask_check else [_FIND_OUT]
    return [
        headlines.in_doubt(LATER_COMMAND, earlier) + option,
        *attempt_lines.latest_attempt(record),
        *attempt_lines.rescued_successes(other.rivals),
        *attempt_lines.labelled(*(("check", reason) for reason in other.verdict.evidence)),
        f"Other wording will not help. {next_step}",
        *more,
        *recovery.ways_to_settle(store, other.key),
    ]


def _how_to_repeat(record: Record, rule: str) -> list[str]:
    """A restarted agent has forgotten its call, and a record holds the call only on request."""
    if record.command:
        return ["Repeat that call exactly, so that its check decides, or find out what happened."]
    return [
        f"{_FIND_OUT} If you still have that call's exact words, repeat it, and its",
        f"check decides. The ledger holds them only if the rule {rule} has `keep-command: true`.",
    ]


def found_after_failure(ending: str) -> str:
    return f"the command {ending}, but the check found its effect"


def cannot_replay(reason: Exception) -> list[str]:
    """The request is done, but its kept reply cannot be printed as this call asks."""
    return [
        f"the request has succeeded before, but {reason}",
        "Do not send it again in other words. Go on without that output.",
    ]
