"""A real `idemrun mcp` with the test at both ends. An effect is a call that reaches the server."""

import itertools
import json
import os
import select
import subprocess
from contextlib import suppress

import psutil

from idemrun.system import stdio

from support.gate import PATIENCE
from support.sandbox import IDEMRUN

POST = {
    "name": "post",
    "inputSchema": {"type": "object", "properties": {"channel": {"default": "general"}}},
}
READ = {"name": "peek", "inputSchema": {}, "annotations": {"readOnlyHint": True}}
MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
# The server lives until both its stdin and the test's end of the first pipe are closed.
_SERVER = 'cat <"$0" & cat 3>&1 >"$1"; wait'
_numbers = itertools.count()


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def texts(result):
    return [block["text"] for block in result["content"]]


class End:
    def __init__(self, reader, writer):
        self.reader, self.writer, self._unread = reader, writer, bytearray()

    def write(self, line):
        data = line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n"
        stdio.write_all(self.writer.fileno(), data)

    def line(self):
        """Empty at the end."""
        while (end := self._unread.find(b"\n") + 1) == 0:
            assert select.select([self.reader], [], [], PATIENCE)[0], "no line came"
            if not (chunk := os.read(self.reader.fileno(), 1 << 20)):
                return b""
            self._unread += chunk
        line, self._unread = bytes(self._unread[:end]), self._unread[end:]
        return line

    def read(self):
        return json.loads(self.line())


class Proxy:
    def __init__(self, box, *options, tools=(POST, READ), task="t", program=IDEMRUN):
        self.tools, self._box, self._ids = list(tools), box, itertools.count(1)
        pipes = [box.root / f"mcp{next(_numbers)}" for _ in range(2)]
        for pipe in pipes:
            os.mkfifo(pipe)
        self.process = box.spawn(
            *(program, "mcp", "--task", task, *(options or ("--tool", "p*"))),
            *("--", "sh", "-c", _SERVER, *pipes),
            stdin=subprocess.PIPE,
            may_fork=True,
        )
        self.client = End(self.process.stdout, self.process.stdin)
        reader = open(os.open(pipes[1], os.O_RDONLY | os.O_NONBLOCK), "rb", 0)  # noqa: SIM115
        self.server = End(reader, open(pipes[0], "wb"))  # noqa: SIM115
        (self.recorder,) = psutil.Process(self.process.pid).children()

    def server_process(self):
        """The recorder may have other children, such as the git that renews a lease."""
        for child in self.recorder.children():
            with suppress(psutil.NoSuchProcess):
                if child.cmdline()[:3] == ["sh", "-c", _SERVER]:
                    return child
        raise AssertionError("the server is not running")

    def call(self, arguments=None, name="post", id=None, **params):
        """Send a call, and return its id."""
        id = next(self._ids) if id is None else id
        params = {"name": name, "arguments": arguments or {"text": "hi"}, **params}
        self.client.write({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
        return id

    def arrival(self):
        """The next thing that the server gets, other than a request for its tools."""
        while (message := self.server.read()).get("method") == "tools/list":
            self.reply(message, {"tools": self.tools})
        return message

    def reply(self, request, result=None, **fields):
        fields = fields or {"result": result or text("posted-1")}
        self.server.write({"jsonrpc": "2.0", "id": request["id"], **fields})

    def made(self, arguments=None, result=None, **params):
        """A call that reaches the server. Returns the result that the client gets."""
        id = self.call(arguments, **params)
        self.reply(self.arrival(), result)
        answer = self.client.read()
        assert answer["id"] == id
        return answer["result"]

    def answer(self):
        """What the client gets next, while the server is asked for nothing but its tools."""
        ends = [self.client.reader, self.server.reader]
        while not self.client._unread:
            ready = select.select(ends, [], [], PATIENCE)[0]
            assert ready, "no answer came"
            if self.server.reader not in ready:
                break
            message = self.server.read()
            assert message["method"] == "tools/list", message
            self.reply(message, {"tools": self.tools})
        return self.client.read()

    def unmade(self, arguments=None, **params):
        """A call that does not reach the server. Returns the result that the client gets."""
        id = self.call(arguments, **params)
        answer = self.answer()
        assert answer["id"] == id
        self.sync()
        return answer["result"]

    def sync(self):
        """Show that nothing else is on its way in either direction."""
        note = {"jsonrpc": "2.0", "method": "notifications/sync"}
        self.client.write(note)
        assert self.arrival() == note
        self.server.write(note)
        assert self.client.read() == note

    def kill_server(self):
        shell = self.server_process()
        for process in (shell, *shell.children()):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def close(self):
        """The client leaves, and the server follows. Returns how the proxy ended."""
        self.process.stdin.close()
        assert self.server.line() == b""
        return self.end()

    def end(self):
        self.server.writer.close()
        self.server.reader.close()
        self.process.stdin.close()
        self.process.stdin = None
        return self.process.finish()
