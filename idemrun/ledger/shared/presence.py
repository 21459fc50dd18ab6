"""Kernel locks for what a lease cannot see: the other processes of this user on this host.

    KEY.lock            held from the first read to the intent, and so while a check runs
    KEY.ATTEMPT.live    inherited by the command, so that its orphans keep the key busy

A live file stays for as long as its attempt has leftovers, and after that shows that they are gone.
"""

import os
import re
import select
import stat
from contextlib import suppress

from idemrun.core.decision import Life
from idemrun.core.errors import Busy
from idemrun.core.record import ATTEMPTING, Record
from idemrun.ledger.shared import lease_observations
from idemrun.system import durable, lineage, locks, mounts
from idemrun.system.home import Home

_OURS = re.compile(r"[0-9a-f]{16}\.(?:seen|lock|[0-9a-f]{32}\.live)")
LIVE_FILE = "liveFile"  # a detail of an attempt: the identity of the file that it locked


def _live_name(identity: str, record: Record) -> str:
    return f"{lineage.key_mark(identity, record.slug)}.{record.attempt_id}.live"


def _is_held(path: str) -> bool:
    """Whether the file is locked. If that cannot be told, a file that exists counts as locked."""
    with suppress(OSError):
        return locks.is_held(path)
    return os.path.exists(path)


def _live_file(home: Home, identity: str, record: Record) -> str | None:
    paths = (f"{directory}/{_live_name(identity, record)}" for directory in home.existing("live"))
    return next(filter(os.path.exists, paths), None)


def _file_identity(path: str | None) -> str | None:
    """No copy of the file has the same, and nor has the file itself as another host sees it."""
    with suppress(OSError):
        if path and not mounts.has_unsure_locks(mounts.file_system(path)):
            return f"{mounts.mount_id(path)}/{os.stat(path).st_ino}"
    return None


def life(home: Home, identity: str, record: Record) -> Life | None:
    """Whether the attempt's processes are alive, or None if no live file on this host can tell.

    A state directory may have been copied while the attempt was at work, as into a CI cache. So an
    attempt with no result is dead only if the very file that it locked is free.
    """
    if (path := _live_file(home, identity, record)) is None:
        return None
    if _is_held(path):
        return Life.ALIVE
    if record.state != ATTEMPTING:
        return Life.DEAD
    locked = record.details.get(LIVE_FILE)
    return Life.DEAD if locked and locked == _file_identity(path) else None


def _is_idle(path: str) -> bool:
    """Whether the file is an observation, or is empty and unlocked, and so is safe to remove."""
    with suppress(OSError):
        if stat.S_ISREG((found := os.lstat(path)).st_mode):
            return lease_observations.is_observation(path) if found.st_size else not _is_held(path)
    return False


def sweep(home: Home, apply: bool) -> list[str]:
    """List, and with `apply` remove, the files that nobody has locked, of every shared ledger."""
    idle: list[str] = []
    for directory in home.existing("live"):
        with suppress(OSError):
            names = sorted(filter(_OURS.fullmatch, os.listdir(directory)))
            idle += (path for name in names if _is_idle(path := f"{directory}/{name}"))
    for path in idle if apply else ():
        durable.remove(path)
    return idle


class Presence:
    """The locks of one hold."""

    def __init__(self, home: Home, identity: str, slug: str, force: bool) -> None:
        self._home, self._identity = home, identity
        self._key_lock: locks.LockFile | None = None
        self._directory: str | None = None
        self._file: str | None = None
        self._live_descriptor: int | None = None
        # With no live file, the read end of a pipe shows if a process outlives the command.
        self._pipe_reader: int | None = None
        for directory in home.made("live"):
            with suppress(OSError):
                key = locks.LockFile(f"{directory}/{lineage.key_mark(identity, slug)}.lock")
                if not key.take() and not force:
                    raise Busy
                self._key_lock, self._directory = key, directory
                break

    @property
    def tracks(self) -> bool:
        return self._directory is not None

    def begin(self, intent: Record) -> int | None:
        if self._directory:
            try:
                self._file = f"{self._directory}/{_live_name(self._identity, intent)}"
                os.close(durable.create(self._file))
                self._live_descriptor = locks.take_inheritable(self._file)
            except OSError:
                self._directory = self._file = None
        if not self.tracks:
            with suppress(OSError):
                self._pipe_reader, writer = os.pipe()
                self._live_descriptor = locks.raised(writer)
        if self._key_lock:
            self._key_lock.release()
        return self._live_descriptor

    def details(self) -> dict[str, str]:
        """For the intent, once `begin` has been called."""
        found = _file_identity(self._file)
        return {LIVE_FILE: found} if found else {}

    def has_leftovers(self) -> bool:
        """Close our copy of the attempt's descriptor, and say whether a process still has one."""
        if self._live_descriptor is not None:
            os.close(self._live_descriptor)
            self._live_descriptor = None
        if self._file:
            return _is_held(self._file)
        if self._pipe_reader is None:
            return True
        poller = select.poll()
        poller.register(self._pipe_reader, select.POLLIN)
        return not any(events & select.POLLHUP for _, events in poller.poll(0))

    def forget(self, record: Record | None) -> None:
        """Remove the local files of an attempt that is settled or replaced.

        Any processes that remain of it then stop keeping the key busy.
        """
        if record and record.attempt_id:
            lease_observations.LeaseObservations(self._home, self._identity).forget(record.slug)
            for directory in self._home.existing("live"):
                durable.remove(f"{directory}/{_live_name(self._identity, record)}")

    def release(self, keep_file: bool) -> None:
        if self._key_lock:
            self._key_lock.release()
        if not self.has_leftovers() and self._file and not keep_file:
            durable.remove(self._file)
        if self._pipe_reader is not None:
            os.close(self._pipe_reader)
