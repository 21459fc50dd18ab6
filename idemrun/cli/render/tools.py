"""The words of `idemrun mcp`. A model is never shown how to settle a key: that goes to stderr."""

from collections.abc import Mapping

from idemrun.cli.render import outcomes, streams
from idemrun.core.decision import Answer
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import Paste, nearest, shell_option
from idemrun.core.record import ATTEMPTING, CLEARED, PAUSED
from idemrun.ledger.ledger import Ledger
from idemrun.mcp import wire
from idemrun.mcp.catalog import is_read_only
from idemrun.mcp.guarded_tools import GuardedTools, matches
from idemrun.mcp.tool_call import SERVER
from idemrun.mcp.wire import Json
from idemrun.wording import attempt_lines, paste, refusals

_NO_WAY_ROUND = "Do not repeat it, reword it or do it another way."
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class ToolWording:
    notifier = staticmethod(streams.notifier)

    def repeat(self, key: str, outcome: Outcome, kept: bool, fits: bool) -> str:
        said = f"idemrun: {_already(key, outcome)}."
        said += " This is a replay of its result." if kept else " Its result is not on record."
        if not fits:
            said += " It SUCCEEDED: this is marked as an error only because there is no result that"
            said += " fits the tool's output schema."
        return f"{said} Do not try it again."

    def trouble(self, key: str, outcome: Outcome, ledger: Ledger) -> str:
        said = f"idemrun: {_headline(key, outcome)}."
        where = f"the key {outcome.key} in the ledger {ledger.store.address}"
        if outcome.status is Status.BUSY:
            return f"{said} Make this call later. If that fails, ask the operator about {where}."
        if outcome.status is Status.FAILED and outcome.record and outcome.record.state == CLEARED:
            return f"{said} It is safe to make it again."
        return f"{said} {_NO_WAY_ROUND} Stop, and ask the operator to look at {where}."

    def log(self, key: str, outcome: Outcome, ledger: Ledger, quiet: bool) -> None:
        record = outcome.record
        outcomes.warn(outcome._replace(differs=False), ledger)
        if outcome.skipped:
            if not quiet:
                streams.say(f"{key}: {_already(key, outcome)}")
        elif outcome.status is Status.FAILED and record and PAUSED in record.details:
            return  # the client is about to go on with it
        elif not outcome.done:
            streams.say(f"{key}: {_headline(key, outcome)}", *_for_the_operator(outcome, ledger))

    def unsent(self, tool: str, error: Refused | None) -> str:
        if error is None:
            return "idemrun: the server is closing, so this call was not made. Make it again later."
        cause, *rest = refusals.refusal(error)
        streams.say(f"{tool}: {cause}; the call was not made", *rest)
        return f"idemrun: this call was not made: {cause}. If this lasts, ask the operator."

    def dropped(self, tool: str | None) -> str:
        what = f"a call of {tool} that has no id" if tool else "a call that is not one line of JSON"
        streams.say(text := f"{what} cannot be guarded, and was not passed on")
        return f"idemrun: {text}"


def _already(key: str, outcome: Outcome) -> str:
    named = f" (id {outcome.remote_id})" if outcome.remote_id else ""
    if outcome.status is Status.ALREADY_EXISTED:
        return f"the check found this call's effect{named}, so the call was not made"
    when = outcome.record and outcome.record.created_at
    done = f"{f' at {when}' if when else ''}{named}"
    if outcome.key != key:
        return (
            f"this task may call this tool once, and did so with other arguments{done}. "
            "This call was not made"
        )
    return f"this call was already done{done}, and was not made again"


def _headline(key: str, outcome: Outcome) -> str:
    record, own = outcome.record, outcome.key == key
    ending = record.ending if record and record.state != ATTEMPTING else None
    earlier = "the same call, made earlier," if own else "another call of this tool"
    match outcome.status:
        case Status.BUSY:
            return f"busy: {earlier} may still be at work, so this one was not made"
        case Status.IN_DOUBT:
            return (
                f"IN DOUBT: {earlier} {ending or 'got no reply'} and may have had its effect, "
                "so this one was not made"
            )
        case Status.CANNOT_TELL:
            return "the check can't tell whether the effect exists, so the call was not made"
        case Status.UNRECORDED:
            return f"THE CALL SUCCEEDED BUT COULD NOT BE RECORDED ({outcome.error})"
        case Status.FAILED if record and record.state == CLEARED:
            return f"the call {ending or 'got no reply'}, and had no effect"
        case Status.FAILED:
            return f"IN DOUBT: the call {ending}, and may have had its effect"
    assert outcome.error
    return f"the call was not made: {refusals.refusal(outcome.error)[0]}"


def _for_the_operator(outcome: Outcome, ledger: Ledger) -> list[str]:
    record, store, key = outcome.record, ledger.store, outcome.key
    if outcome.status is Status.REFUSED and outcome.error:
        return refusals.refusal(outcome.error, store, key)[1:]
    if outcome.status is Status.UNRECORDED:
        return ["Fix the cause, then paste:", paste.done(store, key, outcome.remote_id, force=True)]
    unknown = outcome.verdict.answer is Answer.UNKNOWN
    lines = attempt_lines.labelled(
        *(("check", line) for line in outcome.verdict.evidence if unknown)
    )
    if record is None or record.settled:
        return lines
    if outcome.status is Status.BUSY:
        pid = record.details.get(SERVER)
        return attempt_lines.labelled(("server", pid and f"pid {pid} on {record.host}"))
    return [
        *attempt_lines.labelled(("started", attempt_lines.when(record.started_at))),
        *lines,
        "If it happened:",
        paste.done(store, key),
        "If it did not, this lets the call be made again:",
        paste.not_done(store, key),
    ]


def show(listed: Mapping[str, Json], policy: GuardedTools) -> None:
    from idemrun.cli.render import tables

    rows = [(name, _hints(tool), _treatment(tool, policy)) for name, tool in listed.items()]
    if not rows:
        return streams.say("the server lists no tools")
    tables.table(("TOOL", "HINTS", "GUARDED"), rows)
    globs = (*policy.tools, *policy.once, *(g for each in policy.entries for g in each.rule.tools))
    for glob in globs:
        if not any(matches(name, [glob]) for name in listed):
            meant = nearest(glob, listed)
            streams.say(f"warning: no tool is named {glob}" + f"; is it {meant}?" * bool(meant))
    open_ = [name for name in listed if not (is_read_only(listed[name]) or policy.names(name))]
    if open_:
        streams.say(
            "these tools do not say that they only read. Guard those that must not happen twice:",
            Paste(" ".join(shell_option("tool", name) for name in open_)),
            "Leave out any that only reads, or it would give its first answer for the whole task.",
        )


def _hints(tool: Json) -> str:
    given = wire.part(tool, "annotations")
    known = (hint for hint in _HINTS if isinstance(given.get(hint), bool))
    return ", ".join(f"{hint}: {str(given[hint]).lower()}" for hint in known)


def _treatment(tool: Json, policy: GuardedTools) -> str:
    if is_read_only(tool):
        return "never"
    if not policy.names(tool["name"]):
        return "no"
    return "once for the task" if policy.is_once(tool["name"]) else "yes"
