"""`idemrun status`."""

from idemrun import paste
from idemrun.cli.commands import console
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import describe, streams, trouble
from idemrun.core.errors import IN_DOUBT
from idemrun.core.quoting import excerpt
from idemrun.engine.survey import Condition, Item, Survey, survey
from idemrun.ledger import codec, rescue
from idemrun.ledger.store import Store

_HEADINGS = ("STATUS", "KEY", "AGE", "HOST", "RESULT", "NOTE")
_STYLES = {Condition.RUNNING: "cyan", Condition.DONE: "green", Condition.CLEARED: ""}


def main(request: Request) -> int:
    console.refuse_words(request)
    values = request.values
    with console.opened(request, must_exist=True) as store:
        found = survey(store, streams.notifier(), "all" in values, values.get("max-age"))
        failed = _print_json(found, store) if "json" in values else _print(found, store)
    return IN_DOUBT if found.needs_attention else failed


def label(condition: Condition) -> str:
    return condition.replace("_", " ")


def result(item: Item) -> str:
    record = item.record
    if record is None:
        return item.problem or ""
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
        return paste.choice(store, item.name)
    if item.condition is Condition.RESCUED and item.record:
        return ["To record it:", *trouble.repair(store, item.name, item.record.remote_id)]
    if item.condition is Condition.UNREADABLE:
        if store.locate(item.slug) not in (item.problem or ""):
            return [rescue.DAMAGED]
        if "@" in item.slug:  # its key cannot be told from its name
            return ["Mend the file, or run its command again to get the lines that replace it."]
        return paste.choice(store, item.name, force=True)
    return []


def _row(item: Item) -> list[console.Cell]:
    record = item.record
    return [
        (label(item.condition), _STYLES.get(item.condition, "bold red")),
        (item.name, "bold"),
        describe.age(item.since),
        (record and record.host) or "",
        result(item),
        excerpt((record and record.note) or "", 200),
    ]


def _print(found: Survey, store: Store) -> int:
    if found.items:
        console.table(_HEADINGS, [_row(item) for item in found.items])
    lines = ["", "The ledger has vanished.", *paste.vanished(store.place)] if found.vanished else []
    for item in found.items:
        if advice := [
            line for line in way_on(item, store) if line not in paste.vanished(store.place)
        ]:
            lines += ["", f"{item.name} is {label(item.condition)}. {advice[0]}", *advice[1:]]
    counts = [f"{found.totals[each]} {label(each)}" for each in Condition if found.totals[each]]
    verdict = "" if found.needs_attention else "; nothing needs attention"
    totals = f"{', '.join(counts) or 'no records'} in {store.place}{verdict}"
    return streams.show(*lines, *([""] if found.items else []), totals)


def _print_json(found: Survey, store: Store) -> int:
    records = []
    for item in found.items:
        fields: dict[str, object] = {"slug": item.slug}
        fields |= codec.fields(item.record) if item.record else {}
        fields |= {"status": item.condition, "record": store.locate(item.slug)}
        if item.condition.needs_attention:
            fields |= {"message": result(item), "recovery": trouble.split(way_on(item, store))[1]}
        records.append(fields)
    totals = {condition: found.totals[condition] for condition in Condition}
    return streams.show_json({"totals": totals, "records": records})
