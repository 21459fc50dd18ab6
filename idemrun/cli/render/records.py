"""A key's condition in words: for a row of a listing, and in full."""

from idemrun.cli.render import advice, describe, refusals, streams, tables
from idemrun.core.errors import DamagedCopy
from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.record import Record
from idemrun.engine.survey import Condition, Item
from idemrun.ledger.store import Store

_OUTPUT_LINES = 10


def label(condition: Condition) -> str:
    return condition.replace("_", " ")


def result(item: Item) -> str:
    record = item.record
    if record is None:
        return str(item.problem)
    if item.rivals:
        return describe.success(item.rivals[0])
    named = f"id {excerpt(record.remote_id, 200)}" if record.remote_id else ""
    if item.condition is Condition.RESCUED:
        return f"succeeded, but only a rescue copy knows{named and '; '}{named}"
    if item.condition is Condition.DONE:
        return named
    if item.condition is Condition.CLEARED:
        return record.ending or "no effect"
    return describe.ending(record, alive=item.condition is not Condition.IN_DOUBT)


def way_on(item: Item, store: Store) -> list[str]:
    """What to paste for a key that needs attention."""
    if item.condition is Condition.IN_DOUBT:
        return advice.choice(store, item.name)
    if item.condition is Condition.RESCUED and item.record:
        return ["To record it:", *advice.repair(store, item.name, item.record.remote_id)]
    if item.condition is Condition.UNREADABLE:
        if isinstance(item.problem, DamagedCopy):
            return [refusals.DAMAGED_COPY]
        if "@" in item.slug:  # its key cannot be told from its name
            return ["Mend the file, or run its command again to get the lines that replace it."]
        return advice.choice(store, item.name, force=True)
    return []


def show(item: Item, store: Store, advise: bool = True) -> int:
    record = item.record
    assert record
    ran = record.started_at and f"{describe.when(record.started_at)} on {record.host}"
    facts = {
        "key": record.name,
        "status": label(item.condition),
        "result": item.condition is not Condition.DONE and result(item),
        "id": record.remote_id,
        "done": record.created_at and describe.when(record.created_at),
        "attempt": ran and f"{record.attempt}, started {ran} by {record.user}",
        "command": shell_line(record.command) if record.command else record.program,
        "note": record.note,
        "verified": record.verified is False and "no: the check could not see the effect",
        "record": store.locate(record.slug),
    }
    lines = [f"{name + ':':9} {fact}" for name, fact in facts.items() if fact]
    failed = streams.show(*lines, *_output(record), *([""] if record.history else []))
    if record.history:
        columns = ("when", "what", "host", "user", "note")
        rows = [[str(event.get(name, "")) for name in columns] for event in record.history]
        tables.table([name.upper() for name in columns], rows)
    lines = way_on(item, store) if advise else []
    return failed or (streams.show("", *lines, *advice.if_vanished(store)) if lines else 0)


def _output(record: Record) -> list[str]:
    if record.output_dropped:
        return ["output:   too large to keep"]
    lines = (record.output or b"").decode(errors="backslashreplace").splitlines()
    shown = [excerpt(line) for line in lines[-_OUTPUT_LINES:]]
    if len(lines) > len(shown):
        shown.insert(0, f"({len(lines) - len(shown)} earlier lines; --json has them all)")
    return [f"{'' if at else 'output:':9} {line}" for at, line in enumerate(shown)]
