"""Running idemrun without paying for Python's start and the imports, which is most of a run.

A run is still a process with its own session, environment, directory and pipes, and it enters at
`main`. It is forked from fork_server.py instead of being started.
"""

import marshal
import os
import select
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from support.gate import PATIENCE

enabled = True  # cleared by --no-forks

LANG = "C.UTF-8"
_READ_AT_START = ("PYTHON", "LC_", "LD_", "DYLD_")
_PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
_idle = defaultdict(list)  # servers, by the kind of ledger whose library they have loaded
_servers = []


def suits(env, cwd, stdin, **others):
    """Whether a fork would behave as a program that was started with these options of Popen."""
    return (
        enabled
        and others == _PIPES
        and stdin in (subprocess.PIPE, subprocess.DEVNULL)
        and env.get("LANG") == LANG
        and not any(name.startswith(_READ_AT_START) for name in env)
    )


def _kind_of_ledger(env):
    """A wrong guess only costs time."""
    if "AWS_ENDPOINT_URL" in env:
        return "s3"
    return "postgres" if env.get("IDEMRUN_LEDGER", "").startswith("postgres") else "plain"


class _Server:
    def __init__(self, kind):
        self.link, theirs = socket.socketpair()
        script = Path(__file__).with_name("fork_server.py")
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, script, str(theirs.fileno()), kind],
                env={"LANG": LANG, "HOME": os.devnull, "AWS_EC2_METADATA_DISABLED": "true"},
                cwd="/",
                stdin=subprocess.PIPE,  # Python's streams remember what kind of file they were
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                **_PIPES,
            )
        _servers.append(self)

    def ask(self, streams, request):
        data = marshal.dumps(request)
        with suppress(ConnectionError):  # `answer` says why
            socket.send_fds(self.link, [len(data).to_bytes(8)], streams)
            self.link.sendall(data)
        return self.answer()

    def answer(self):
        assert select.select([self.link], [], [], PATIENCE)[0], "idemrun did not end"
        with suppress(ConnectionError):
            if number := self.link.recv(4, socket.MSG_WAITALL):
                return int.from_bytes(number, signed=True)
        raise AssertionError(f"the fork server ended: {self.process.communicate()[1].decode()}")


class Fork:
    """As much of Popen as it takes to run idemrun to its end."""

    def __init__(self, words, env, cwd, stdin, **_pipes):
        self._kind = _kind_of_ledger(env)
        try:
            self._server = _idle[self._kind].pop()
        except IndexError:
            self._server = _Server(self._kind)
        if stdin == subprocess.PIPE:
            source, writer = os.pipe()
            os.set_blocking(writer, False)
            self.stdin = os.fdopen(writer, "wb", 0)
        else:
            source, self.stdin = os.open(os.devnull, os.O_RDWR), None
        readers, writers = zip(os.pipe(), os.pipe(), strict=True)
        self.stdout, self.stderr = (os.fdopen(reader, "rb", 0) for reader in readers)
        environment = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        request = [os.fsencode(word) for word in words], environment, os.fsencode(cwd)
        self.returncode = None
        try:
            self.pid = self._server.ask([source, *writers], request)
        finally:
            for stream in (source, *writers):
                os.close(stream)

    def communicate(self, input, timeout):
        deadline, unsent = time.monotonic() + timeout, memoryview(input or b"")
        heard = {self.stdout: bytearray(), self.stderr: bytearray()}
        while True:
            if self.stdin and not unsent:
                self.stdin.close()
            readers = [pipe for pipe in heard if not pipe.closed]
            writers = [self.stdin] if unsent else []
            if not readers + writers:
                break
            left = max(0, deadline - time.monotonic())
            readable, writable, _ = select.select(readers, writers, [], left)
            assert left, f"idemrun did not end: {heard[self.stderr].decode(errors='replace')}"
            for pipe in readable:
                heard[pipe] += (chunk := pipe.read(65536))
                if not chunk:
                    pipe.close()
            for pipe in writable:
                try:
                    unsent = unsent[pipe.write(unsent) or 0 :]
                except BrokenPipeError:
                    unsent = b""
        self.wait()
        return bytes(heard[self.stdout]), bytes(heard[self.stderr])

    def wait(self):
        if self.returncode is None:
            self.returncode = self._server.answer()
            _idle[self._kind].append(self._server)
        return self.returncode


def close():
    for server in _servers:
        server.link.close()
        server.process.communicate()
