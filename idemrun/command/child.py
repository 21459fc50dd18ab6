"""Starting the command and seeing it to its end."""

import _thread
import errno
import math
import os
import select
import signal
import stat
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from idemrun.command import signals, stderr
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.command.stdout import Stdout
from idemrun.core import errors
from idemrun.core.outcome import Ending
from idemrun.core.units import span
from idemrun.engine.evidence import Trail
from idemrun.system import signal_names

if TYPE_CHECKING:
    from idemrun.command.stderr_file import StderrFile
    from idemrun.http.one_request import CurlRequest
    from idemrun.http.watch import CurlWatch
    from idemrun.system.family import Family

# A command that prints and exits within this time is recorded before anything is passed on.
_PUMP_DELAY = 0.01
# One that exits within this time is spared the cost of preparing for our death.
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
    if error.errno == errno.ENOENT:
        return Ending(errors.NOT_FOUND, "was not found", started=False)
    how = f"could not be started ({errors.reason(error)})"
    return Ending(errors.CANNOT_EXECUTE, how, started=False)


class Child:
    """One run of a command. `mark` is in its environment, to find its orphans by."""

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
        if job.held and job.output.is_secret:
            job.held.keep_off_disk()
        self._job, self._environment, self._mark = job, environment, mark
        self._family: Family | None = None
        self._kill_at = math.inf
        self._stderr: stderr.Stderr | None = None
        self._keeper: stderr.Stderr | StderrFile | None = None  # of stderr's end, by a pipe or not
        try:
            self.tap = Stdout(keep, job.stream, job.held, job.tty)
        except OSError as error:
            kind = "terminal" if job.tty else "pipe"
            raise errors.Refused(f"cannot make a {kind}: {errors.reason(error)}") from None
        self.watch = self._watching(request) if request else None

    def _watching(self, request: "CurlRequest") -> "CurlWatch":
        from idemrun.http.watch import CurlWatch

        try:
            watch = CurlWatch(request)
        except errors.Refused:
            self.tap.discard()
            raise
        self.tap.sift = watch.sift
        os.set_inheritable(watch.writer, True)  # it is closed before anything else is started
        return watch

    def leave(self, trail: Trail) -> None:
        """Have the ends of its output kept there."""
        self.tap.tail = trail.stdout
        if not os.get_inheritable(2):  # the plug of a closed stderr
            return
        with suppress(OSError):
            if stat.S_ISREG((found := os.fstat(2)).st_mode):
                from idemrun.command.stderr_file import StderrFile

                self._keeper = StderrFile(trail.stderr)
            elif stderr.can_be_piped(found):
                self._keeper = self._stderr = stderr.Stderr(trail.stderr)
                self.tap.make_way = self._stderr.pass_on if self._stderr.joins_stdout else None

    def save_evidence(self) -> None:
        """What the pumps have not got to. This may wait for the reader of our stderr."""
        if self.tap.tail:
            self.tap.tail.save()
        if self._keeper:
            self._keeper.pass_on()

    def close(self, release: bool) -> tuple[str, ...]:
        """Pass on what is left of its output. Returns warnings."""
        if self._keeper:
            self._keeper.close()
        return (*(self.watch.close() if self.watch else ()), *self.tap.close(release))

    @property
    def timed_out(self) -> bool:
        return self._family is not None

    def run(self, lock: int | None) -> Ending:
        """Returns as soon as the command has ended. It inherits the descriptor `lock`."""
        try:
            if number := inbox.asked_to_stop():
                return signals.forestalled(number)
            pid = self._spawn(lock)
        except OSError as error:
            return _not_started(error)
        finally:
            os.close(self.tap.writer)
            if self._stderr:
                os.close(self._stderr.writer)
            if self.watch:
                os.close(self.watch.writer)
        if inbox.stop not in (0, signal.SIGKILL):  # came as it was starting, so it may have missed
            with suppress(PermissionError):
                os.kill(pid, inbox.stop)
        code = self._wait(pid)
        self.tap.freeze()
        if self._family:
            self._end_stragglers(self._family)
            return Ending(errors.TIMED_OUT, f"timed out after {span(self._job.timeout or 0)}")
        if code < 0:
            return Ending(128 - code, f"was killed by {signal_names.name(-code)}", -code)
        return Ending(code, f"exited {code}", exited=True)

    def _spawn(self, lock: int | None) -> int:
        job = self._job
        command = self.watch.command if self.watch else job.command
        moves = [(os.POSIX_SPAWN_DUP2, self.tap.writer, 1)]
        if self._stderr:
            moves.append((os.POSIX_SPAWN_DUP2, self._stderr.writer, 2))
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
                with suppress(OSError):  # from here, an error would pass for "not started"
                    os.set_inheritable(lock, False)

    def _wait(self, pid: int) -> int:
        poller = select.poll()
        poller.register(inbox.wakeup, select.POLLIN)
        pumps = {each.reader: each.start_pump for each in (self.tap, self._stderr) if each}
        for descriptor in pumps:
            poller.register(descriptor, select.POLLIN)
        if self.watch:
            poller.register(self.watch.reader, select.POLLIN)
        term_at = time.monotonic() + (self._job.timeout or math.inf)
        pump_at: dict[int, float] = {}
        brief_until = time.monotonic() + _BRIEF
        # The pid is reaped only here, so every kill below reaches the command and no stranger.
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            now = time.monotonic()
            for descriptor in [each for each, at in pump_at.items() if now >= at]:
                del pump_at[descriptor]
                pumps[descriptor]()
            if now >= brief_until:
                brief_until = math.inf
                if self._keeper:
                    with suppress(RuntimeError):  # no thread to be had
                        _thread.start_new_thread(self._keeper.outlast, ())
            if now >= term_at:
                from idemrun.system.family import Family

                term_at, self._kill_at = math.inf, now + self._job.kill_after
                self._family = Family(pid, self._mark)
                self._family.terminate()
            if self._family and now >= self._kill_at:
                self._kill_at = math.inf
                self._family.kill()
            timers = (*pump_at.values(), brief_until, term_at, self._kill_at)
            due = min(*timers, inbox.next_due(), now + 3600)
            for descriptor, events in poller.poll(max(due - time.monotonic(), 0) * 1000):
                if descriptor in pumps:
                    poller.unregister(descriptor)
                    if events & select.POLLIN:
                        pump_at[descriptor] = time.monotonic() + _PUMP_DELAY
                elif self.watch and descriptor == self.watch.reader:
                    self.watch.drain()
                    if self.watch.drained:
                        poller.unregister(descriptor)
            with suppress(PermissionError, ProcessLookupError):  # as under sudo
                for number in inbox.to_pass_on(pid):
                    os.kill(pid, number)
        return os.waitstatus_to_exitcode(ended[1])

    def _end_stragglers(self, family: "Family") -> None:
        """Descendants get the rest of --kill-after too, then KILL.

        This comes before the result, so that the key stays busy for every host meanwhile. After
        a time-out, the intent says all that the result will.
        """
        family.unseen = None
        if self._stderr:
            self._stderr.start_pump()
        self._outwait(family, self._kill_at if self._kill_at < math.inf else 0)
        family.kill()
        self._outwait(family, time.monotonic() + 1)

    def _outwait(self, family: "Family", deadline: float) -> None:
        while time.monotonic() < deadline and family.living():
            self.tap.collect_late()
            time.sleep(0.02)
