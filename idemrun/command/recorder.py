"""The split into a front process and a recorder.

The pid that the caller started (the front) only reports signals and mirrors the recorder's end.
The recorder does the work, so `kill -9` of the front cannot come between a command and its record.
"""

import os
import signal
from contextlib import suppress
from typing import NoReturn

from idemrun.command import signals
from idemrun.core.errors import Refused, reason
from idemrun.system import signal_names, stdio

_last_words: int | None = None  # the recorder's pipe to the front


def is_active() -> bool:
    return _last_words is not None


def take_over() -> None:
    """Go on as the recorder. The front never returns from this; a second call does nothing."""
    global _last_words
    if is_active():
        return
    needed = {signal.SIGCHLD, signals.POKE}
    # Blocked across the fork, so that no signal finds either side without its handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*signals.relayed(), *needed})
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, wait would find nothing
    try:
        news_reader, news_writer = os.pipe()
        words_reader, words_writer = os.pipe()
        pid = os.fork()
    except OSError as error:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        raise Refused(f"cannot start a process: {reason(error)}") from None
    if pid:
        os.close(news_reader)
        os.close(words_writer)
        _be_front(pid, news_writer, words_reader, set(mask))
    os.close(news_writer)
    os.close(words_reader)
    _last_words = words_writer
    # Under another name, `pkill idemrun` reaches the front alone and is passed on.
    with suppress(OSError), open("/proc/self/comm", "wb") as name:
        name.write(b"idem-recorder")
    signals.inbox.caller_mask = set(mask)
    signals.inbox.listen(news_reader)
    signal.pthread_sigmask(signal.SIG_SETMASK, set(mask) - needed)


def _be_front(recorder: int, news: int, last_words: int, mask: set[int]) -> NoReturn:
    def report(number: int, _frame: object) -> None:
        with suppress(OSError):
            os.write(news, bytes([number]))
            os.kill(recorder, signals.POKE)

    relayed = signals.relayed()
    for number in relayed:
        signal.signal(number, report)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    words = os.read(last_words, 1)
    signal.pthread_sigmask(signal.SIG_BLOCK, relayed)  # never poke a pid that has been reaped
    status = os.waitstatus_to_exitcode(os.waitpid(recorder, 0)[1])
    if words and words[0]:
        _die_of(words[0])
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
    if _last_words is None:
        _die_of(number)
    stdio.try_write(_last_words, bytes([number]))
    os._exit(128 + number)


def _die_of(number: int) -> NoReturn:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would replace the command's
    with suppress(OSError, ValueError):  # SIGKILL takes no handler
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    os.kill(os.getpid(), number)
    os._exit(128 + number)  # pid 1 is immune to its own signals
