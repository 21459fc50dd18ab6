"""Removing the shims once nothing can call them.

guard becomes its program, so this takes a process of its own. It waits for every descendant too:
one that lost its shims would go on unguarded, and nobody would know.
"""

import fcntl
import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path

from idemrun.command import signals
from idemrun.core.errors import Refused, reason
from idemrun.system import locks


def hire(shims: Path) -> None:
    """Remove the parent of `shims` after this process, and all that it starts, have ended."""
    program = os.getpid()
    try:
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            _detach(reader, program, shims)
        os.waitpid(child, 0)
    except OSError as error:
        shutil.rmtree(shims.parent, ignore_errors=True)
        raise Refused(f"cannot start a process: {reason(error)}") from None
    os.close(reader)
    os.set_inheritable(locks.raised(writer), True)


def _detach(reader: int, program: int, shims: Path) -> None:
    """As a grandchild in another session: the program cannot wait for it, nor Ctrl-C end it."""
    try:
        for number in signals.relayed():
            signal.signal(number, signal.SIG_IGN)
        os.setsid()
        if os.fork() == 0:
            os.chdir("/")
            os.dup2(reader, 0)
            for descriptor in map(int, os.listdir("/dev/fd")):
                with suppress(OSError):
                    if descriptor:  # or whoever reads the program's output would wait for us
                        os.close(descriptor)
            _outlast(program, shims)
            shutil.rmtree(shims.parent)
    finally:
        os._exit(0)


def _outlast(program: int, shims: Path) -> None:
    import psutil

    def is_user(process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            if process.status() != psutil.STATUS_ZOMBIE:
                return process == first or str(shims) in process.environ().get("PATH", "")
        return False

    first = None
    with suppress(psutil.Error):
        first = psutil.Process(program)
    with suppress(OSError):  # systemd-tmpfiles spares a directory that is locked
        fcntl.flock(os.open(shims.parent, os.O_RDONLY), fcntl.LOCK_SH)
    os.read(0, 1)  # until the last holder of the pipe is gone
    # Descendants may have closed the pipe. One look can miss a process that is forking.
    empty_looks = 0
    while empty_looks < 3:
        user = next(filter(is_user, psutil.process_iter()), None)
        empty_looks = 0 if user else empty_looks + 1
        time.sleep(0.01)
        while user and is_user(user):
            time.sleep(0.25)
