"""Running a line of shell text that the user gave, within a time limit."""

import os
import select
import subprocess
import time
from collections.abc import Iterator, Sequence
from functools import cache

from idemrun.system import host, lineage, locks

SIGPIPE = 141  # the status of a stage whose reader left early
_STDERR_KEPT = 4096
_TRAP = """trap '{{ echo "{name} ${{PIPESTATUS[*]}}" >&{report}; }} 2>/dev/null' {name}"""


class ShellRun:
    """Iterate over `output()` to its end; the attributes then say how the line ended."""

    def __init__(
        self, line: str, arguments: Sequence[str], environment: dict[str, str], timeout: float
    ) -> None:
        self._line, self._arguments, self._mark = line, arguments, host.token()
        self._environment = lineage.marking(environment, self._mark)
        self._deadline = time.monotonic() + timeout
        self.status: int | None = None  # negative for a signal; None after a time-out
        self.stderr = b""
        self.stages: list[int] = []  # of the last pipeline, where the shell can say
        self.failed: list[list[int]] = []  # the same for failed ones, also in subshells
        self._unread = b""

    @classmethod
    def of_program(
        cls, command: Sequence[str], environment: dict[str, str], timeout: float
    ) -> "ShellRun":
        """A program with its arguments, none of which the shell expands."""
        return cls('exec "$@"', command, environment, timeout)

    def _start(self, report: int) -> subprocess.Popen[bytes]:
        shell = [host.shell(), "-c", self._line]
        if shell[0].endswith("bash"):
            traps = (_TRAP.format(name=name, report=report) for name in ("EXIT", "ERR"))
            shell[1:] = ["--norc", "-E", "-c", "; ".join((*traps, self._line))]
        os.set_inheritable(report, True)
        return subprocess.Popen(
            [*shell, "check", *self._arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self._environment,
            close_fds=False,  # a check may read the caller's descriptors, as the command does
        )

    def output(self, to_the_end: bool = True) -> Iterator[bytes]:
        """Stdout. Without `to_the_end`, a descendant that keeps it open is not waited for."""
        stages, report = os.pipe()
        report = locks.raised(report)
        with open(stages, "rb"):
            try:
                process = self._start(report)
            finally:
                os.close(report)
            with process:
                try:
                    yield from self._follow(process, stages, to_the_end)
                finally:
                    if self.status is None:
                        from idemrun.system.family import Family

                        Family(process.pid if process.poll() is None else None, self._mark).kill()

    def _follow(
        self, process: subprocess.Popen[bytes], stages: int, to_the_end: bool
    ) -> Iterator[bytes]:
        assert process.stdout and process.stderr
        stdout, stderr = process.stdout.fileno(), process.stderr.fileno()
        poller, pipes = select.poll(), {stdout, stderr, stages}
        for pipe in pipes:
            poller.register(pipe, select.POLLIN)
        while time.monotonic() < self._deadline:
            over = process.poll() is not None and not (to_the_end and stdout in pipes)
            for pipe, _ in poller.poll(0 if over else 20 if pipes else 1):
                if not (chunk := os.read(pipe, 1 << 20)):
                    poller.unregister(pipe)
                    pipes.remove(pipe)
                elif pipe == stdout:
                    yield chunk
                elif pipe == stderr:
                    self.stderr = (self.stderr + chunk)[-_STDERR_KEPT:]
                else:
                    self._hear(chunk)
            if over:
                self.status = process.returncode
                return

    def _hear(self, chunk: bytes) -> None:
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            stages = [int(word) for word in line.split() if word.isdigit()]
            if line.startswith(b"EXIT"):
                self.stages = stages
            elif stages not in self.failed:
                self.failed.append(stages)

    def parses(self) -> bool:
        return syntax_error(self._line) is None


@cache
def syntax_error(line: str) -> str | None:
    """What the shell has against `line`, found without running it."""
    lenient = ["-O", "extglob"] if host.shell().endswith("bash") else []  # the line may turn it on
    parsed = subprocess.run(
        [host.shell(), *lenient, "-n"], input=os.fsencode(line), capture_output=True
    )
    complaint = parsed.stderr.decode(errors="replace").partition("\n")[0]
    return complaint.removeprefix(f"{host.shell()}: ") if parsed.returncode else None
