"""A home, a ledger and a target of one test's own, and the real idemrun to use on them."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from ruamel.yaml import YAML

from support import forks
from support.gate import PATIENCE, Gate

BIN = Path(sys.executable).parent
IDEMRUN = str(BIN / "idemrun")
FUNCTION_CALLER = [sys.executable, str(Path(__file__).parent / "front_ends/function_caller.py")]


def until(condition):
    """Poll for something that sends no word, such as the end of a process that is not ours."""
    deadline = time.monotonic() + PATIENCE
    while True:
        began = time.monotonic()
        if result := condition():
            return result
        assert began < deadline, "the condition never came true"
        time.sleep(min(0.005 + 4 * (time.monotonic() - began), 0.1))  # ask a costly one seldom


def is_gone(pid):
    """A process looks like a zombie while its other threads still hold its files and locks."""
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


class Result(NamedTuple):
    status: int  # negative for a signal
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode()

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def pastes(self):
        """The lines that the messages offer for pasting."""
        lines = (self.stderr + self.raw.decode(errors="replace")).split("\n")
        return [line[2:] for line in lines if line.startswith(("  idemrun ", "  (umask "))]

    def expect(self, status):
        assert self.status == status, f"exit {self.status}, not {status}:\n{self.stderr}"
        assert "Traceback" not in self.stderr, self.stderr
        return self


class Leader:
    """The leader of its own session, so that all of it can be killed."""

    def finish(self, input=None):
        stdout, stderr = self.communicate(input, timeout=PATIENCE)
        return Result(self.returncode, stdout or b"", (stderr or b"").decode(errors="replace"))

    def members(self):
        found = []
        for pid in psutil.pids():
            with suppress(OSError):
                if os.getsid(pid) == self.pid and not is_gone(pid):
                    found.append(pid)
        return found

    def crash(self):
        """As a power cut would: every process at once, with no time to write."""
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        while members := self.members():
            for pid in members:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        self.wait()


class Fork(Leader, forks.Fork):
    pass


class Process(Leader, subprocess.Popen):
    def hear(self, text):
        """Read stderr up to the line that holds `text`."""
        heard = b""
        while text.encode() not in heard or not heard.endswith(b"\n"):
            byte = os.read(self.stderr.fileno(), 1)
            assert byte, f"stderr ended without {text!r}: {heard!r}"
            heard += byte
        return heard.decode()


class Sandbox:
    def __init__(self, root, target=None):
        self.root, self.home, self.tmp = root, root / "home", root / "tmp"
        self.work = root / "work"
        for directory in (self.home, self.tmp, self.work):
            directory.mkdir(parents=True)
        self.ledger = root / "ledger"
        self.target = target or root / "target"
        self.target.touch()
        self.env = {
            "PATH": f"{BIN}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "LANG": forks.LANG,
            "IDEMRUN_LEDGER": str(self.ledger),
            "TARGET": str(self.target),
            "AWS_EC2_METADATA_DISABLED": "true",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
        self._processes, self._gates, self._hosts = [], [], []

    # The usual effect adds a line to the target and prints its number as the id.
    EFFECT = 'echo effect >> "$TARGET"; echo "id-$(grep -c . "$TARGET")"'
    CHECK = ("--check", 'grep -q effect "$TARGET"')

    def effect(self, then=":", first=":"):
        """`--` and a command that has the effect between two pieces of shell."""
        return ("--", "sh", "-c", f"{first}; {self.EFFECT}; {then}")

    def effects(self):
        return len(self.lines())

    def lines(self):
        return self.target.read_text().splitlines()

    def gate(self):
        self._gates.append(Gate(self.root / f"gate{len(self._gates)}"))
        return self._gates[-1]

    def host(self, name):
        """Another machine: its own home and temporary files, with the same ledger and target."""
        other = Sandbox(self.root / name, self.target)
        own = {variable: other.env[variable] for variable in ("HOME", "TMPDIR")}
        other.ledger, other.env = self.ledger, {**self.env, **own}
        self._hosts.append(other)
        return other

    def spawn(self, *command, env=None, may_fork=False, **options):
        """Start any program. A value of None in `env` removes that variable."""
        merged = {**self.env, **(env or {})}
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.work,
            "env": {name: str(value) for name, value in merged.items() if value is not None},
            **options,
        }
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        if may_fork and words[0] == IDEMRUN and forks.suits(**options):
            process = Fork(words, **options)
        elif may_fork and words[:2] == FUNCTION_CALLER and forks.suits(**options):
            process = Fork(words[1:], **options)
        else:
            process = Process(words, start_new_session=True, **options)
        self._processes.append(process)
        return process

    def call(self, *command, input=None, **options):
        """Run any program to its end."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        data = input.encode() if isinstance(input, str) else input
        return self.spawn(*command, may_fork=True, **options).finish(data)

    def start(self, *arguments, **options):
        """The installed program, started afresh, for a test that signals it or races it."""
        return self.spawn(IDEMRUN, *arguments, **options)

    def run(self, *arguments, **options):
        """idemrun to its end: a fork that is several times cheaper, where that is the same."""
        return self.call(IDEMRUN, *arguments, **options)

    def sh(self, line, shell="sh", **options):
        return self.call(shell, "-c", line, **options)

    def script(self, name, text):
        """An executable shell script, put first on PATH."""
        path = self.root / "bin" / name
        if not path.parent.exists():
            path.parent.mkdir()
            self.env["PATH"] = f"{path.parent}:{self.env['PATH']}"
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def crash(self, *arguments, after_effect=True):
        """Leave an attempt in doubt: kill everything just after the effect, or just before."""
        gate = self.gate()
        command = self.effect(gate.shell) if after_effect else self.effect(first=gate.shell)
        process = self.start(*arguments, *command)
        gate.wait()
        process.crash()

    def path(self, slug):
        return self.ledger / f"{slug}.ledger.yaml"

    def record(self, slug):
        """A local record, as a YAML library that knows nothing of idemrun reads it."""
        return YAML(typ="safe", pure=True).load(self.path(slug))

    def close(self):
        for other in self._hosts:
            other.close()
        for process in self._processes:
            # A session's id is not reused while it has members, so these are ours.
            if process.returncode is None or _has_members(process):
                process.crash()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                with suppress(OSError):
                    pipe.close()
        for gate in self._gates:
            gate.close()


def _has_members(process):
    if psutil.pid_exists(process.pid):  # the leader was reaped, so this is a stranger
        return False
    try:
        os.killpg(process.pid, 0)
    except OSError:
        return False
    return True


def quote(value):
    return shlex.quote(str(value))
