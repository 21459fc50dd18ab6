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
            if error.errno not in _UNSUPPORTED:  # as it is on SMB
                raise
    os.fsync(descriptor)


def sync_directory(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        sync(descriptor)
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
    """A new file, open for writing, that whoever may use its directory can use too."""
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


def _publish(descriptor: int, temporary: str, path: str, confirm: Callable[[], None]) -> None:
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)
    confirm()
    os.rename(temporary, path)
    sync_directory(os.path.dirname(path))


def replace(path: str, data: bytes, confirm: Callable[[], None] = lambda: None) -> None:
    """`confirm` may call it off by raising, after the slow part and just before the rename."""
    directory, name = os.path.split(path)
    temporary = f"{directory}/.{name}.{host.token()}.tmp"
    try:
        _publish(create(temporary, data), temporary, path, confirm)
    except BaseException:
        remove(temporary)
        raise


def replace_through(reserved: str, path: str, data: bytes) -> None:
    """Like `replace`, in space that the file `reserved` already owns."""
    descriptor = os.open(reserved, os.O_WRONLY | os.O_NOFOLLOW)
    try:
        write_all(descriptor, data)
        os.ftruncate(descriptor, len(data))
    except BaseException:
        os.close(descriptor)
        raise
    _publish(descriptor, reserved, path, lambda: None)


def remove(path: str) -> None:
    """Remove a file whose staying would do no harm."""
    with suppress(OSError):
        os.unlink(path)
