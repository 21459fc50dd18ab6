"""The server's tools. We list them ourselves, because a client need not."""

import threading
import time

from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.mcp import wire
from idemrun.mcp.server import Response, Server
from idemrun.mcp.wire import Json

PATIENCE = 60.0
_HANDSHAKE, _STATELESS = "2025-11-25", "2026-07-28"  # the protocol's versions


class Unlisted(Refused):
    """The server did not describe the tool, and a call's key cannot be made without that."""

    def __init__(self, why: str, reply: Response | None = None) -> None:
        super().__init__(f"the server {why}")
        self.reply = reply


def is_read_only(tool: Json) -> bool:
    return wire.part(tool, "annotations").get("readOnlyHint") is True


def is_idempotent(tool: Json) -> bool:
    return wire.part(tool, "annotations").get("idempotentHint") is True


class Catalog:
    def __init__(self, server: Server) -> None:
        self._server, self._listing = server, threading.Lock()
        self._tools: dict[str, Json] = {}

    def forget(self) -> None:
        self._tools = {}  # a new one, so that a listing that is under way fills the old

    def known(self, name: str) -> Json | None:
        return self._tools.get(name)

    def find(self, name: str, envelope: Json) -> Json:
        if tool := self.known(name):
            return tool
        with self._listing:
            if name not in (tools := self._tools):
                tools.update(listed(self._server, envelope))
        if name not in tools:
            raise Unlisted(f"lists no tool named {excerpt(name, 60)!r}")
        return tools[name]


def listed(server: Server, envelope: Json) -> dict[str, Json]:
    """All the server's tools by name, from every page of its list. Raises Unlisted or Gone."""
    deadline, page = time.monotonic() + PATIENCE, envelope
    tools: dict[str, Json] = {}
    cursors: set[str] = set()
    while True:
        reply = _ask(server, "tools/list", page, deadline - time.monotonic())
        result = wire.part(reply.message, "result")
        if not isinstance(result.get("tools"), list):
            said = excerpt(str(wire.part(reply.message, "error").get("message", "no list came")))
            raise Unlisted(f"did not list its tools ({said})", reply)
        named = (tool for tool in result["tools"] if isinstance(wire.part(tool).get("name"), str))
        tools |= {tool["name"]: tool for tool in named}
        if not isinstance(cursor := result.get("nextCursor"), str) or cursor in cursors:
            return tools
        cursors.add(cursor)
        page = {**envelope, "cursor": cursor}


def introduce(server: Server, version: str) -> Json:
    """Open a session as the server's client. Returns the params that later requests must carry."""
    we = {"name": "idemrun", "version": version}
    hello = {"protocolVersion": _HANDSHAKE, "capabilities": {}, "clientInfo": we}
    if "result" in _ask(server, "initialize", hello, PATIENCE).message:
        server.send(wire.encode({"jsonrpc": "2.0", "method": "notifications/initialized"}) + b"\n")
        return {}
    said = {"protocolVersion": _STATELESS, "clientCapabilities": {}, "clientInfo": we}
    return {"_meta": {wire.RESERVED + name: value for name, value in said.items()}}


def _ask(server: Server, method: str, params: Json, patience: float) -> Response:
    try:
        return server.ask(method, params, patience)
    except TimeoutError:
        raise Unlisted(f"did not answer {method} within {PATIENCE:.0f}s") from None
