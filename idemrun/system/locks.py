"""Kernel locks, which die with their last holder and so never need cleaning up."""

import errno
import fcntl
import os
from contextlib import suppress

from idemrun.core.errors import Obstructed
from idemrun.system import durable

# Shell scripts reuse 3 to 9 and bash takes the ones after those, which would close ours.
HIGH_DESCRIPTOR = 41


def raised(descriptor: int) -> int:
    """The same open file, moved out of the way of scripts."""
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    finally:
        os.close(descriptor)


def _lock(path: str, kind: int, mode: int = os.O_RDONLY) -> int | None:
    # Read-only, so that a command cannot write through it and a remount is not held up.
    descriptor = os.open(path, mode | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if error.errno == errno.EBADF and mode == os.O_RDONLY:  # NFS wants a writable file
            return _lock(path, kind, os.O_RDWR)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return descriptor


def take_inheritable(path: str) -> int:
    """Lock a file that nobody else knows of yet, on a descriptor fit to hand to a command."""
    descriptor = _lock(path, fcntl.LOCK_EX)
    if descriptor is None:
        raise BlockingIOError(errno.EAGAIN, f"{path} is locked")
    return raised(descriptor)


def is_held(path: str) -> bool:
    """The probe is a shared lock, so two lookers never mistake each other for a holder."""
    try:
        descriptor = _lock(path, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None


class LockFile:
    """Mutual exclusion on a name. The file exists only while it is held, or after a crash."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.inherited = False  # we did not make it, so an earlier holder may not have finished
        self._descriptor: int | None = None
        self._pid = os.getpid()

    def take(self) -> bool:
        while not self.is_ours():
            self.release()
            try:
                os.close(durable.create(self.path))
            except FileExistsError:
                self.inherited = True
            try:
                self._descriptor = _lock(self.path, fcntl.LOCK_EX)
            except FileNotFoundError:
                if os.path.islink(self.path):
                    raise
                continue  # its holder has just removed it
            if self.inherited:
                self._refuse_if_foreign()
            if self._descriptor is None:
                return False
        return True

    def _refuse_if_foreign(self) -> None:
        """Ours are empty. Any other would be lost when we let go."""
        with suppress(FileNotFoundError):
            if os.lstat(self.path).st_size:
                self._close()
                raise Obstructed(f"{self.path} is not a file of idemrun's; move it away")

    def seize(self, spare: str) -> None:
        """Take it from its holder. The name is never free, so whoever is next inherits it too."""
        os.close(durable.create(spare))
        self._descriptor = _lock(spare, fcntl.LOCK_EX)
        os.rename(spare, self.path)
        self.inherited = True

    def is_ours(self) -> bool:
        """A lock on a file that has since lost the name keeps nobody out."""
        if self._descriptor is None:
            return False
        try:
            return os.path.samestat(os.fstat(self._descriptor), os.stat(self.path))
        except FileNotFoundError:
            return False

    def release(self) -> None:
        with suppress(OSError):
            if self.is_ours() and os.getpid() == self._pid:  # and not in a forked child
                os.unlink(self.path)
        self._close()

    def _close(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.close(self._descriptor)
            self._descriptor = None
