"""The options of the operator's commands: status, show, log, resolve, prune, doctor and copy."""

from idemrun.core import keys, units
from idemrun.options import table
from idemrun.options.values import Group, not_blank


class Glob:
    """A pattern of --match. Calling it tells whether a whole key matches."""

    def __init__(self, text: str) -> None:
        import fnmatch
        import re

        self.text = keys.checked(not_blank(text), "pattern")
        self._match = re.compile(fnmatch.translate(self.text)).match

    def __call__(self, key: str) -> bool:
        return self._match(key) is not None


STATUS = Group()
STATUS.add(table.LEDGER)
ALL = STATUS.flag("all", "List settled keys too.")
MATCH = STATUS.option("match", "GLOB", "Only the keys that match, as 'report-*'.", Glob)
NO_WAIT = STATUS.flag("no-wait", "Never watch a lease: another host's attempt counts as running.")
STATUS.add(table.JSON.with_help("Print totals and records as JSON."))
PROMETHEUS = STATUS.flag("prometheus", "Print metrics for a textfile collector, and exit 0.")

STATUS_MONITORING = Group()
STATUS_MONITORING.add(table.NEED_LEDGER)
MAX_AGE = STATUS_MONITORING.option(
    "max-age", "DURATION", "A key that has been running for longer needs attention.", units.duration
)
FAILED = STATUS_MONITORING.flag("failed", "A key whose last attempt had no effect needs attention.")
EXPECT = STATUS_MONITORING.option(
    "expect",
    "KEY",
    "This key needs attention unless it is done. May be repeated.",
    lambda text: (keys.checked(not_blank(text)),),
    many=True,
)
STATUS_MONITORING.add(
    table.PER.with_help("Append the hour, day, week or month to each expected key.")
)
STATUS_MONITORING.add(table.TZ)
STATUS_MONITORING.add(
    table.GRACE.with_help("With --per, expect the period that it was this long ago.")
)

SHOW = Group()
SHOW.add(table.KEY)
SHOW.add(table.LEDGER)
SHOW.add(NO_WAIT)
SHOW.add(table.JSON.with_help("Print the record as JSON."))

LOG = Group()
LOG.add(table.LEDGER)
LOG.add(MATCH)
SINCE = LOG.option("since", "DURATION", "Only events that are at most this old.", units.duration)
LOG.add(table.JSON.with_help("Print one JSON object for each event."))

RESOLVE = Group()
RESOLVE.add(table.KEY)
RESOLVE.add(table.LEDGER)
DONE = RESOLVE.flag("done", "The effect happened.")
ID = RESOLVE.option("id", "ID", "With --done, the effect's remote id.", str)
ACCEPT_PUBLISHED = RESOLVE.flag(
    "accept-published", "With --done: what the registry holds counts, though its bytes differ."
)
NOT_DONE = RESOLVE.flag("not-done", "It did not happen, so the command may run again.")
FORCE = RESOLVE.flag(
    "force", "Also with no record, a damaged or done one, or an attempt that is alive."
)
RESOLVE.add(table.NOTE)
RESOLVE.add(MATCH.with_help("In place of a key: list every key in doubt that matches."))

PRUNE = Group()
PRUNE.add(table.LEDGER)
OLDER_THAN = PRUNE.option("older-than", "DURATION", "Settled longer ago than this.", units.duration)
PRUNE.add(MATCH)
APPLY = PRUNE.flag("apply", "Remove them. Their keys can then run again.")
RESOLVE.add(APPLY.with_help("With --match, settle them."))

DOCTOR = Group()
DOCTOR.add(table.LEDGER)

COPY = Group()
FROM = COPY.option("from", "PLACE", "The ledger to read.", str)
TO = COPY.option("to", "PLACE", "The ledger to add to.", str)
