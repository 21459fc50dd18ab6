"""Choosing records by key and by age, with as little parsing as their bytes allow."""

import re
from collections.abc import Callable, Collection

from idemrun.core.record import CLEARED, DONE
from idemrun.core.units import timestamp
from idemrun.ledger import codec
from idemrun.ledger.store import Entry, entry

# A sealed record is as idemrun wrote it, with one field on each line and every text in double
# quotes. So these patterns can find its key and its times without a YAML parser.
_KEY = re.compile(rb'\nkey: "([^"\\\n]*)"\n')
_WHEN = re.compile(rb' when: "([-0-9T:]{19}(?=Z")|)')


class KeySelection:
    """Selects the records whose keys `match`.

    A settled record is parsed only if its state is among `parsed` and it may have an event at or
    after `since`. Other settled records are only counted.
    """

    def __init__(
        self,
        match: Callable[[str], object] | None = None,
        parsed: Collection[str] = (DONE, CLEARED),
        since: float | None = None,
    ) -> None:
        self._match, self._parsed = match, parsed
        self._since = timestamp(max(since, 0))[:-1].encode() if since is not None else None

    def admits(self, slug: str, key: str | None = None) -> bool:
        """Whether the record may be selected.

        A slug with no `@` is the key itself. A slug with one is admitted until `key`, from its
        record, shows that it does not match.
        """
        name = key if "@" in slug else slug
        return self._match is None or name is None or bool(self._match(name))

    def entry(self, data: bytes, slug: str, location: str) -> Entry | None:
        """The entry for a slug that `admits` let through, or None if its key does not match."""
        if state := codec.sealed_state(data):
            key = _KEY.search(data) if self._match and "@" in slug else None
            if key and not self.admits(slug, key[1].decode(errors="replace")):
                return None
            is_wanted = key or not self._match or "@" not in slug
            if is_wanted and (state not in self._parsed or self._is_old(data)):
                return Entry(slug, state)
        return entry(data, slug, location, parse_settled=True)

    def _is_old(self, data: bytes) -> bool:
        """Whether every event is before `since`.

        Hosts' clocks differ, so the last event need not be the latest.
        """
        if self._since is None:
            return False
        times = _WHEN.findall(data)
        return bool(times) and all(times) and max(times) < self._since
