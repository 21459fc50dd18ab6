"""The split into a front process and a recorder.

The pid that the caller started (the front) only reports signals, and ends as the recorder does.
The recorder does the work, so `kill -9` of the front cannot come between a command and its record.
"""

import os
import signal
from contextlib import suppress

from idemrun.command import signals
from idemrun.core.errors import Refused, reason
from idemrun.core.light_typing import NoReturn
from idemrun.system import signal_names, stdio

_pipe_to_front: int | None = None  # on it, the recorder names a signal for the front to die of


def is_active() -> bool:
    """Whether this process is the recorder."""
    return _pipe_to_front is not None


def take_over() -> None:
    """Fork, and return only in the child, which is the recorder. A second call does nothing."""
    global _pipe_to_front
    if is_active():
        return
    needed = {signal.SIGCHLD, signals.POKE}
    # Blocked across the fork, so that no signal finds either side without its handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*signals.relayed(), *needed})
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, wait would find nothing
    try:
        signal_reader, signal_writer = os.pipe()
        death_reader, death_writer = os.pipe()
        pid = os.fork()
    except OSError as error:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        raise Refused(f"cannot start a process: {reason(error)}") from None
    if pid:
        os.close(signal_reader)
        os.close(death_writer)
        _run_front(pid, signal_writer, death_reader, set(mask))
    os.close(signal_writer)
    os.close(death_reader)
    _pipe_to_front = death_writer
    # The recorder takes another name, so that `pkill idemrun` reaches only the front.
    with suppress(OSError), open("/proc/self/comm", "wb") as name:
        name.write(b"idem-recorder")
    signals.inbox.caller_mask = set(mask)
    signals.inbox.listen(signal_reader)
    signal.pthread_sigmask(signal.SIG_SETMASK, set(mask) - needed)


def _run_front(recorder: int, signal_writer: int, death_reader: int, mask: set[int]) -> NoReturn:
    """Report each signal to the recorder, wait for it to end, and then end in the same way."""

    def report(number: int, _frame: object) -> None:
        with suppress(OSError):
            os.write(signal_writer, bytes([number]))
            os.kill(recorder, signals.POKE)

    relayed = signals.relayed()
    for number in relayed:
        signal.signal(number, report)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    death = os.read(death_reader, 1)
    signal.pthread_sigmask(signal.SIG_BLOCK, relayed)  # never poke a pid that has been reaped
    status = os.waitstatus_to_exitcode(os.waitpid(recorder, 0)[1])
    if death and death[0]:
        _die_of(death[0])
    if status < 0:
        text = (
            f"idemrun: the recorder was killed by {signal_names.name(-status)}. The command may "
            "have run, or still be running: `idemrun status` shows whether its key is in doubt.\n"
        )
        stdio.try_write(2, text.encode())
        _die_of(-status)
    os._exit(status)


def die_of(number: int) -> NoReturn:
    """Show the caller a death by signal, so that a shell loop stops on Ctrl-C."""
    if _pipe_to_front is None:
        _die_of(number)
    stdio.try_write(_pipe_to_front, bytes([number]))
    os._exit(128 + number)


def _die_of(number: int) -> NoReturn:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would replace the command's
    with suppress(OSError, ValueError):  # SIGKILL takes no handler
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    os.kill(os.getpid(), number)
    os._exit(128 + number)  # pid 1 is immune to its own signals
