"""`idemrun run --catch-up`: the missed periods and then the current one, as a serial batch."""

import time
from contextlib import closing

from idemrun.batch.steps import Step
from idemrun.batch.validation import validated
from idemrun.cli.commands import batch_run, ledgers
from idemrun.cli.render import streams
from idemrun.core import periods
from idemrun.engine import missed
from idemrun.options import build, relations, table
from idemrun.options.values import Values


class _Period(Step):
    @property
    def labels(self) -> dict[str, object]:
        return {"period": self.where}


def catch_up(values: Values, command: tuple[str, ...]) -> int:
    relations.enforce(values, relations.CATCH_UP)
    period, zone, count = values[table.PER], values.get(table.TZ), values[table.CATCH_UP]
    now = build.moment(values, time.time())
    labels = [*periods.before(period, now, zone, count + 1), periods.label(period, now, zone)]
    each = {label: values.having(table.AT, periods.named(label)) for label in labels}
    before, *earlier, current = (build.key(each[label], command, (), now) for label in labels)
    with closing(ledgers.open_ledger(values)) as ledger:
        found = missed.due(ledger, earlier, before, len(labels[0]))
        is_first_run = found.first is None and not ledger.read(current).record
    due = labels[-1:] if found.first is None else labels[1 + found.first :]
    if found.left:
        state = "was the last to be done" if found.left_is_done else "is not done"
        streams.say(
            f"warning: {found.left} {state}, and --catch-up {count} reaches back only to {due[0]}",
            f"An earlier {period} that was missed stays undone until you run it with --at.",
        )
    for at in found.holes:
        streams.say(
            f"warning: {earlier[at]} is not done, and will not be run, since a later {period} is",
            f"To run it, give the same line --at {labels[1 + at]} and no --catch-up.",
        )
    if is_first_run and table.QUIET not in values:
        streams.say(f"no record in the last {count} {period}(s), so starting with {due[0]}")
    return batch_run.run_steps(validated(_Period(p, each[p], command) for p in due), values)
