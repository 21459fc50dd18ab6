"""Passing lines between the client and the server, and picking out the calls to guard."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from idemrun.core.errors import Refused
from idemrun.mcp import declines, pipes, results, wire
from idemrun.mcp.answers import ToolGuard
from idemrun.mcp.catalog import Catalog, Unlisted
from idemrun.mcp.server import Gone, Server
from idemrun.mcp.wire import Json
from idemrun.system.abandonable import Abandoned

PATIENCE = 60.0  # seconds to wait for the calls in flight, once the client has gone
_TICK = 0.1
# A line with none of these is passed on unparsed. A JSON escape could spell any of the words.
_OF_INTEREST = (b"tools", b"cancelled", b"taskId", b"\\u00", *declines.WORDS)
_CALL = re.compile(rb"tools\\?/call")


class _Request:
    """A request that the proxy handles itself. Only the first `answer` counts, even None."""

    def __init__(self, message: Json, line: bytes | None, send: Callable[[bytes | None], None]):
        self.message, self.line = message, line  # with no line, it is part of a batch
        self.id = wire.encode(message["id"], canonical=True)
        self.abandoned = threading.Event()
        self._send = [send]

    def answer(self, line: bytes | None) -> None:
        with suppress(IndexError):
            self._send.pop()(line)


class _Batch:
    """The answers to a JSON-RPC batch, which go back as one."""

    def __init__(self, size: int, send: Callable[[bytes | None], None]) -> None:
        self._size, self._send, self._adding = size, send, threading.Lock()
        self._answers: list[bytes | None] = []

    def add(self, answer: bytes | None) -> None:
        with self._adding:
            self._answers.append(answer)
            if len(self._answers) == self._size and any(self._answers):
                self._send(b"[%b]" % b",".join(filter(None, self._answers)))


class Proxy:
    """Relays between the client, on our stdin and stdout, and the server that it starts."""

    def __init__(self, command: Sequence[str], tool_guard: ToolGuard) -> None:
        self._tool_guard, self._client = tool_guard, pipes.Outbox(1)
        self._taken: set[_Request] = set()
        self._taking = threading.Lock()
        self._client_left = self._stopping = False
        self._started = threading.Event()
        self._server = Server(command, self._from_server)
        self._catalog = Catalog(self._server)
        self._started.set()

    def run(self, asked_to_stop: Callable[[], int]) -> int:
        """Relay until the server has ended, and return its exit status.

        The server's stdin stays open while a call is in flight, because many servers drop their
        work when it closes.
        """
        server = self._server
        pipes.in_thread(self._listen, "read from the client")
        left_at = None
        while not server.ended.wait(_TICK) and server.process.poll() is None:
            if asked_to_stop() and not self._stopping:
                self._abandon()
            if self._stopping or self._client_left:
                left_at = left_at or time.monotonic()
                if not self._taken or time.monotonic() > left_at + PATIENCE:
                    server.hang_up()
                    if self._stopping:
                        break
        server.end(grace=0.5 if self._stopping else 2.0)
        while self._taken:
            if asked_to_stop():
                self._abandon()
            time.sleep(0.01)
        self._client.close()
        while not (self._client.closed.wait(1) or asked_to_stop()):
            pass
        return server.process.wait()

    def _abandon(self) -> None:
        """Give up the calls that have not been sent yet, and any that arrive later."""
        with self._taking:
            self._stopping = True
            for request in self._taken:
                request.abandoned.set()

    def _from_server(self, line: bytes) -> None:
        if b"list_changed" in line and self._started.is_set():
            self._catalog.forget()
        self._client.put(line if line.endswith(b"\n") else line + b"\n")

    def _to_client(self, line: bytes | None) -> None:
        if line:
            self._client.put(line + b"\n")

    def _listen(self) -> None:
        try:
            for line in pipes.lines(0):
                try:
                    self._from_client(line)
                except RecursionError:
                    self._unreadable(line)
        finally:
            self._client_left = True

    def _from_client(self, line: bytes) -> None:
        if not any(word in line for word in _OF_INTEREST):
            return self._server.send(line)
        if (found := wire.read(line)) is None:
            return self._unreadable(line)
        if found.ambiguous:  # the server is to see what we saw
            line = wire.encode(found.value) + b"\n"
        batch = wire.items(found.value)
        messages = [wire.part(each) for each in batch or [found.value]]
        for message in messages:
            self._server.declines.notice(message)
        if any(message.get("method") == "tools/list" for message in messages):
            self._catalog.forget()  # the client may learn of a change
        if not any(map(self._needs_handling, messages)):
            return self._server.send(line)
        if not batch:
            return self._take(found.value, line, self._to_client)
        answers = _Batch(sum(map(_is_request, batch)), self._to_client)
        for message in batch:
            self._take(message, None, answers.add)

    def _unreadable(self, line: bytes) -> None:
        """Handle a line that we cannot parse.

        The server's parser may accept it, so it is refused if it looks like a tool call.
        """
        if _CALL.search(line):
            self._to_client(wire.error({}, wire.PARSE_ERROR, self._tool_guard.voice.dropped(None)))
        else:
            self._server.send(line)

    def _needs_handling(self, message: Json) -> bool:
        """Whether the proxy must act on the message, and cannot just pass it on."""
        own_task = self._tool_guard.tasks.has(message)
        return bool(own_task or self._tool_to_guard(message) or self._cancelled(message))

    def _tool_to_guard(self, message: Json) -> str | None:
        """The name of the tool that the message calls, if that call may have to be guarded."""
        name = wire.part(message, "params").get("name")
        if message.get("method") != "tools/call" or not isinstance(name, str):
            return None
        tool = self._catalog.known(name) or {"name": name}
        return name if self._tool_guard.policy.guards(tool) else None

    def _cancelled(self, message: Json) -> list[_Request]:
        if message.get("method") != "notifications/cancelled":
            return []
        meant = wire.encode(wire.part(message, "params").get("requestId"), canonical=True)
        with self._taking:
            return [request for request in self._taken if request.id == meant]

    def _take(
        self, value: object, line: bytes | None, send: Callable[[bytes | None], None]
    ) -> None:
        message = wire.part(value)
        if _is_request(message):
            request = _Request(message, line, send)
            with self._taking:
                self._taken.add(request)
                if self._stopping:
                    request.abandoned.set()
            try:
                pipes.in_thread(lambda: self._serve(request), "serve a call")
            except Refused as error:
                with self._taking:
                    self._taken.discard(request)
                request.answer(self._unsent(message, error))
        elif cancelled := self._cancelled(message):
            # The server is not told. It would drop the reply, and leave the call in doubt.
            for request in cancelled:
                request.abandoned.set()
                request.answer(None)
        elif name := self._tool_to_guard(message):  # with no id, its end could never be known
            self._tool_guard.voice.dropped(name)
        else:
            self._server.send(line or wire.encode(value) + b"\n")

    def _serve(self, request: _Request) -> None:
        message, tool_guard = request.message, self._tool_guard
        try:
            if tool_guard.tasks.has(message):
                return request.answer(tool_guard.tasks.answer(message))
            name = self._tool_to_guard(message)
            tool = self._catalog.find(name, wire.envelope(message)) if name else None
            if tool is None or not tool_guard.policy.guards(tool):
                return self._pass_on(request)
            tool_guard.serve(message, tool, self._server, request.abandoned, request.answer)
        except (Refused, Gone, Abandoned) as error:
            request.answer(self._unsent(message, error))
        except BaseException as error:  # whatever it is, the client is not left waiting
            request.answer(wire.error(message, wire.INTERNAL_ERROR, f"idemrun: {error!r}"))
            raise
        finally:
            with self._taking:
                self._taken.discard(request)

    def _pass_on(self, request: _Request) -> None:
        if request.abandoned.is_set():
            raise Abandoned
        if request.line:
            self._server.send(request.line)
        else:
            reply = self._server.request(request.message).result()
            request.answer(reply and reply.to(request.message))

    def _unsent(self, request: Json, error: BaseException) -> bytes:
        reply = error.reply if isinstance(error, Unlisted) else None
        if reply and wire.part(reply.message, "error").get("code") == wire.UNSUPPORTED_VERSION:
            return reply.to(request)  # which tells the client what versions the server has
        name = str(wire.part(request, "params").get("name", request["method"]))
        text = self._tool_guard.voice.unsent(name, error if isinstance(error, Refused) else None)
        if request["method"] != "tools/call":
            return wire.error(request, wire.INTERNAL_ERROR, text)
        return self._tool_guard.tasks.reply(request, results.error(text, request))


def _is_request(message: object) -> bool:
    return wire.part(message).keys() >= {"id", "method"}
