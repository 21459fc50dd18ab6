"""Printing an outcome: its stdout, its JSON and its messages."""

import os
import stat
from binascii import b2a_base64

from idemrun.cli.render import streams
from idemrun.core import errors, keys
from idemrun.core.action import Action
from idemrun.core.outcome import Outcome, Status
from idemrun.ledger.store import Store
from idemrun.options.table import Values


def streams_through(values: Values) -> bool:
    """Whether the command's own stdout is ours."""
    if "json" in values and "print-id" in values:
        raise errors.Refused("--json and --print-id cannot be given together")
    return "json" not in values and "print-id" not in values


def exit_status(outcome: Outcome, values: Values) -> int:
    skipped = outcome.skipped and "dry-run" not in values
    return int(values.get("skip-exit", 0)) if skipped else outcome.exit


def report(
    outcome: Outcome, action: Action, store: Store, values: Values, labels: Values | None = None
) -> list[str]:
    """Print everything about `outcome`. Returns the lines that explain it, if it is trouble."""
    lines = explain(outcome, action, store, values)
    if lines:  # before stdout, whose reader may be slow
        streams.say(f"{action.key}: {lines[0]}", *lines[1:])
    elif outcome.skipped and "quiet" not in values:
        streams.say(f"{action.key}: {_skip_notice(outcome)}", *_stdin_remark(action, values))
    warn(outcome, store)
    if "json" in values:
        found = as_json(outcome, store, exit_status(outcome, values), lines)
        streams.show_json(found | (labels or {}))
        if outcome.record and outcome.record.output_dropped and (outcome.done or outcome.ending):
            _warn_dropped(outcome)
    elif outcome.done and not (outcome.skipped and "no-replay" in values):
        _print_result(outcome, values)
    return lines


def explain(outcome: Outcome, action: Action, store: Store, values: Values) -> list[str]:
    if outcome.done or outcome.status is Status.WOULD_RUN:
        return []
    from idemrun.cli.render import trouble

    lines = trouble.explain(outcome, action, store)
    if "per" in values and outcome.record and not outcome.record.settled:
        period = values["per"]
        lines.append(f"Once this {period} is over, the same line is a new action and will run.")
    return lines


def warn(outcome: Outcome, store: Store) -> None:
    for warning in outcome.warnings:
        streams.say(f"{outcome.key}: warning: {warning}")
    if outcome.rescued and outcome.skipped:
        from idemrun.cli.render import trouble

        streams.say(
            f"{outcome.key}: warning: only a rescue copy knows that this was done",
            "Make the ledger writable, then run this again, or paste:",
            *trouble.repair(store, outcome.key, outcome.remote_id),
        )


def _skip_notice(outcome: Outcome) -> str:
    named = f" (id {outcome.remote_id})" if outcome.remote_id else ""
    if outcome.status is Status.ALREADY_EXISTED:
        return f"the check found the effect{named}; recorded as done, not run"
    when = outcome.record and outcome.record.created_at
    return f"already done{f' at {when}' if when else ''}{named}; not run again"


def _stdin_remark(action: Action, values: Values) -> list[str]:
    if "step" not in values or action.stdin is not None:
        return []
    mode = os.fstat(0).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode):
        return ["stdin is not part of the key, and was not read; --input - makes it part of it."]
    return []


def _warn_dropped(outcome: Outcome) -> None:
    text = "the output was too large to keep (--keep-output), so none is printed"
    streams.say(f"{outcome.key}: warning: {text}")


def _print_result(outcome: Outcome, values: Values) -> None:
    record = outcome.record
    assert record
    id_line = f"{record.remote_id}\n".encode() if record.remote_id else b""
    if "print-id" in values:
        streams.write(id_line)
    elif outcome.skipped and record.output_dropped:
        _warn_dropped(outcome)
    elif outcome.skipped:
        streams.write(id_line if record.output is None else record.output)


def as_json(
    outcome: Outcome, store: Store | None, status: int, lines: list[str]
) -> dict[str, object]:
    own = outcome.record if outcome.done or outcome.ending else None
    found: dict[str, object] = {
        "status": outcome.status,
        "key": outcome.key or None,
        "id": own.remote_id or None if own else None,
        "exit": status,
        "record": store.locate(keys.slug(outcome.key)) if store else None,
        "output": own and own.output,
    }
    if own and own.output is not None and not _is_text(own.output):
        found |= {"output": None, "outputBase64": b2a_base64(own.output, newline=False)}
    if lines:
        from idemrun.cli.render import trouble

        found["message"], found["recovery"] = trouble.split(lines)
    return found


def _is_text(output: bytes) -> bool:
    try:
        return all(True for _ in streams.decoded(output))
    except UnicodeDecodeError:
        return False


def report_refusal(error: errors.Refused, json: bool) -> int:
    """A refusal that came before there was an action."""
    from idemrun.cli.render import trouble

    lines = trouble.refusal(error)
    streams.say(*lines)
    if json:
        streams.show_json(as_json(Outcome(Status.REFUSED, ""), None, errors.REFUSED, lines))
    return errors.REFUSED
