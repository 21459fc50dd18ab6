"""The keys that someone may have meant by one that has no record."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.core.record import CLEARED, DONE, Record
from idemrun.ledger.ledger import Ledger

_MOST = 5
_LEADING_ZEROS = re.compile(r"0(?<![0-9]0)0*")
# Every ASCII character but letters, digits and the NUL that separates keys, and all other bytes.
_NOT_IN_SLUGS = bytes(byte for byte in range(1, 256) if not bytes([byte]).isalnum())


def resembling(ledger: Ledger, key: str) -> list[Record]:
    """Those that go on where it ends, as with a period; else those that are spelt nearly alike.

    Slugs are compared, so that only the records that are returned need parsing.
    """
    from difflib import get_close_matches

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


def roughly(texts: Sequence[str], all_zeros: bool) -> list[str]:
    """Each text without letter case, `./`, `+`, `'`, and leading zeros or else `all_zeros`."""
    return _rough(texts, all_zeros, "").replace("+", "").replace("'", "").split("\0")


def _rough(texts: Sequence[str], all_zeros: bool, for_dot_slash: str) -> str:
    """The texts are joined, because one pass over them all is several times faster."""
    joined = "\0".join(texts).lower().replace("./", for_dot_slash)
    return joined.replace("0", "") if all_zeros else _LEADING_ZEROS.sub("", joined)


def spelt_otherwise(ledger: Ledger, start: str, own: Sequence[str], all_zeros: bool) -> list[str]:
    """Keys of the ledger, apart from `own`, among which are all that are `roughly` one of `own`.

    Every key in `own` begins with `start`. Only slugs are listed, and a record is read only if its
    slug is hashed and shows the same letters and digits as one of `own`.
    """
    # A slug is the key itself, or begins with what is readable of it.
    shared = keys.readable(start)
    while not start.startswith(shared):
        shared = shared[:-1]
    listed = ledger.slugs(shared)
    if not (slugs := keys.slugs_of_others(listed, own)):
        return []
    wanted = set(_letters_and_digits(own, all_zeros))
    shown = [slug.partition("@")[0] for slug in slugs]
    in_order: list[bytes] = []
    found = []
    for slug, text, plain in zip(slugs, shown, _letters_and_digits(shown, all_zeros), strict=True):
        is_alike = plain in wanted or (text == "key" and b"" in wanted)
        if not is_alike and len(text) > keys.READABLE - 4 and text != slug:  # it may be cut short
            in_order = in_order or sorted(wanted)
            at = bisect_left(in_order, plain)
            is_alike = at < len(in_order) and in_order[at].startswith(plain)
        if is_alike and text == slug:
            found.append(slug)
        elif is_alike and (record := ledger.listed(slug).record):
            found.append(record.name)
    return sorted(found)


def _letters_and_digits(texts: Sequence[str], all_zeros: bool) -> list[bytes]:
    """What a key and its slug have in common. Where the key has `./`, the slug has a dash."""
    rough = _rough(texts, all_zeros, "-").encode(errors="replace")
    return rough.translate(None, _NOT_IN_SLUGS).split(b"\0")
