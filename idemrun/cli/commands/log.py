"""`idemrun log`: listing the events of all the keys in a ledger."""

import json
import time

from idemrun.cli.commands import operator_arguments
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import history_events, streams
from idemrun.core.errors import REFUSED
from idemrun.engine.history import log
from idemrun.options.operator_table import MATCH, SINCE
from idemrun.options.table import JSON


def main(request: Request) -> int:
    operator_arguments.refuse_words(request, "to choose keys, give --match")
    values = request.values
    since = time.time() - values[SINCE] if SINCE in values else None
    with operator_arguments.open_ledger(request, must_exist=True) as ledger:
        lines, problems = log(ledger, values.get(MATCH), since)
        if not lines:
            streams.say(f"no such events in {ledger.store.place}")
    for problem in problems:
        streams.say(f"warning: left out: {problem}")
    if JSON in values:
        written = streams.write_lines(json.dumps(history_events.fields(line)) for line in lines)
    else:
        written = not lines or history_events.table(lines)
    return 0 if written else REFUSED
