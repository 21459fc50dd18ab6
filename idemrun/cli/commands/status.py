"""`idemrun status`."""

from idemrun.cli.commands import console
from idemrun.cli.parse.command import Request
from idemrun.cli.parse.operating import ALL, MAX_AGE
from idemrun.cli.render import advice, describe, streams, tables
from idemrun.cli.render.records import label, result, way_on
from idemrun.core.errors import IN_DOUBT
from idemrun.core.quoting import excerpt
from idemrun.engine.survey import Condition, Item, Survey, survey
from idemrun.ledger import codec
from idemrun.ledger.store import Store
from idemrun.options.table import JSON
from idemrun.system.caller import Caller

_HEADINGS = ("STATUS", "KEY", "AGE", "HOST", "RESULT", "NOTE")
_STYLES = {Condition.RUNNING: "cyan", Condition.DONE: "green", Condition.CLEARED: ""}


def main(request: Request) -> int:
    console.refuse_words(request)
    values = request.values
    with console.opened(request, must_exist=True) as ledger:
        store = ledger.store
        found = survey(ledger, Caller(streams.notifier()), ALL in values, values.get(MAX_AGE))
        failed = _print_json(found, store) if JSON in values else _print(found, store)
    return IN_DOUBT if found.needs_attention else failed


def _row(item: Item) -> list[tables.Cell]:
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
        tables.table(_HEADINGS, [_row(item) for item in found.items])
    lines = (
        ["", "The ledger has vanished.", *advice.vanished(store.address)] if found.vanished else []
    )
    for item in found.items:
        if way := way_on(item, store):
            lines += ["", f"{item.name} is {label(item.condition)}. {way[0]}", *way[1:]]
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
            way = [*way_on(item, store), *advice.if_vanished(store)]
            fields |= {"message": result(item), "recovery": advice.split(way)[1]}
        records.append(fields)
    totals = {condition: found.totals[condition] for condition in Condition}
    return streams.show_json({"totals": totals, "records": records})
