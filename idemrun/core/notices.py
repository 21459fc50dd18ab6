"""What a caller is told on the way to an outcome: above all, of a wait before it begins."""

from typing import NamedTuple

from idemrun.core.outcome import Outcome
from idemrun.core.record import Record


class WaitingForKey(NamedTuple):
    seconds: float


class Settling(NamedTuple):
    """The check said "absent", but a late effect may yet land."""

    seconds: float


class Watching(NamedTuple):
    """For a renewal of these attempts' leases."""

    records: tuple[Record, ...]


class Untracked(NamedTuple):
    """This host has nowhere to keep the files that show whether an attempt is alive."""


class Verifying(NamedTuple):
    """The check cannot see a success yet, and will be asked again."""

    seconds: float


class Retrying(NamedTuple):
    outcome: Outcome
    seconds: float
    left: int


Notice = WaitingForKey | Settling | Watching | Untracked | Verifying | Retrying
