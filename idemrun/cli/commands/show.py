"""`idemrun show`."""

from idemrun.cli.commands import console
from idemrun.cli.parse.command import Request
from idemrun.cli.render import evidence, records, refusals, streams
from idemrun.core.errors import Refused
from idemrun.engine.resemble import resembling
from idemrun.engine.survey import judge
from idemrun.ledger import codec
from idemrun.options.table import JSON


def main(request: Request) -> int:
    if (key := console.key(request)) is None:
        raise Refused("which key? `idemrun status --all` lists them")
    with console.opened(request) as ledger:
        try:
            known = ledger.recall(key)
        except Refused as error:
            raise Refused(*refusals.refusal(error, ledger.store, key)) from None
        if known.record and JSON in request.values:
            return streams.show_json(
                codec.fields(known.record) | evidence.fields(ledger, known.record)
            )
        for item in judge(ledger, [known], console.watcher(request, key)):
            if item.problem:
                raise item.problem
            return records.show(item, ledger)
        # Scripts ask this way whether a key exists, and must not fetch a whole ledger for it.
        near = [] if ledger.store.shared or JSON in request.values else resembling(ledger, key)
        streams.say(f"{key}: no record in {ledger.store.place}", *records.resembling(near))
        return 1
