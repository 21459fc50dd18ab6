"""The options of `idemrun mcp`."""

from idemrun.options import guard_table, table
from idemrun.options.values import Group, not_blank


def _tool_pattern(text: str) -> tuple[str]:
    return (not_blank(text).strip(),)


OPTIONS = Group()
OPTIONS.add(guard_table.TASK)
TOOL = OPTIONS.option(
    "tool", "GLOB", "Guard the tools with such a name. May be repeated.", _tool_pattern, many=True
)
ONCE = OPTIONS.option(
    "once",
    "TOOL",
    "Allow this tool one call for the whole task. May be repeated.",
    _tool_pattern,
    many=True,
)
RULES = OPTIONS.add(
    guard_table.RULES.with_help("Give tools an identity or a check, in rules with `tool:`.")
)
OPTIONS.add(table.LEDGER)
LIST = OPTIONS.flag("list", "Show the server's tools with their hints, and call none.")
