"""How a key stands, for a row of `idemrun status` and for the page of `idemrun show`."""

from collections import defaultdict
from collections.abc import Iterable

from idemrun.cli.render import history_events, streams
from idemrun.core.errors import DamagedCopy
from idemrun.core.quoting import Paste, excerpt, shell_line
from idemrun.core.record import Record
from idemrun.engine import history
from idemrun.engine.survey import Condition, SurveyedKey
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.store import Store
from idemrun.wording import attempt_lines, evidence_lines, recovery, refusals

_OUTPUT_LINES = 10


def label(condition: Condition) -> str:
    return condition.replace("_", " ")


def result(item: SurveyedKey) -> str:
    """How the key's latest attempt went, in a few words."""
    record = item.record
    if record is None:
        return str(item.problem or "expected, but it has no record")
    if item.rivals:
        return attempt_lines.rescued_success(item.rivals[0])
    named = f"id {excerpt(record.remote_id, 200)}" if record.remote_id else ""
    if item.condition is Condition.RESCUED:
        return f"succeeded, but only a rescue copy knows{named and '; '}{named}"
    if item.condition is Condition.DONE:
        return named
    if record.settled:
        return record.ending or "no effect"
    if item.condition is Condition.MISSING:
        return "expected, but its attempt has not succeeded"
    return attempt_lines.how_it_ended(record, alive=item.condition is not Condition.IN_DOUBT)


def next_steps(item: SurveyedKey, store: Store) -> list[str]:
    """What to do about a key that needs attention, with the lines to paste."""
    if item.condition is Condition.IN_DOUBT:
        return recovery.ways_to_settle(store, item.name)
    if item.condition is Condition.RESCUED and item.record:
        return recovery.record_success(store, item.name, item.record.remote_id, "To record it:")
    if item.condition is Condition.UNREADABLE:
        if isinstance(item.problem, DamagedCopy):
            return [refusals.damaged_copy()]
        if "@" in item.slug:  # a hashed slug, from which the key cannot be recovered
            return ["Mend the record, or run its command again to get the lines that replace it."]
        return recovery.ways_to_settle(store, item.name, force=True)
    return []


def grouped_next_steps(items: Iterable[SurveyedKey], store: Store) -> list[str]:
    """The next steps for many keys. Shared advice is given once, with a line for each key."""
    alike: dict[tuple[Condition, str], list[tuple[SurveyedKey, list[str]]]] = defaultdict(list)
    for item in items:
        if way := next_steps(item, store):
            alike[item.condition, recovery.prose_and_pastes(way)[0]].append((item, way))
    lines = []
    for (condition, _), group in alike.items():
        subject = f"{len(group)} keys are" if group[1:] else f"{group[0][0].name} is"
        steps = zip(*(way for _, way in group), strict=True)
        first, *rest = (
            x for step in steps for x in (step if isinstance(step[0], Paste) else step[:1])
        )
        lines += ["", f"{subject} {label(condition)}. {first}", *rest]
    return lines


def similar_keys(found: Iterable[Record]) -> list[str]:
    """List the keys that the user may have meant by one that has no record."""
    lines = [f"  {each.name} ({each.state if each.settled else 'not settled'})" for each in found]
    return ["Keys that it resembles:", *lines] if lines else []


def show(item: SurveyedKey, ledger: Ledger, advise: bool = True) -> int:
    """Print all that is known of the key. With `advise`, also print what to do next."""
    record, store = item.record, ledger.store
    assert record
    ran = record.started_at and f"{attempt_lines.time_and_age(record.started_at)} on {record.host}"
    facts = {
        "key": record.name,
        "status": label(item.condition),
        "result": item.condition is not Condition.DONE and result(item),
        "id": record.remote_id,
        "done": record.created_at and attempt_lines.time_and_age(record.created_at),
        "attempt": ran and f"{record.attempt}, started {ran} by {record.user}",
        "command": shell_line(record.command) if record.command else record.program,
        "note": record.note,
        "verified": record.verified is False and "no: the check could not see the effect",
        "record": store.locate(record.slug),
    }
    lines = [f"{name + ':':9} {fact}" for name, fact in facts.items() if fact]
    left = evidence_lines.in_full(ledger, record)
    lines += left or [*_output(record), *evidence_lines.where_kept(record)]
    failed = streams.show(*lines, *([""] if record.history else []))
    if record.history:
        history_events.table(list(history.lines(record)), history_events.HISTORY)
    lines = next_steps(item, store) if advise else []
    return failed or (
        streams.show("", *lines, *recovery.restore_if_vanished(store)) if lines else 0
    )


def _output(record: Record) -> list[str]:
    if record.output_dropped:
        return ["output:   too large to keep"]
    lines = (record.output or b"").decode(errors="backslashreplace").splitlines()
    shown = [excerpt(line) for line in lines[-_OUTPUT_LINES:]]
    if len(lines) > len(shown):
        shown.insert(0, f"({len(lines) - len(shown)} earlier lines; --json has them all)")
    return [f"{'' if at else 'output:':9} {line}" for at, line in enumerate(shown)]
