"""The options of `idemrun mcp`."""

from idemrun.options import guard_table
from idemrun.options.values import Option, flag, not_blank


def _glob(text: str) -> tuple[str]:
    return (not_blank(text).strip(),)


TOOL = Option(
    "tool", "GLOB", "Guard the tools with such a name. May be repeated.", _glob, many=True
)
ONCE = Option(
    "once",
    "TOOL",
    "Allow this tool one call for the whole task. May be repeated.",
    _glob,
    many=True,
)
RULES = guard_table.RULES.meaning("Give tools an identity or a check, in rules with `tool:`.")
LIST = flag("list", "Show the server's tools with their hints, and call none.")
