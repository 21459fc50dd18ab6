"""The keys that someone may have meant by one that has no record."""

import re
from contextlib import suppress
from difflib import get_close_matches

from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.core.record import CLEARED, DONE, Record
from idemrun.ledger.ledger import Ledger

_MOST = 5


def resembling(ledger: Ledger, key: str) -> list[Record]:
    """Those that go on where it ends, as with a period; else those that are spelt nearly alike.

    Slugs are compared, so that only the records that are returned need parsing.
    """
    found: list[Record] = []
    with suppress(Refused):  # this is only a hint
        own = keys.slug(key)
        listed = [each for each in ledger.scan(False) if each.slug != own and not each.problem]
        listed.sort(key=lambda each: (each.state not in (DONE, CLEARED), each.slug), reverse=True)
        stem, stems = _stem(own), {each.slug: _stem(each.slug) for each in listed}
        slugs = [slug for slug, other in stems.items() if other.startswith(stem)]
        if not slugs:
            close = get_close_matches(stem, set(stems.values()), _MOST, 0.8)
            slugs = [slug for near in close for slug, other in stems.items() if other == near]
        found += filter(None, (ledger.listed(slug).record for slug in slugs[:_MOST]))
    return found


def _stem(slug: str) -> str:
    return re.sub(r"[._]", "-", slug.partition("@")[0].lower())
