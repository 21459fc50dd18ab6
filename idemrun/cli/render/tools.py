"""What `idemrun mcp` prints: messages for the operator, and the table of `--list`."""

from collections.abc import Mapping

from idemrun.cli.render import outcomes, streams
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import Paste, nearest, shell_option
from idemrun.core.record import PAUSED
from idemrun.ledger.ledger import Ledger
from idemrun.mcp import wire
from idemrun.mcp.catalog import is_idempotent, is_read_only
from idemrun.mcp.guarded_tools import GuardedTools, matches
from idemrun.mcp.tool_call import SERVER
from idemrun.mcp.wire import Json
from idemrun.wording import tool_calls

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


class ToolWording:
    """Each method returns the text for the model, or prints the one for the operator, or both."""

    notifier = staticmethod(streams.notifier)

    def repeat(self, key: str, outcome: Outcome, kept: bool, fits: bool) -> str:
        return tool_calls.skip_for_model(key, outcome, kept, fits)

    def trouble(self, key: str, outcome: Outcome, ledger: Ledger) -> str:
        return tool_calls.stop_for_model(key, outcome, ledger.store)

    def log(self, key: str, outcome: Outcome, ledger: Ledger, quiet: bool) -> None:
        record = outcome.record
        outcomes.warn(outcome._replace(differs=False), ledger)
        if outcome.skipped:
            if not quiet:
                streams.say(f"{key}: {tool_calls.skip_notice(key, outcome)}")
        elif outcome.status is Status.FAILED and record and PAUSED in record.details:
            return  # the call is only paused, and the client is about to resume it
        elif not outcome.done:
            pid = record.details.get(SERVER, "") if record else ""
            streams.say_about(key, tool_calls.stop_for_operator(key, outcome, ledger.store, pid))

    def unsent(self, tool: str, error: Refused | None) -> str:
        if error is None:
            return tool_calls.SERVER_IS_CLOSING
        streams.say_about(tool, tool_calls.refusal_for_operator(error))
        return tool_calls.refusal_for_model(error)

    def dropped(self, tool: str | None) -> str:
        what = f"a call of {tool} that has no id" if tool else "a call that is not one line of JSON"
        streams.say(text := f"{what} cannot be guarded, and was not passed on")
        return f"idemrun: {text}"


def show_list(listed: Mapping[str, Json], policy: GuardedTools) -> None:
    """Print the server's tools for --list, and suggest which of them to guard."""
    from idemrun.cli.render import tables

    rows = [(name, _hints(tool), _whether_guarded(tool, policy)) for name, tool in listed.items()]
    if not rows:
        return streams.say("the server lists no tools")
    tables.table(("TOOL", "HINTS", "GUARDED"), rows)
    globs = (*policy.tools, *policy.once, *(g for each in policy.entries for g in each.rule.tools))
    for glob in globs:
        if not any(matches(name, [glob]) for name in listed):
            meant = nearest(glob, listed)
            streams.say(f"warning: no tool is named {glob}" + f"; is it {meant}?" * bool(meant))
    unguarded = [
        name
        for name, tool in listed.items()
        if not (is_read_only(tool) or is_idempotent(tool) or policy.guards(tool))
    ]
    if unguarded:
        streams.say(
            "these tools do not say that they are safe to repeat. Guard those that are not:",
            Paste(" ".join(shell_option("tool", name) for name in unguarded)),
            "Leave out any that only reads, or it would give its first answer for the whole task.",
        )


def _hints(tool: Json) -> str:
    given = wire.part(tool, "annotations")
    known = (hint for hint in _HINTS if isinstance(given.get(hint), bool))
    return ", ".join(f"{hint}: {str(given[hint]).lower()}" for hint in known)


def _whether_guarded(tool: Json, policy: GuardedTools) -> str:
    if is_read_only(tool):
        return "never"
    if not policy.guards(tool):
        return "no: it is safe to repeat" if is_idempotent(tool) else "no"
    return "once for the task" if policy.about(tool).is_once(tool["name"]) else "yes"
