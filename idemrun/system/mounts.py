"""Which file system a path is on, and whether a lock there is seen by everyone who can use it."""

import os
import sys
from contextlib import suppress

# The beginnings of their names. Each can be mounted twice, or on two hosts, and then a lock taken
# through one mount may be unknown to the other, or be dropped while its holder still works.
_NETWORKED_OR_FUSE = (
    *("fuse", "macfuse", "osxfuse", "virtiofs", "9p", "vboxsf"),
    *("nfs", "cifs", "smb", "afs", "afpfs", "webdav", "ceph", "lustre"),
)


def file_system(path: str) -> str:
    """The kind of file system, such as `ext4` or `fuse.rclone`. Empty if it cannot be told."""
    kinds: dict[str, str] = {}
    with suppress(OSError):  # there is no /proc
        kinds = _kinds_by_mount_point()
    path = os.path.realpath(path)
    while path not in kinds and path != "/":
        path = os.path.dirname(path)
    return kinds.get(path, "")


def _kinds_by_mount_point() -> dict[str, str]:
    if sys.platform != "linux":
        import psutil

        return {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
    # Importing psutil would add a fifth to the time of a plain run.
    with open("/proc/self/mounts", "rb") as file:
        rows = [line.split() for line in file]
    return {_unescaped(row[1]): row[2].decode() for row in rows}


def _unescaped(field: bytes) -> str:
    r"""The kernel writes a space in a mount point as \040."""
    first, *rest = field.split(b"\\")
    return os.fsdecode(first + b"".join(bytes([int(part[:3], 8)]) + part[3:] for part in rest))


def has_unsure_locks(kind: str) -> bool:
    return kind.startswith(_NETWORKED_OR_FUSE)


def mount_id(path: str) -> str:
    """A name for the mount that `path` is on, which no other mount has, on any host."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            boot = file.read().strip()
    except OSError:
        import psutil

        boot = f"{os.uname().nodename}@{psutil.boot_time():.0f}"
    return f"{boot}/{os.stat(path).st_dev}"
