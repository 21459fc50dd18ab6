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
    """Move an open file to a high descriptor, which scripts will not reuse."""
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR)
    finally:
        os.close(descriptor)


def _lock(path: str, kind: int, mode: int = os.O_RDONLY) -> int | None:
    """Open and lock a file without waiting. Returns None if another holder's lock is in the way."""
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
    """Whether a process holds an exclusive lock on the file.

    The test takes a shared lock, so two processes that test at once do not see each other as
    holders.
    """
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
        self.inherited = False  # the file already existed, so its last holder may have crashed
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
        """Refuse a file that is not empty: it is no lock file of ours, and `release` would delete
        it.
        """
        with suppress(FileNotFoundError):
            if os.lstat(self.path).st_size:
                self._close()
                raise Obstructed(f"{self.path} is not a file of idemrun's; move it away")

    def seize(self, spare: str) -> None:
        """Take the lock from its holder, by renaming a new locked file, `spare`, over the old one.

        The path exists throughout, so a process that is trying to take the lock also sets
        `inherited`.
        """
        os.close(durable.create(spare))
        self._descriptor = _lock(spare, fcntl.LOCK_EX)
        os.rename(spare, self.path)
        self.inherited = True

    def is_ours(self) -> bool:
        """Whether we hold the lock. A lock on a file that was since removed or replaced does not
        count.
        """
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
