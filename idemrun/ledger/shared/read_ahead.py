"""Reading the keys of a batch many at a time, so that resuming one is not a round trip each."""

import time
from collections.abc import Callable, Iterable

from idemrun.ledger.shared.backend import Blob

_FIRST, _GROWTH = 64, 8
_LONGEST_GAP = 1.0


class ReadAhead:
    """Fetches records in growing batches, for one thread.

    Its answers may be old, so they may decide a skip and nothing else.
    """

    def __init__(self, fetch: Callable[[list[str]], dict[str, Blob]], most: int) -> None:
        self._fetch, self._most, self._size = fetch, most, _FIRST
        self._slugs: list[str] = []
        self._untaken: dict[str, int] = {}
        self._found: dict[str, Blob] = {}
        self._current: set[str] = set()
        self._last_taken = 0.0

    def expect(self, slugs: Iterable[str]) -> None:
        for slug in slugs:
            self._untaken[slug] = len(self._slugs)
            self._slugs.append(slug)

    def outdate(self) -> None:
        """Have the records fetched so far read again before use.

        A command may take hours, in which a person may clear a key that was read as done.
        """
        self._current = set()

    def take(self, slug: str) -> Blob | None:
        """The blob for an expected slug, or None if the caller must read it.

        Each slug is answered only once, because a caller that asks again is waiting for the record
        to change.
        """
        if (at := self._untaken.pop(slug, None)) is None:
            return None
        if abs(time.time() - self._last_taken) > _LONGEST_GAP:  # a slow reader, or a suspend
            self.outdate()
        self._last_taken = time.time()
        found = self._found.pop(slug, None)
        if found and (found.data is None or slug in self._current):
            return found
        if found:  # where done keys lie between others, most of a long read would be wasted
            self._size = 1
        fetched = self._fetch(self._slugs[at : at + self._size])
        self._size = min(self._size * _GROWTH, self._most)
        self._found |= fetched
        self._current, self._last_taken = set(fetched), time.time()
        return self._found.pop(slug)
