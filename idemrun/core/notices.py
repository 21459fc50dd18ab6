"""What the engine tells its caller before there is an outcome, mostly that it is about to wait."""

from idemrun.core.light_typing import NamedTuple
from idemrun.core.outcome import Outcome
from idemrun.core.record import Record


class WaitingForKey(NamedTuple):
    """Another run holds the key, and this one will wait for it."""

    seconds: float


class Settling(NamedTuple):
    """The check said "absent", but a late effect may yet land."""

    seconds: float


class Watching(NamedTuple):
    """The engine waits to see whether these attempts renew their leases, and so are still alive."""

    records: tuple[Record, ...]


class Untracked(NamedTuple):
    """This host has nowhere to keep the files that show whether an attempt is alive."""


class UnsureLocks(NamedTuple):
    """The ledger is on a file system whose locks may not reach other hosts or mounts."""

    file_system: str


class FarWork(NamedTuple):
    """The check's "absent" is about to be believed, although the work may be going on elsewhere."""

    program: str


class Verifying(NamedTuple):
    """The check cannot see a success yet, and will be asked again."""

    seconds: float


class Retrying(NamedTuple):
    """A try has not succeeded, and the command will be tried again after a pause."""

    outcome: Outcome
    seconds: float
    left: int


Caution = Untracked | UnsureLocks | FarWork  # these are warnings, shown even under --quiet
Notice = WaitingForKey | Settling | Watching | Caution | Verifying | Retrying
