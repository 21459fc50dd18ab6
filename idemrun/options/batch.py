"""The options that only a batch has."""

from idemrun.core import units
from idemrun.options.values import Option, flag, not_blank

FROM = Option("from", "FILE", "Read the items, one a line; - is stdin.", not_blank)
NULL = flag("null", "Items in that file end with NUL.", short="0")
PLAN = Option("plan", "FILE", "Run the steps of a YAML plan.", not_blank)
DELAY = Option("delay", "DURATION", "Pause between items that ran.", units.duration)
KEEP_GOING = flag("keep-going", "Go past items that failed with no effect.")
