"""Starting the command and seeing it to its end."""

import errno
import os
import select
import signal
import stat
import time
from collections.abc import Callable
from contextlib import suppress

from idemrun.command import signals, stderr
from idemrun.command.job import Job
from idemrun.command.side_thread import SideThread
from idemrun.command.signals import inbox
from idemrun.command.stdout import LATE_SECONDS, Stdout
from idemrun.command.time_limit import NEVER, TimeLimit
from idemrun.core import errors
from idemrun.core.light_typing import TYPE_CHECKING, NamedTuple
from idemrun.core.outcome import Ending
from idemrun.core.units import span
from idemrun.engine.evidence import Trail
from idemrun.engine.output import Output
from idemrun.engine.replies import Exchange, Reply
from idemrun.system import signal_names

if TYPE_CHECKING:
    from idemrun.command.stderr_file import StderrFile
    from idemrun.http.judge import Judgement
    from idemrun.http.one_request import CurlRequest
    from idemrun.http.watch import CurlWatch

# A command that prints and exits within this time is recorded before anything is passed on.
_PUMP_DELAY = 0.01
# For a command that exits within this time, we do not prepare its stderr for our own death.
_BRIEF = 0.03


def locate(job: Job) -> str | Ending:
    """The file that would be started, or why none can be."""
    import shutil

    name = job.executable or job.command[0]
    if found := shutil.which(name):
        return os.path.abspath(found)
    present = os.path.exists(name) if "/" in name else shutil.which(name, os.F_OK)
    code = errno.EACCES if present else errno.ENOENT
    return _not_started(OSError(code, os.strerror(code)))


def _not_started(error: OSError) -> Ending:
    """The ending of a command that could not be started, with the status that a shell gives."""
    if error.errno == errno.ENOENT:
        return Ending(errors.NOT_FOUND, "was not found", started=False)
    how = f"could not be started ({errors.reason(error)})"
    return Ending(errors.CANNOT_EXECUTE, how, started=False)


class FinishedTry(NamedTuple):
    """All that was seen of one run of a command. `judging.judge` says what it means."""

    ending: Ending
    stdout: Output  # it grows if `Child.collect_late_output` finds more
    timed_out: bool = False
    http_reply: "Judgement | None" = None  # under --http, if curl exited by itself
    # Gives all that came back so far, stderr included. None unless the command ended by itself.
    reply: Callable[[], Reply] | None = None


class Child:
    """One run of a command: call `run`, record what it returns, and then call `close`.

    `mark` is in the command's environment, to find its orphans by. `keep` is how many bytes of
    stdout the record may keep. `request` is given under --http.
    """

    def __init__(
        self,
        job: Job,
        environment: dict[str, str],
        mark: str,
        keep: int,
        request: "CurlRequest | None",
    ) -> None:
        if job.tty:
            from idemrun.command.tty import without_pagers

            environment = without_pagers(environment)
        if job.stdout_buffer and job.output.is_secret:
            job.stdout_buffer.keep_off_disk()
        self._job, self._environment, self._mark = job, environment, mark
        self._stderr: stderr.StderrPipe | StderrFile | None = None
        try:
            self._stdout = Stdout(keep, job.stream, job.stdout_buffer, job.tty)
        except OSError as error:
            kind = "terminal" if job.tty else "pipe"
            raise errors.Refused(f"cannot make a {kind}: {errors.reason(error)}") from None
        try:
            if job.output.has_patterns:
                self._pipe_stderr(is_searched=True)
            self._curl = self._watch_curl(request) if request else None
        except (errors.Refused, OSError) as error:
            for pipe in (self._stdout, self._stderr_pipe):
                if pipe:
                    pipe.discard()
            if isinstance(error, OSError):
                raise errors.Refused(f"cannot make a pipe: {errors.reason(error)}") from None
            raise

    def _pipe_stderr(self, is_searched: bool) -> stderr.StderrPipe:
        pipe = self._stderr = stderr.StderrPipe(is_searched)
        if os.path.sameopenfile(1, 2):  # keep the two in the order they were printed in
            self._stdout.before_each_write(pipe.catch_up)
        return pipe

    def _watch_curl(self, request: "CurlRequest") -> "CurlWatch":
        from idemrun.http.watch import CurlWatch

        curl = CurlWatch(request)
        self._stdout.filter_through(curl.sift)
        os.set_inheritable(curl.writer, True)  # it is closed before anything else is started
        return curl

    @property
    def _stderr_pipe(self) -> stderr.StderrPipe | None:
        return self._stderr if isinstance(self._stderr, stderr.StderrPipe) else None

    def keep_evidence_in(self, trail: Trail) -> None:
        """Have the ends of stdout and stderr copied to `trail`. Call this before `run`."""
        self._stdout.keep_evidence_in(trail.stdout)
        if self._stderr_pipe:
            self._stderr_pipe.keep_evidence_in(trail.stderr)
            return
        if not os.get_inheritable(2):  # our stderr is closed: see `stdio.plug_closed`
            return
        with suppress(OSError):
            if stat.S_ISREG((found := os.fstat(2)).st_mode):
                from idemrun.command.stderr_file import StderrFile

                self._stderr = StderrFile(trail.stderr)
            elif stderr.can_be_piped(found):
                self._pipe_stderr(is_searched=False).keep_evidence_in(trail.stderr)

    def run(self, lock: int | None) -> FinishedTry:
        """Return as soon as the command has ended. The command inherits the descriptor `lock`."""
        job, curl = self._job, self._curl
        stdout = curl.output(self._stdout.captured()) if curl else self._stdout.captured()
        try:
            if number := inbox.asked_to_stop():
                return FinishedTry(signals.forestalled(number), stdout)
            pid = self._spawn(lock)
        except OSError as error:
            return FinishedTry(_not_started(error), stdout)
        finally:
            for pipe in (self._stdout, self._stderr_pipe, curl):
                if pipe:
                    os.close(pipe.writer)
        # A signal that came while the command was being started may not have reached it.
        if inbox.stop not in (0, signal.SIGKILL):
            with suppress(PermissionError):
                os.kill(pid, inbox.stop)
        time_limit = TimeLimit(pid, self._mark, job.timeout, job.kill_after)
        code = self._wait(pid, time_limit)
        self._stdout.stop_pump()
        if time_limit.expired:
            # This comes before the record, so that the key stays busy for every host meanwhile.
            # After a time-out, the intent already says all that the record will.
            if self._stderr_pipe:
                self._stderr_pipe.pump.start()
            time_limit.end_descendants(self.collect_late_output)
            ending = Ending(errors.TIMED_OUT, f"timed out after {span(job.timeout or 0)}")
            return FinishedTry(ending, stdout, timed_out=True)
        if code < 0:
            ending = Ending(128 - code, f"was killed by {signal_names.name(-code)}", -code)
            return FinishedTry(ending, stdout)
        ending = Ending(code, f"exited {code}", exited=True)
        judgement = curl.judge(code) if curl else None
        if job.output.has_patterns:
            # What a descendant such as `tee` is still passing on may change the reply's meaning.
            self._collect_both_streams()
        return FinishedTry(
            ending, stdout, http_reply=judgement, reply=lambda: self._reply(judgement)
        )

    def _collect_both_streams(self) -> None:
        assert self._stderr_pipe
        deadline = time.monotonic() + LATE_SECONDS
        self._stderr_pipe.collect(deadline)
        self._stdout.collect_late(deadline)

    def _reply(self, judgement: "Judgement | None") -> Reply:
        stdout, exchange = self._stdout.captured(), self._job.exchange
        if self._curl and judgement:
            reply = self._curl.reply(judgement, stdout)
        else:
            reply = Reply(stdout, (), exchange(stdout) if exchange else Exchange(None))
        searched = self._stderr_pipe.captured if self._stderr_pipe else None
        return reply._replace(more=(*reply.more, searched)) if searched else reply

    def collect_late_output(self) -> bool:
        """Give descendants a moment to finish stdout. Returns whether they added to it."""
        return self._stdout.collect_late(time.monotonic() + LATE_SECONDS)

    def save_evidence(self) -> None:
        """Bring the evidence up to date. This may wait for the reader of our stderr."""
        self._stdout.save_evidence()
        if self._stderr:
            self._stderr.catch_up()

    def close(self, print_buffered: bool) -> tuple[str, ...]:
        """Pass on the rest of the output, and return warnings. See `Stdout.close`."""
        if self._stderr:
            self._stderr.close()
        return (*(self._curl.close() if self._curl else ()), *self._stdout.close(print_buffered))

    def _spawn(self, lock: int | None) -> int:
        job = self._job
        command = self._curl.command if self._curl else job.command
        moves = [(os.POSIX_SPAWN_DUP2, self._stdout.writer, 1)]
        if self._stderr_pipe:
            moves.append((os.POSIX_SPAWN_DUP2, self._stderr_pipe.writer, 2))
        if job.stdin is not None:
            moves.append((os.POSIX_SPAWN_DUP2, job.stdin, 0))

        def spawn(program: str, *arguments: str) -> int:
            return os.posix_spawnp(
                program,
                arguments,
                self._environment,
                file_actions=moves,
                setsigmask=inbox.caller_mask,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores them for itself
            )

        if lock is not None:
            os.set_inheritable(lock, True)
        try:
            return spawn(job.executable or command[0], *command)
        except OSError as error:
            # As execvp does, take a text file with no #! line for a shell script.
            if error.errno != errno.ENOEXEC or not isinstance(path := locate(job), str):
                raise
            with open(path, "rb") as file:
                if b"\0" in file.readline(256):
                    raise
            return spawn("/bin/sh", "sh", path, *command[1:])
        finally:
            if lock is not None:
                with suppress(OSError):  # an error here would be taken for "not started"
                    os.set_inheritable(lock, False)

    def _wait(self, pid: int, time_limit: TimeLimit) -> int:
        """Serve the pipes, the time limit and signals until the command ends. Returns its code."""
        poller, curl = select.poll(), self._curl
        pipes = {pipe.reader: pipe for pipe in (self._stdout, self._stderr_pipe) if pipe}
        for descriptor in (inbox.wakeup, *pipes, *([curl.reader] if curl else [])):
            poller.register(descriptor, select.POLLIN)
        pump_at: dict[int, float] = {}
        brief_until = time.monotonic() + _BRIEF
        # The pid is reaped only here, so every kill below reaches the command and no stranger.
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            now = time.monotonic()
            for descriptor in [each for each, at in pump_at.items() if now >= at]:
                del pump_at[descriptor]
                pipes[descriptor].pump.start()
            for descriptor, pipe in pipes.items():
                if pipe.pump.failed and not pipe.ended:  # so this thread must serve the pipe
                    poller.register(descriptor, select.POLLIN)
            if now >= brief_until:
                brief_until = NEVER
                if self._stderr:
                    SideThread(self._stderr.prepare_for_our_death).start()
            time_limit.enforce(now)
            timers = (*pump_at.values(), brief_until, time_limit.next_due(), inbox.next_due())
            due = min(*timers, now + 3600)
            for descriptor, events in poller.poll(max(due - time.monotonic(), 0) * 1000):
                if descriptor in pipes:
                    poller.unregister(descriptor)
                    if pipes[descriptor].pump.failed:
                        pipes[descriptor].catch_up()
                    elif events & select.POLLIN:
                        pump_at[descriptor] = time.monotonic() + _PUMP_DELAY
                elif curl and descriptor == curl.reader:
                    curl.drain()
                    if curl.drained:
                        poller.unregister(descriptor)
            with suppress(PermissionError, ProcessLookupError):  # as under sudo
                for number in inbox.to_pass_on(pid):
                    os.kill(pid, number)
        return os.waitstatus_to_exitcode(ended[1])
