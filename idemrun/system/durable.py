"""Files that are whole or missing after any crash."""

import errno
import fcntl
import os
import stat
from collections.abc import Callable
from contextlib import suppress

from idemrun.system import host
from idemrun.system.stdio import write_all

_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)


def sync(descriptor: int) -> None:
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync stops at the drive's cache
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:  # SMB, for one, does not support it
                raise
    os.fsync(descriptor)


def sync_directory(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def sync_made(path: str) -> None:
    """Make what another program has made at `path` survive a power cut, along with its name."""
    real = os.path.realpath(path)
    if not os.path.isfile(real):
        return os.sync()  # a directory may hold any number of files
    names = {real}
    for name in (real, os.path.abspath(path)):  # the directories above it may be new as well
        while name != (name := os.path.dirname(name)):
            names.add(name)
    try:
        for name in sorted(names, reverse=True):
            _sync_if_possible(name)
    except PermissionError:  # only what can be opened can be synced by itself
        os.sync()


def _sync_if_possible(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in (*_UNSUPPORTED, errno.EROFS):
            raise
    finally:
        os.close(descriptor)


def make_directory(path: str) -> None:
    """Make `path` and its missing parents, private and durable."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(path)
    if not os.path.lexists(parent):
        make_directory(parent)
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        if not os.path.isdir(path):
            raise NotADirectoryError(f"{path} is not a directory") from None
    sync_directory(parent)


def create(path: str, data: bytes = b"") -> int:
    """Create a file that holds `data`, and return a descriptor that is open for writing.

    The file is private, unless the directory's group may write: then that group can use it too. A
    file that root creates goes to the directory's owner.
    """
    directory = os.stat(os.path.dirname(path))
    shared = bool(directory.st_mode & stat.S_IWGRP)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        root = os.geteuid() == 0
        if shared or (root and directory.st_uid):
            with suppress(PermissionError):  # the directory's owner need not be in its group
                os.fchown(descriptor, directory.st_uid if root else -1, directory.st_gid)
        if shared:
            os.fchmod(descriptor, 0o660)
        write_all(descriptor, data)
    except BaseException:
        os.close(descriptor)
        remove(path)
        raise
    return descriptor


def _sync_and_rename(
    descriptor: int, temporary: str, path: str, confirm: Callable[[], None]
) -> None:
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)
    confirm()
    os.rename(temporary, path)
    sync_directory(os.path.dirname(path))


def replace(path: str, data: bytes, confirm: Callable[[], None] = lambda: None) -> None:
    """Write `data` to `path` through a temporary file, so that a crash leaves the old or the new.

    `confirm` is called after the sync and just before the rename. It may raise to cancel the write.
    """
    directory, name = os.path.split(path)
    temporary = f"{directory}/.{name}.{host.token()}.tmp"
    try:
        _sync_and_rename(create(temporary, data), temporary, path, confirm)
    except BaseException:
        remove(temporary)
        raise


def replace_through(reserved: str, path: str, data: bytes) -> None:
    """Like `replace`, but with the existing file `reserved` as the temporary file.

    That file already owns its disk space, so the write can succeed on a disk that has since filled.
    """
    descriptor = os.open(reserved, os.O_WRONLY | os.O_NOFOLLOW)
    try:
        write_all(descriptor, data)
        os.ftruncate(descriptor, len(data))
    except BaseException:
        os.close(descriptor)
        raise
    _sync_and_rename(descriptor, reserved, path, lambda: None)


def remove(path: str) -> None:
    """Remove a file and ignore any error. Use this only where a leftover file is harmless."""
    with suppress(OSError):
        os.unlink(path)
