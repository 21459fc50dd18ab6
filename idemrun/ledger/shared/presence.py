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
from idemrun.core.record import Record
from idemrun.ledger.shared import lease_observations
from idemrun.system import durable, lineage, locks
from idemrun.system.home import Home

_OURS = re.compile(r"[0-9a-f]{16}\.(?:seen|lock|[0-9a-f]{32}\.live)")


def _live_name(identity: str, record: Record) -> str:
    return f"{lineage.key_mark(identity, record.slug)}.{record.attempt_id}.live"


def _is_held(path: str) -> bool:
    """What cannot be told counts as held."""
    with suppress(OSError):
        return locks.is_held(path)
    return os.path.exists(path)


def life(home: Home, identity: str, record: Record) -> Life | None:
    """Of the attempt's processes. None if it left no file here."""
    for directory in home.existing("live"):
        if os.path.exists(path := f"{directory}/{_live_name(identity, record)}"):
            return Life.ALIVE if _is_held(path) else Life.DEAD
    return None


def _is_idle(path: str) -> bool:
    """And ours by what it holds, as well as by its name."""
    with suppress(OSError):
        if stat.S_ISREG((found := os.lstat(path)).st_mode):
            return lease_observations.is_one(path) if found.st_size else not _is_held(path)
    return False


def sweep(home: Home, apply: bool) -> list[str]:
    """Files that nobody has locked, whichever ledger they were for."""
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
        self._key: locks.LockFile | None = None
        self._directory: str | None = None
        self._file: str | None = None
        self._life: int | None = None
        self._echo: int | None = None  # with no file, a pipe shows who outlives the command
        for directory in home.made("live"):
            with suppress(OSError):
                key = locks.LockFile(f"{directory}/{lineage.key_mark(identity, slug)}.lock")
                if not key.take() and not force:
                    raise Busy
                self._key, self._directory = key, directory
                break

    @property
    def tracks(self) -> bool:
        return self._directory is not None

    def begin(self, intent: Record) -> int | None:
        if self._directory:
            try:
                self._file = f"{self._directory}/{_live_name(self._identity, intent)}"
                os.close(durable.create(self._file))
                self._life = locks.take_inheritable(self._file)
            except OSError:
                self._directory = self._file = None
        if not self.tracks:
            with suppress(OSError):
                self._echo, writer = os.pipe()
                self._life = locks.raised(writer)
        if self._key:
            self._key.release()
        return self._life

    def has_leftovers(self) -> bool:
        """Whether anything but us still holds the attempt's descriptor, which we give up."""
        if self._life is not None:
            os.close(self._life)
            self._life = None
        if self._file:
            return _is_held(self._file)
        if self._echo is None:
            return True
        poller = select.poll()
        poller.register(self._echo, select.POLLIN)
        return not any(events & select.POLLHUP for _, events in poller.poll(0))

    def forget(self, record: Record | None) -> None:
        """That attempt is settled or replaced, so whatever is left of it holds nothing."""
        if record and record.attempt_id:
            lease_observations.LeaseObservations(self._home, self._identity).forget(record.slug)
            for directory in self._home.existing("live"):
                durable.remove(f"{directory}/{_live_name(self._identity, record)}")

    def release(self, keep_file: bool) -> None:
        if self._key:
            self._key.release()
        if not self.has_leftovers() and self._file and not keep_file:
            durable.remove(self._file)
        if self._echo is not None:
            os.close(self._echo)
