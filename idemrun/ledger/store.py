"""What every ledger offers. The comments here are the contract that stores are tested against.

Any method raises Refused when the store cannot be reached or used. None ever turns such a
failure into "no record".
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress

from idemrun.core.action import KEEP_OUTPUT
from idemrun.core.decision import Life
from idemrun.core.errors import Busy, Conflict, Obstructed, Refused, Unreadable
from idemrun.core.light_typing import NamedTuple, Protocol
from idemrun.core.record import CLEARED, DONE, Record
from idemrun.ledger import codec
from idemrun.system.caller import Caller


class Entry(NamedTuple):
    """One record in a listing. With neither `record` nor `problem`, it was only counted."""

    slug: str
    state: str | None = None
    record: Record | None = None
    problem: Refused | None = None


def entry(data: bytes, slug: str, location: str, parse_settled: bool) -> Entry:
    if not parse_settled and (state := codec.sealed_state(data)):
        return Entry(slug, state)
    try:
        record = codec.decode(data, slug, location)
    except Unreadable as error:
        return Entry(slug, problem=error)
    return Entry(slug, record.state, record)


class Selection(Protocol):
    """Which records a listing is about. `selection.KeySelection` implements this."""

    def admits(self, slug: str, key: str | None = None) -> bool: ...

    def entry(self, data: bytes, slug: str, location: str) -> Entry | None: ...


class Change(NamedTuple):
    """One write of a bulk operation, such as pruning or copying, that no command waits for."""

    slug: str
    record: Record | None  # None removes it
    # Is given the record that would be replaced, and says whether to go on.
    applies: Callable[[Record | None], bool]


class Hold(ABC):
    """The right to change one record, starting with `read`.

    Of two holders that read the same version, at most one changes it. A store may keep the
    second out (Busy from `Store.hold`) or let it find out when it writes (Conflict).
    A change is durable when its method returns; WriteFailed means that it may not be.
    """

    tracks = True  # whether this host will know if an attempt's processes are alive

    @abstractmethod
    def read(self) -> Record | None:
        """The record now. After Unreadable, the damaged record can still be replaced."""

    @abstractmethod
    def write(self, record: Record) -> None:
        """Replace what was last read or written here. Any attempt in it stops counting as alive."""

    @abstractmethod
    def begin(self, intent: Record, lease: float) -> int | None:
        """Write `intent`, and keep its attempt alive. Returns a descriptor for the command.

        When this returns, the attempt still owns the key, however long the write took.
        """

    @abstractmethod
    def finish(self, result: Record) -> Record:
        """Write the result of the attempt that `begin` started, and return what was written.

        Nothing is imported or printed first, so that the result follows the effect at once. The
        output is left out if there is no room for it. If the record has changed since `begin`,
        `core.record.completed` merges the two; if they cannot be merged, this raises Taken, never
        Conflict.
        """

    @abstractmethod
    def set_aside(self) -> str:
        """Copy the bytes of a damaged record to a name that is not a record's, and return where."""

    @abstractmethod
    def remove(self) -> None:
        """Make the key have no record."""


class Store(ABC):
    place: str  # as it can be given to --ledger anywhere; never with credentials
    shared = False  # between hosts, whose clocks cannot be compared
    keep_output = KEEP_OUTPUT  # unless the action says otherwise

    @property
    def names(self) -> tuple[str, ...]:
        """Every spelling of `place` that we know, the canonical one first."""
        return (self.place,)

    @property
    def address(self) -> str:
        """The ledger's name for a command that a person will paste, and perhaps run much later."""
        return self.place

    @property
    def unsure_file_system(self) -> str | None:
        """The kind of file system that it is on, if locks there may not reach other hosts."""
        return None

    @abstractmethod
    def locate(self, slug: str) -> str:
        """Where the record is or would be, for people. No I/O."""

    @abstractmethod
    def read(self, slug: str) -> Record | None:
        """One read and no write. None only when the store says that there is no record."""

    def read_ahead(self, slugs: Iterable[str]) -> None:  # noqa: B027
        """Announce the slugs that `read_cached` will be asked for, in order, so that a store can
        fetch many at once.

        What was read ahead before this call is read again.
        """

    def read_cached(self, slug: str) -> Record | None:
        """As `read`, but a `done` record may be one that was read ahead."""
        return self.read(slug)

    def peek(self, slug: str) -> bytes | None:
        """The record's bytes, from a store that has them at hand. None says nothing about it."""
        return None

    @abstractmethod
    def hold(self, slug: str, force: bool = False) -> AbstractContextManager[Hold]:
        """Take the key, making the ledger on first use. `force` takes it from a holder."""

    @abstractmethod
    def lives(self, records: Sequence[Record], caller: Caller | None) -> list[Life]:
        """Whether each unsettled record's attempt is alive. Changes nothing.

        A store that must watch leases to find out tells `caller` first, and watches them all at
        once. With no `caller` it must not wait, and answers ALIVE where it cannot know.
        """

    @abstractmethod
    def scan(self, parse_settled: bool) -> Iterator[Entry]:
        """Every record, in any order. One that cannot be read is an entry, not an error."""

    def slugs(self, start: str) -> set[str]:
        """The slugs that begin with `start`, if possible without reading records.

        Some of them may have no record.
        """
        return {each.slug for each in self.scan(False) if each.slug.startswith(start)}

    def select(self, wanted: Selection) -> Iterator[Entry]:
        """As `scan`, but a store may leave out, or only count, what is not wanted."""
        return self.scan(parse_settled=True)

    def unsettled(self) -> tuple[Counter[str], list[Entry]]:
        """How many records are settled, by state, and an entry for each of the others."""
        settled, others = Counter[str](), []
        for each in self.scan(parse_settled=False):
            if each.state in (DONE, CLEARED):
                settled[each.state] += 1
            else:
                others.append(each)
        return settled, others

    @abstractmethod
    def prove(self) -> list[str]:
        """Show that the store can keep its promises, and say what was shown.

        It leaves a marker, and no record.
        """

    @abstractmethod
    def has_marker(self) -> bool:
        """Whether the ledger has the marker that `prove` leaves."""

    def change_all(self, changes: Iterable[Change]) -> Iterator[Change]:
        """Yields each change once it is made. A busy key or an unreadable record is left alone."""
        for change in changes:
            made = False
            with suppress(Busy, Conflict, Obstructed, Unreadable), self.hold(change.slug) as hold:
                if change.applies(hold.read()):
                    if change.record:
                        hold.write(change.record)
                    else:
                        hold.remove()
                    made = True
            if made:
                yield change

    def is_missing(self) -> bool:
        """Whether `hold` would have to make the ledger."""
        return False

    def refuse_if_unwritable(self) -> None:  # noqa: B027
        """Raise the error that `hold` would raise, as far as that can be seen without writing."""

    def sweep(self, apply: bool) -> list[str]:
        """List the files that crashed runs left behind, and with `apply` remove them."""
        return []

    def close(self) -> None:  # noqa: B027
        """Let go of scratch files and connections."""
