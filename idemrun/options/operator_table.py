"""The options of the operator's commands: status, show, log, resolve, prune and copy."""

from collections.abc import Callable

from idemrun.core import keys, units
from idemrun.options.values import Option, flag, not_blank


def _glob(text: str) -> Callable[[str], object]:
    import fnmatch
    import re

    return re.compile(fnmatch.translate(keys.checked(not_blank(text), "pattern"))).match


MATCH = Option("match", "GLOB", "Only the keys that match, as 'report-*'.", _glob)
FAILED = flag("failed", "A key whose last attempt had no effect needs attention.")
EXPECT = Option(
    "expect",
    "KEY",
    "This key needs attention unless it is done. May be repeated.",
    lambda text: (keys.checked(not_blank(text)),),
    many=True,
)
GRACE = Option(
    "grace", "DURATION", "With --per, expect the period that it was this long ago.", units.duration
)
NO_WAIT = flag("no-wait", "Never watch a lease: another host's attempt counts as running.")
PROMETHEUS = flag("prometheus", "Print metrics for a textfile collector, and exit 0.")
SINCE = Option("since", "DURATION", "Only events that are at most this old.", units.duration)
ALL = flag("all", "List settled keys too.")
MAX_AGE = Option(
    "max-age", "DURATION", "A key that has been running for longer needs attention.", units.duration
)
DONE = flag("done", "The effect happened.")
ID = Option("id", "ID", "With --done, the effect's remote id.", str)
NOT_DONE = flag("not-done", "It did not happen, so the command may run again.")
FORCE = flag("force", "Also with no record, a damaged or done one, or an attempt that is alive.")
OLDER_THAN = Option("older-than", "DURATION", "Settled longer ago than this.", units.duration)
APPLY = flag("apply", "Remove them. Their keys can then run again.")
FROM = Option("from", "PLACE", "The ledger to read.", str)
TO = Option("to", "PLACE", "The ledger to add to.", str)
