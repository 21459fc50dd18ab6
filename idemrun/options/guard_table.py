"""The options of `idemrun guard`."""

from idemrun.options import table
from idemrun.options.values import Option, flag, not_blank

TASK = table.TASK.meaning("The same for every restart. Default: $IDEMRUN_TASK.")
RULES = Option("rules", "FILE", "Extend or override the built-in rules.", not_blank)
ONCE = Option(
    "once",
    "RULE",
    "Allow this rule one action for the task, however it is worded. May be repeated.",
    lambda text: (not_blank(text),),
    many=True,
)
SERIAL = flag("serial", "While a call is in doubt, start no other new call under its rule.")
URL = Option(
    "url",
    "GLOB",
    "Guard POSTs by curl and gh api to these URLs. May be repeated.",
    lambda text: (not_blank(text).strip(),),
    many=True,
)
LIST = flag("list", "Show the rules in force, and run nothing.")
