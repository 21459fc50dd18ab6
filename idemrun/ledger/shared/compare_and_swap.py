"""Compare-and-swap of one record, over a link that loses requests and replies.

A failed write proves nothing: it may have landed, or lost a race, or never arrived. So every write
carries a nonce, which makes its bytes unlike any other writer's, and is followed by a read:

    our bytes, or a record that has built on them     won
    unchanged                                         not yet; try again while there is time
    a record that the caller can build on             try again, on that version
    anything else                                     lost
"""

from collections.abc import Callable, Iterable

from idemrun.core.errors import Conflict, Refused, WriteFailed
from idemrun.core.record import Record
from idemrun.ledger import codec
from idemrun.ledger.shared.backend import Backend, Blob, Fault, tries
from idemrun.system import host


def with_nonce(record: Record) -> Record:
    return record._replace(nonce=host.token())


def few_tries() -> Iterable[None]:
    """Enough tries to outlast a blip, and for the write of a rival who won to become visible."""
    return tries(10, at_most=4)


class CompareAndSwap:
    """One record's name, and what was last seen under it."""

    def __init__(self, backend: Backend, slug: str, seen: Blob) -> None:
        self._backend, self._slug, self._name = backend, slug, slug + codec.SUFFIX
        self.location = backend.locate(self._name)
        self.seen = seen

    def decode(self, blob: Blob) -> Record | None:
        return None if blob.data is None else codec.decode(blob.data, self._slug, self.location)

    def swap(
        self,
        record: Record | None,
        turns: Iterable[None],
        rebase: Callable[[Record | None], Record | None] = lambda _: None,
        built_on: Callable[[Record], bool] = lambda _: False,
    ) -> Record | None:
        """Write a record that has a nonce, or remove the record if given None.

        Returns what was written, and raises Conflict or WriteFailed. If the stored record has
        changed, `built_on` says whether it was made from ours, which means that our write landed.
        Otherwise `rebase` gives what to write over it, or None to give up.
        """
        data, cause = None if record is None else codec.encode(record), "it was given up"
        for _ in turns:
            while True:
                try:
                    written = self._backend.put({self._name: Blob(self.seen.version, data)})
                    self.seen = written[self._name]
                    return record
                except Fault as fault:
                    cause = str(fault)
                if (found := self._read_back()) is None:
                    break
                if found.data == data:
                    self.seen = found
                    return record
                if found.version == self.seen.version:
                    break
                try:
                    current = self.decode(found)
                except Refused as error:
                    raise WriteFailed(self.location, str(error)) from None
                if current and built_on(current):
                    return record  # `seen` stays stale, so a further write will conflict
                if (record := rebase(current)) is None:
                    raise Conflict
                self.seen, data = found, codec.encode(record)
        raise WriteFailed(self.location, cause)

    def _read_back(self) -> Blob | None:
        try:
            return self._backend.get([self._name])[self._name]
        except Fault:
            return None
