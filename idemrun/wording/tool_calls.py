"""What a model is told about its call of a tool, and what the operator is told of the same call.

A model does as it is told, so it is never shown how to settle a key. Only the operator is.

Throughout, `key` is the key of the call that the model has just made. `outcome.key` differs from
it when another call of the same tool is the reason why this one was not made.
"""

from idemrun.core.decision import Answer
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import ATTEMPTING, CLEARED, DECLINED
from idemrun.ledger.store import Store
from idemrun.wording import attempt_lines, done_lines, headlines, paste, recovery, refusals
from idemrun.wording.headlines import LATER_TOOL_CALL, TOOL_CALL

SERVER_IS_CLOSING = (
    "idemrun: the server is closing, so this call was not made. Make it again later."
)
_NO_WAY_ROUND = "Do not repeat it, reword it or do it another way."


def skip_for_model(key: str, outcome: Outcome, replayed: bool, fits_schema: bool = True) -> str:
    """For a call that was already done. `replayed`: its stored result goes with this text."""
    text = f"idemrun: {skip_notice(key, outcome)}."
    text += " This is a replay of its result." if replayed else " Its result is not on record."
    if not fits_schema:
        text += " It SUCCEEDED: this is marked as an error only because there is no result that"
        text += " fits the tool's output schema."
    return f"{text} Do not try it again."


def stop_for_model(key: str, outcome: Outcome, store: Store) -> str:
    """For any outcome that is not done."""
    text = f"idemrun: {_headline(key, outcome)}."
    where = f"the key {outcome.key} in the ledger {store.address}"
    if outcome.status is Status.BUSY:
        return f"{text} Make this call later. If that fails, ask the operator about {where}."
    if outcome.status is Status.OTHER_SUCCEEDED:
        return f"{text} {headlines.AFTER_OTHER_SUCCEEDED}"
    if outcome.status is Status.FAILED and outcome.record and outcome.record.state == CLEARED:
        if DECLINED in outcome.record.details:
            return f"{text} Make it again only if the user asks for that."
        return f"{text} It is safe to make it again."
    return f"{text} {_NO_WAY_ROUND} Stop, and ask the operator to look at {where}."


def refusal_for_model(error: Refused) -> str:
    """For a call that was refused before it had a key."""
    cause = refusals.refusal(error)[0]
    return f"idemrun: this call was not made: {cause}. If this lasts, ask the operator."


def refusal_for_operator(error: Refused) -> list[str]:
    cause, *advice = refusals.refusal(error)
    return [f"{cause}; {TOOL_CALL.not_tried}", *advice]


def stop_for_operator(key: str, outcome: Outcome, store: Store, server_pid: str = "") -> list[str]:
    """`server_pid` is the process that was given the latest attempt, if the record names one."""
    return [_headline(key, outcome), *_details(outcome, store, server_pid)]


def skip_notice(key: str, outcome: Outcome) -> str:
    if outcome.said_it_exists:
        return done_lines.skip_notice(outcome)
    if outcome.status is Status.ALREADY_EXISTED:
        with_id = done_lines.id_suffix(outcome.remote_id)
        if outcome.ending:
            return f"the call {outcome.ending.how}, but the check found its effect{with_id}"
        return f"the check found this call's effect{with_id}, so {TOOL_CALL.not_tried}"
    time_and_id = done_lines.time_and_id_suffix(outcome)
    if outcome.key != key:
        return (
            f"this task may call this tool once, and did so with other arguments{time_and_id}. "
            "This call was not made"
        )
    return f"this call was already done{time_and_id}, and was not made again"


def _headline(key: str, outcome: Outcome) -> str:
    record = outcome.record
    ending = (record and record.state != ATTEMPTING and record.ending) or "got no reply"
    earlier = "the same call, made earlier," if outcome.key == key else "another call of this tool"
    match outcome.status:
        case Status.BUSY:
            return headlines.busy(LATER_TOOL_CALL, f"{earlier} may still be at work")
        case Status.IN_DOUBT:
            return headlines.in_doubt(LATER_TOOL_CALL, earlier, ending)
        case Status.OTHER_SUCCEEDED:
            with_id = done_lines.id_suffix(outcome.remote_id)
            return headlines.other_succeeded(LATER_TOOL_CALL, earlier, with_id)
        case Status.CANNOT_TELL:
            return headlines.cannot_tell(TOOL_CALL)
        case Status.UNRECORDED:
            return f"THE CALL SUCCEEDED BUT COULD NOT BE RECORDED ({outcome.error})"
        case Status.FAILED if record and record.state == CLEARED:
            return f"the call {ending}, and had no effect"
        case Status.FAILED:
            return f"IN DOUBT: the call {ending}, and {headlines.MAY_HAVE_ACTED}"
    assert outcome.error
    return f"{TOOL_CALL.not_tried}: {refusals.refusal(outcome.error)[0]}"


def _details(outcome: Outcome, store: Store, server_pid: str) -> list[str]:
    record, key = outcome.record, outcome.key
    if outcome.status is Status.REFUSED and outcome.error:
        return refusals.refusal(outcome.error, store, key)[1:]
    if outcome.status is Status.UNRECORDED:
        record_it = paste.resolve_done(store, key, outcome.remote_id, force=True)
        return recovery.unless_guarded(store.address, recovery.FIX_THEN_PASTE, record_it)
    reasons = outcome.verdict.evidence if outcome.verdict.answer is Answer.UNKNOWN else ()
    check_lines = attempt_lines.labelled(*(("check", reason) for reason in reasons))
    if record is None or record.settled:
        return check_lines
    if outcome.status is Status.BUSY:
        server = server_pid and f"pid {server_pid} on {record.host}"
        return attempt_lines.labelled(("server", server))
    return [
        *attempt_lines.labelled(("started", attempt_lines.time_and_age(record.started_at))),
        *check_lines,
        *recovery.ways_for_operator(store, key, "the call be made again"),
    ]
