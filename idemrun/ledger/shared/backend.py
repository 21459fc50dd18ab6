"""What a shared ledger needs from the place that keeps its bytes: compare-and-swap by name."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib.util import find_spec
from typing import NamedTuple, TypeVar

from idemrun.core.action import KEEP_OUTPUT
from idemrun.core.errors import Refused

T = TypeVar("T")

TIMEOUT = 20.0  # for a request about one record
MANY = 500  # names in one call


class Blob(NamedTuple):
    version: str | None = None  # None: the name is not in use
    data: bytes | None = None  # None: no record, although a tombstone has a version
    # The least time since it was written, if the store has a clock. As that can be stepped, the
    # writer's clock and ours must bear it out.
    age: float = 0


class Fault(Exception):
    """A request failed or went unanswered. The text says why, and holds no credential."""

    def __init__(self, reason: str, lasting: bool = False) -> None:
        super().__init__(reason)
        self.lasting = lasting  # the store gave a clear refusal, so asking again is no use


class Backend(ABC):
    """Every method that does I/O raises Fault, and may be called from any thread."""

    place: str
    keep_output = KEEP_OUTPUT
    many = MANY
    era = ""  # as of the last read; it changes when the server restarts, if that can be told

    @property
    def identity(self) -> str:
        """The same for every spelling of this ledger, and for no other ledger."""
        return self.place

    def pinned(self, given: str) -> str:
        """What was given, with its credentials, spelled to lead here from any descendant."""
        return given if "://" in given else self.place

    @abstractmethod
    def locate(self, name: str) -> str:
        """For people. No I/O."""

    @abstractmethod
    def get(self, names: Collection[str]) -> dict[str, Blob]:
        """A blob for each name, never older than the last write that was answered."""

    @abstractmethod
    def put(self, blobs: Mapping[str, Blob]) -> dict[str, Blob]:
        """Give each name its blob's data, if it still has that blob's version.

        Returns what the names hold now. After a Fault, any of the writes may have landed, or may
        yet: a lost race is a Fault too, since only reading back tells the two apart.
        """

    @abstractmethod
    def scan(self, suffix: str) -> Iterator[tuple[str, Blob]]:
        """Every name that ends so. Does its own retrying."""

    def names(self, start: str) -> Iterable[str]:
        """Those that begin so, if possible with no record fetched. Does its own retrying."""
        return (name for name, _ in self.scan("") if name.startswith(start))

    def tally(self, suffix: str) -> tuple[Counter[str], Iterable[tuple[str, Blob]]]:
        """As `scan`, but the sealed records that need not be fetched are counted, by state."""
        return Counter(), self.scan(suffix)

    def vet(self) -> None:  # noqa: B027
        """Make sure that conditions are honoured, where the protocol does not see to it."""

    def close(self) -> None:  # noqa: B027
        """Let go of connections. Never raises, and a later request opens new ones."""


def need_extra(extra: str, module: str) -> None:
    """For a backend's module to call before it imports a library that may not be installed."""
    if find_spec(module) is None:
        raise Refused(
            f"this kind of ledger needs {module}, which comes with the extra idemrun[{extra}]",
            f"In your clone of idemrun, install it again with the extra: pip install '.[{extra}]'",
        )


def tries(seconds: float, at_most: int | None = None) -> Iterator[None]:
    """One turn at once, and more after growing pauses until either limit is reached."""
    deadline, pause, turns = time.monotonic() + seconds, 0.1, 1
    yield
    while turns != at_most and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause, turns = min(pause * 3, 3), turns + 1
        yield


def patiently(read: Callable[[], T]) -> T:
    """Get past a blip, but report an outage promptly."""
    for _ in tries(5, at_most=3):
        try:
            return read()
        except Fault as fault:
            last = fault
            if fault.lasting:
                break
    raise last
