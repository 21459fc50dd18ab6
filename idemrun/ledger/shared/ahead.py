"""Reading the keys of a batch many at a time, so that resuming one is not a round trip each."""

from collections.abc import Callable, Iterable

from idemrun.ledger.shared.backend import Blob

_FIRST, _GROWTH = 64, 8


class ReadAhead:
    """For one thread. Its answers may be old, so they can decide a skip and nothing else."""

    def __init__(
        self, slugs: Iterable[str], fetch: Callable[[list[str]], dict[str, Blob]], most: int
    ) -> None:
        self._slugs, self._fetch, self._most = list(slugs), fetch, most
        self._untaken = {slug: at for at, slug in enumerate(self._slugs)}
        self._found: dict[str, Blob] = {}
        self._current: set[str] = set()
        self._size = _FIRST

    def outdate(self) -> None:
        """A command may take hours, in which a person may clear a key that was read as done."""
        self._current = set()

    def take(self, slug: str) -> Blob | None:
        """Only once for each key: whoever asks again is waiting for news."""
        if (at := self._untaken.pop(slug, None)) is None:
            return None
        found = self._found.pop(slug, None)
        if found and (found.data is None or slug in self._current):
            return found
        if found:  # where done keys lie between others, most of a long read would be wasted
            self._size = 1
        fetched = self._fetch(self._slugs[at : at + self._size])
        self._size = min(self._size * _GROWTH, self._most)
        self._found |= fetched
        self._current = set(fetched)
        return self._found.pop(slug)
