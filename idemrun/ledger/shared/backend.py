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
    # The least time since the blob was written, if the store has a clock. That clock can be reset,
    # so the writer's clock and ours must agree that this much time has passed.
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
    era = ""  # Changes when the server restarts, if the store can tell. Each read updates it.

    @property
    def identity(self) -> str:
        """The same for every spelling of this ledger, and for no other ledger."""
        return self.place

    def pinned(self, given: str) -> str:
        """The place as given, with its credentials, spelled so that a child process finds it."""
        return given if "://" in given else self.place

    @abstractmethod
    def locate(self, name: str) -> str:
        """Where the name is kept, for messages. No I/O."""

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
        """Every name that ends with `suffix`, and its blob. Retries failed requests itself."""

    def names(self, start: str) -> Iterable[str]:
        """The names that begin with `start`, if possible without fetching any record.

        Retries failed requests itself.
        """
        return (name for name, _ in self.scan("") if name.startswith(start))

    def tally(self, suffix: str) -> tuple[Counter[str], Iterable[tuple[str, Blob]]]:
        """As `scan`, but the sealed records that need not be fetched are counted, by state."""
        return Counter(), self.scan(suffix)

    def vet(self) -> None:  # noqa: B027
        """Test that the server honours conditional writes, if its protocol does not ensure that."""

    def close(self) -> None:  # noqa: B027
        """Let go of connections. Never raises, and a later request opens new ones."""


def need_extra(extra: str, module: str) -> None:
    """Refuse with advice if `module`, which the optional extra installs, is missing."""
    if find_spec(module) is None:
        raise Refused(
            f"this kind of ledger needs {module}, which comes with the extra idemrun[{extra}]",
            f"In your clone of idemrun, install it again with the extra: pip install '.[{extra}]'",
        )


def tries(seconds: float, at_most: int | None = None) -> Iterator[None]:
    """Yield immediately, then after growing pauses, until `seconds` or `at_most` is reached."""
    deadline, pause, turns = time.monotonic() + seconds, 0.1, 1
    yield
    while turns != at_most and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause, turns = min(pause * 3, 3), turns + 1
        yield


def with_retries(read: Callable[[], T]) -> T:
    """Call `read` up to three times in five seconds: enough for a blip, short for an outage."""
    for _ in tries(5, at_most=3):
        try:
            return read()
        except Fault as fault:
            last = fault
            if fault.lasting:
                break
    raise last
