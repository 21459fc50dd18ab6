"""`idemrun show`: printing all that is known of one key."""

from idemrun.cli.commands import operator_arguments
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import key_conditions, streams
from idemrun.core.errors import Refused
from idemrun.engine.similar_keys import resembling
from idemrun.engine.survey import judge
from idemrun.ledger import codec
from idemrun.options.table import JSON
from idemrun.wording import evidence_lines, refusals


def main(request: Request) -> int:
    if (key := operator_arguments.key(request)) is None:
        raise Refused("which key? `idemrun status --all` lists them")
    with operator_arguments.open_ledger(request) as ledger:
        try:
            known = ledger.read(key)
        except Refused as error:
            raise Refused(*refusals.refusal(error, ledger.store, key)) from None
        if known.record and JSON in request.values:
            return streams.show_json(
                codec.fields(known.record) | evidence_lines.json_fields(ledger, known.record)
            )
        for item in judge(ledger, [known], operator_arguments.lease_watcher(request, key)):
            if item.problem:
                raise item.problem
            return key_conditions.show(item, ledger)
        # Scripts ask this way whether a key exists, and must not fetch a whole ledger for it.
        near = [] if ledger.store.shared or JSON in request.values else resembling(ledger, key)
        streams.say(f"{key}: no record in {ledger.store.place}", *key_conditions.similar_keys(near))
        return 1
