"""The command that stands between an MCP client and its server."""

from idemrun.cli.parse import guarding
from idemrun.cli.parse.command import Command
from idemrun.options import table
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
RULES = guarding.RULES.meaning("Give tools an identity or a check, in rules with `tool:`.")
LIST = flag("list", "Show the server's tools with their hints, and call none.")

MCP = Command(
    "mcp",
    "Run an MCP server so that the calls of its tools happen once.",
    ("mcp --task TASK --tool GLOB [OPTION...] -- SERVER [ARG...]", "mcp --list -- SERVER [ARG...]"),
    {"Options": (guarding.TASK, TOOL, ONCE, RULES, table.LEDGER, LIST)},
    ("idemrun mcp --task fix-login --tool 'post_*' -- ./chat-server",),
    wraps=True,
    quick=True,
)
