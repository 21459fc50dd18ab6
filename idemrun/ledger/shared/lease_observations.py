"""Notes of when this host first saw each version of a record, so that it watches no lease twice.

An observation only saves waiting. If it cannot be written, read or trusted, it is ignored.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from idemrun.core import keys
from idemrun.system import durable, host, lineage
from idemrun.system.home import Home

_TEXT = re.compile(rb"idemrun saw ([0-9a-f]{16}) at (\d+\.\d+) (\d+\.\d+)\n")
_TICK = 0.02  # twice the step of the uptime, and of our own rounding


class Moment(NamedTuple):
    uptime: float
    wall: float

    @classmethod
    def now(cls) -> "Moment":
        return cls(host.uptime(), time.time())


def is_observation(path: str) -> bool:
    return _read(path) is not None


def _read(path: str) -> re.Match[bytes] | None:
    with suppress(OSError), open(path, "rb") as file:
        return _TEXT.fullmatch(file.read(100))
    return None


class LeaseObservations:
    def __init__(self, home: Home, identity: str) -> None:
        self._home, self._identity = home, identity

    def _name(self, slug: str) -> str:
        return f"{lineage.key_mark(self._identity, slug)}.seen"

    def age(self, slug: str, version: str, asked: Moment) -> float:
        """How long this host had known `version` at the moment `asked`. A new version is noted as
        0.

        The smaller of two clocks counts, because the wall clock can be reset and an uptime can be
        that of another boot or another container.
        """
        mark = keys.digest(os.fsencode(f"{host.stamp().host} {version}"))[:16]
        for directory in self._home.existing("live"):
            if (found := _read(f"{directory}/{self._name(slug)}")) and found[1] == mark.encode():
                passed = min(asked.uptime - float(found[2]), asked.wall - float(found[3]))
                if passed > -1:  # else start again, on the clocks as they are now
                    return max(passed - _TICK, 0)
        now = Moment.now()
        text = f"idemrun saw {mark} at {now.uptime:.2f} {now.wall:.2f}\n"
        for directory in self._home.made("live"):
            with suppress(OSError):
                Path(directory, self._name(slug)).write_text(text)
                break
        return 0

    def forget(self, slug: str) -> None:
        for directory in self._home.existing("live"):
            durable.remove(f"{directory}/{self._name(slug)}")
