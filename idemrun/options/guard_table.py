"""The options of `idemrun guard`."""

from idemrun.options import table
from idemrun.options.values import Group, not_blank

OPTIONS = Group()
TASK = OPTIONS.add(table.TASK.with_help("The same for every restart. Default: $IDEMRUN_TASK."))
ONCE = OPTIONS.option(
    "once",
    "RULE",
    "Allow this rule one action for the task, however it is worded. May be repeated.",
    lambda text: (not_blank(text),),
    many=True,
)
SERIAL = OPTIONS.flag("serial", "While a call is in doubt, start no other new call under its rule.")
URL = OPTIONS.option(
    "url",
    "GLOB",
    "Guard POSTs by curl and gh api to these URLs. May be repeated.",
    lambda text: (not_blank(text).strip(),),
    many=True,
)
RULES = OPTIONS.add(table.RULES)
OPTIONS.add(table.LEDGER)
LIST = OPTIONS.flag("list", "Show the rules in force, and run nothing.")
