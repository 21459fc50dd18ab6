"""`idemrun show`."""

from idemrun.cli.commands import console
from idemrun.cli.parse.command import Request
from idemrun.cli.render import records, refusals, streams
from idemrun.core.errors import Refused
from idemrun.engine.survey import judge
from idemrun.ledger import codec
from idemrun.options.table import JSON
from idemrun.system.caller import Caller


def main(request: Request) -> int:
    if (key := console.key(request)) is None:
        raise Refused("which key? `idemrun status --all` lists them")
    with console.opened(request) as ledger:
        try:
            known = ledger.recall(key)
        except Refused as error:
            raise Refused(*refusals.refusal(error, ledger.store, key)) from None
        if known.record and JSON in request.values:
            return streams.show_json(codec.fields(known.record))
        for item in judge(ledger, [known], Caller(streams.notifier(key))):
            if item.problem:
                raise item.problem
            return records.show(item, ledger.store)
        streams.say(f"{key}: no record in {ledger.store.place}")
        return 1
