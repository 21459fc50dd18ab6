"""`idemrun mcp`: guarding the tools of an MCP server, or listing them."""

import errno
import os
import re
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from idemrun import __version__
from idemrun.cli.commands import guard, ledgers
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams, tools
from idemrun.command import recorder
from idemrun.command.signals import inbox
from idemrun.core import errors
from idemrun.core.errors import Refused
from idemrun.core.quoting import Paste, shell_line
from idemrun.ledger import places
from idemrun.mcp import catalog, guarded_tools
from idemrun.mcp.answers import ToolGuard
from idemrun.mcp.guarded_tools import GuardedTools
from idemrun.mcp.proxy import Proxy
from idemrun.mcp.server import Gone, NotStarted, Server
from idemrun.options import table
from idemrun.options.mcp_table import LIST, ONCE, RULES, TOOL
from idemrun.options.values import Values
from idemrun.rules import rulebook
from idemrun.wording import paste


def main(request: Request) -> int:
    values, command = request.values, request.wrapped
    if not command:
        raise Refused("no server: put it after --, as in idemrun mcp --list -- SERVER")
    if not command[0]:
        raise Refused("the server's name is empty (an unset variable?)")
    if re.match(r"https?://", command[0], re.IGNORECASE):
        raise _refusal_of_url(command)
    entries = rulebook.for_tools(values[RULES]) if RULES in values else []
    for entry in entries:
        guarded_tools.refuse_unfit(entry)
    task = "" if LIST in values else _task(values)
    chosen = GuardedTools(task, values.get(TOOL, ()), values.get(ONCE, ()), entries)
    try:
        return (
            _list_tools(command, chosen) if LIST in values else _run_proxy(command, chosen, values)
        )
    except NotStarted as failure:
        if failure.error.errno == errno.ENOENT:
            streams.say(f"the server {command[0]!r} was not found")
            return errors.NOT_FOUND
        why = errors.reason(failure.error)
        streams.say(f"the server {command[0]!r} could not be started ({why})")
        return errors.CANNOT_EXECUTE


def _refusal_of_url(command: Sequence[str]) -> Refused:
    own_words = sys.argv[1 : -len(command)]
    line = shell_line([*own_words, "npx", "-y", "mcp-remote", *command])
    return Refused(
        "the server is a URL, but idemrun speaks to a program's stdin and stdout",
        "The npm package mcp-remote is such a program for a remote server:",
        Paste(f"{paste.program()} {line}"),
    )


def _task(values: Values) -> str:
    task = guard.checked_task(values.get(table.TASK, os.environ.get("IDEMRUN_TASK")))
    if re.search(r"\$[{A-Za-z_]", task):  # a client starts its servers with no shell
        raise Refused(
            f"the task {task!r} holds a variable that nothing has expanded, so every task would "
            "have this name; set the variable for the client, or write its value"
        )
    return task


def _run_proxy(command: Sequence[str], chosen: GuardedTools, values: Values) -> int:
    if not (chosen.tools or chosen.once or chosen.entries):
        raise Refused(
            "no tool is named, so nothing would be guarded: give --tool GLOB",
            "To see the server's tools: idemrun mcp --list -- SERVER",
        )
    recorder.take_over()
    if not os.isatty(0):
        # Clients end a server by killing its process group. We leave that group, so that the kill
        # reaches only the process that the client started. We then end the real server ourselves,
        # once the calls in flight have been recorded.
        with suppress(OSError):
            os.setpgid(0, 0)
    opener = partial(places.open_ledger, values.get(table.LEDGER))
    with closing(opener()) as ledger:
        ledger.store.refuse_if_unwritable()
    ledgers.warn_if_ledger_is_unsafe(values)
    inbox.defer()
    with closing(ToolGuard(chosen, opener, tools.ToolWording())) as tool_guard:
        status = Proxy(command, tool_guard).run(inbox.asked_to_stop)
    if number := inbox.stop or max(-status, 0):
        recorder.die_of(number)
    return status


def _list_tools(command: Sequence[str], chosen: GuardedTools) -> int:
    server = Server(command, lambda _: None)
    try:
        listed = catalog.listed(server, catalog.introduce(server, __version__))
    except Gone:
        raise Refused("the server ended before it had listed its tools") from None
    finally:
        server.end(grace=2.0)
    tools.show_list(listed, chosen)
    return 0
