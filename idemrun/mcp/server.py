"""The server's process, and the requests that we make of it."""

import itertools
import os
import re
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from idemrun.command.job import KILL_AFTER
from idemrun.mcp import pipes, wire
from idemrun.mcp.declines import Declines
from idemrun.mcp.lock_passing import LockPassing
from idemrun.mcp.wire import Json
from idemrun.system import host, lineage


class NotStarted(Exception):
    def __init__(self, error: OSError) -> None:
        self.error = error


class Gone(Exception):
    """The server takes no more requests. Nothing was sent."""


class Response(NamedTuple):
    line: bytes
    message: Json
    late: bool  # it came after we hung up, so an error may only say that its work was cut short

    def to(self, request: Json) -> bytes:
        """The server's own bytes, under the id that the client chose."""
        ours = rb'"id"\s*:\s*' + wire.encode(self.message["id"])
        theirs = b'"id":' + wire.encode(request["id"])
        return re.sub(ours, lambda _: theirs, self.line.strip())


class Server:
    """A running MCP server. Each of its lines that answers no request of ours goes to `heard`.

    Our ids hold a random mark, so whatever ids a client uses, no reply is taken for another's.
    """

    def __init__(self, command: Sequence[str], heard: Callable[[bytes], None]) -> None:
        self._mark, self._numbers, self._heard = host.token(), itertools.count(1), heard
        self._awaited: dict[str, Future[Response | None]] = {}
        self._listening, self._awaiting = True, threading.Lock()
        self.lock_passing, self.ended = LockPassing(), threading.Event()
        self.declines = Declines()
        (stdin, writer), (reader, stdout) = os.pipe(), os.pipe()
        self.lock_passing.far.set_inheritable(True)
        try:
            self.process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=stdout,
                env=lineage.marking(host.environment(), self._mark),
                close_fds=False,
            )
        except OSError as error:
            raise NotStarted(error) from None
        finally:
            self.lock_passing.far.set_inheritable(False)
            os.close(stdin)
            os.close(stdout)
        self._outbox = pipes.Outbox(writer)
        self.send = self._outbox.put
        pipes.in_thread(lambda: self._listen(reader), "read from the server")

    def request(self, message: Json) -> Future[Response | None]:
        """Send a request under an id of our own. The future gives None if the server ends first."""
        own = f"idemrun-{self._mark}-{next(self._numbers)}"
        line = wire.encode({"jsonrpc": "2.0", **message, "id": own})
        with self._awaiting:
            if not self._listening:
                raise Gone
            reply = self._awaited[own] = Future()
        self.send(line + b"\n")
        return reply

    def ask(self, method: str, params: Json, patience: float | None = None) -> Response:
        """Send a request that has no effect, and await the reply. Raises Gone or TimeoutError."""
        if (reply := self.request({"method": method, "params": params}).result(patience)) is None:
            raise Gone
        return reply

    def hang_up(self) -> None:
        """Close its stdin, which is how a server is asked to end."""
        with self._awaiting:
            self._listening = False
        self._outbox.close()

    def end(self, grace: float) -> None:
        """Close the server's stdin, send TERM after `grace` seconds, and KILL if that is not
        enough.
        """
        self.hang_up()
        if not self._exits_within(grace):
            from idemrun.system.family import Family

            family = Family(self.process.pid, self._mark)
            family.terminate()
            if not self._exits_within(KILL_AFTER):
                family.kill()
        if not self.ended.wait(1):  # a process that it left behind still has its stdout open
            self._give_up()

    def _exits_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def _listen(self, reader: int) -> None:
        mark = self._mark.encode()
        try:
            for line in pipes.lines(reader):
                if mark not in line or not self._take_own_reply(line):
                    self._heard(line)
        finally:  # also after a failure of ours, or the calls in flight would wait for ever
            self.hang_up()
            self._exits_within(1)  # its stdout closes a moment before the socket with the locks
            self._give_up()

    def _give_up(self) -> None:
        self.lock_passing.let_go()
        with self._awaiting:
            unanswered, self._awaited = self._awaited, {}
        for reply in unanswered.values():
            reply.set_result(None)
        self.ended.set()

    def _take_own_reply(self, line: bytes) -> bool:
        """If the line answers a request of ours, deliver the reply and return True."""
        message = wire.part((found := wire.read(line)) and found.value)
        if "method" in message or not message.keys() & {"result", "error"}:
            return False
        with self._awaiting:
            reply = self._awaited.pop(own := str(message.get("id")), None)
        if reply:
            reply.set_result(Response(line, message, not self._listening))
        return self._mark in own
