"""--dry-run: everything that a run would go by, and what it would do."""

from idemrun.cli.render import describe, report, streams
from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Answer, Standing, Step, asks
from idemrun.core.outcome import Status
from idemrun.core.quoting import excerpt, shell_line
from idemrun.engine.preview import Preview, preview
from idemrun.ledger.store import Store
from idemrun.options.table import Values
from idemrun.system import host

_DECISIONS = {
    Status.WOULD_RUN: "would run",
    Status.SKIPPED: "would skip: already done",
    Status.ALREADY_EXISTED: "would record it as done and skip: the check found it",
    Status.BUSY: "would stop: the key is busy",
    Status.CANNOT_TELL: "would stop: the check can't tell",
    Status.IN_DOUBT: "would stop: an earlier attempt is in doubt",
    Status.REFUSED: "would be refused",
    Status.FAILED: "would fail: the command cannot be started",
}


def decision(seen: Preview) -> str:
    text, status = _DECISIONS[seen.outcome.status], seen.outcome.exit
    if status:
        return f"{text} (exit {status})"
    settled = seen.finding and seen.finding.step is Step.RUN_SETTLED
    return f'{text}, if the check still says "absent" after --settle' if settled else text


def as_json(seen: Preview, action: Action, store: Store, lines: list[str]) -> dict[str, object]:
    return report.as_json(seen.outcome, store, seen.outcome.exit, lines) | {
        "executable": seen.executable,
        "directory": host.working_directory(),
        "check": _answer(seen, action),
    }


def _answer(seen: Preview, action: Action) -> str:
    if action.check is None:
        return Answer.NO_CHECK.value
    asked = seen.finding and asks(seen.finding.row)
    return seen.finding.verdict.answer.value if seen.finding and asked else "not asked"


def _question(action: Action) -> str | None:
    if not (check := action.check):
        return None
    if check.creates:
        return f"does {check.creates} exist?"
    reading = " prints anything" if check.any_output else " exits 0"
    if check.contains is not None:
        reading = f" prints {excerpt(check.contains, 60)!r}"
    return f"whether `{excerpt(check.shell)}`{reading}"


def _state(seen: Preview) -> str:
    if seen.finding is None:
        return "unknown"
    record, row = seen.finding.record, seen.finding.row
    if record is None or record.settled:
        return record.state if record else "no record"
    return f"attempt {record.attempt} {describe.ending(record, row is Standing.ALIVE)}"


def dry_run(action: Action, store: Store, values: Values) -> int:
    seen = preview(action, store)
    lines = report.explain(seen.outcome, action, store, values)
    if "json" in values:
        streams.show_json(as_json(seen, action, store, lines))
    else:
        facts = {
            "key": action.key,
            "period": "per" in values and f"a run in the next {values['per']} is a new action",
            "record": store.locate(keys.slug(action.key)),
            "state": _state(seen),
            "command": shell_line(action.command),
            "executable": seen.executable or "none",
            "directory": host.working_directory(),
            "question": _question(action),
            "check": _answer(seen, action),
            "id": seen.outcome.done and seen.outcome.remote_id,
            "decision": decision(seen),
        }
        streams.show(*(f"{name + ':':11} {fact}" for name, fact in facts.items() if fact))
    if lines:
        streams.say(f"{action.key}: {lines[0]}", *lines[1:])
    report.warn(seen.outcome, store)
    return seen.outcome.exit
