"""`idemrun show`."""

from idemrun.cli.commands import console, status
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import describe, streams, trouble
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.record import Record
from idemrun.engine.survey import Condition, Item, from_copy, judge
from idemrun.ledger import codec
from idemrun.ledger.recall import recall
from idemrun.ledger.store import Store

_OUTPUT_LINES = 10


def main(request: Request) -> int:
    if (key := console.key(request)) is None:
        raise Refused("which key? `idemrun status --all` lists them")
    with console.opened(request) as store:
        try:
            record, rescued = recall(store, key, tidy=False)
        except Refused as error:
            raise Refused(*trouble.refusal(error, store, key)) from None
        if record is None:
            streams.say(f"{key}: no record in {store.place}")
            return 1
        if "json" in request.values:
            return streams.show_json(codec.fields(record))
        item = from_copy(record)
        if record.settled and not rescued:
            item = item._replace(condition=Condition(record.state))
        elif not rescued:
            item = next(judge(store, [record], streams.notifier(key)), item)
        return show(item, store)


def show(item: Item, store: Store, advise: bool = True) -> int:
    record = item.record
    assert record
    ran = record.started_at and f"{describe.when(record.started_at)} on {record.host}"
    facts = {
        "key": record.name,
        "status": status.label(item.condition),
        "result": item.condition is not Condition.DONE and status.result(item),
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
        console.table([name.upper() for name in columns], rows)
    advice = status.way_on(item, store) if advise else []
    return failed or (streams.show("", *advice) if advice else 0)


def _output(record: Record) -> list[str]:
    if record.output_dropped:
        return ["output:   too large to keep"]
    lines = (record.output or b"").decode(errors="backslashreplace").splitlines()
    shown = [excerpt(line) for line in lines[-_OUTPUT_LINES:]]
    if len(lines) > len(shown):
        shown.insert(0, f"({len(lines) - len(shown)} earlier lines; --json has them all)")
    return [f"{'' if at else 'output:':9} {line}" for at, line in enumerate(shown)]
