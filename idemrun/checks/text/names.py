"""Is a copy the whole of a name, or only a part of a longer one? All in folded text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum
from itertools import accumulate

from .characters import skeleton, substitute
from .words import spelt, unbroken

REACH = 256  # how far a name is followed to either side of a copy


class Place(Enum):
    ALONE = "alone"
    INSIDE = "inside a joined name, which may be the same thing"
    CONTINUED = "the start of another version, number or name"


class Copies:
    """How many copies stand in each place, and a name that shows each of the doubtful ones."""

    def __init__(self) -> None:
        self.alone = self.inside = self.continued = self.in_address = 0
        self.examples: dict[Place, bytes] = {}

    @property
    def there(self) -> int:
        return self.alone + self.inside

    @property
    def parts(self) -> int:
        """The copies that belong to something else."""
        return self.continued + self.in_address

    def add(self, place: Place, name: bytes, times: int = 1) -> None:
        if place is Place.ALONE:
            self.alone += times
        elif place is Place.INSIDE:
            self.inside += times
        else:
            self.continued += times
        self.examples.setdefault(place, name)

    def merge(self, other: "Copies", less: "Copies") -> None:
        self.alone += other.alone - less.alone
        self.inside += other.inside - less.inside
        self.continued += other.continued - less.continued
        self.in_address += other.in_address - less.in_address
        self.examples = other.examples | self.examples


def _compile(pattern: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern.replace(b"%W", rb"[a-z0-9_\x80-\xff]"))


_WORD = _compile(rb"%W")
# Not `@ada@host`, a handle, nor `left-pad@1.3.0`, a version.
_MAILBOX = rb"(?<!%W)(?<!@)(?<!%W[-.+'])%W++(?:[-.+']%W++)*+@(?!v?\d++\.\d)"
_DOMAIN = rb"(?:%W++(?:-++%W++)*+\.)+[a-z\x80-\xff]{2,}+(?!%W)"
_ADDRESS = _compile(rb"(%b(?:%b|[a-z]++(?!%%W)))" % (_MAILBOX, _DOMAIN))
# For a text with no `@`: `git@host.org:path` and `https://user@host.org/` name a place.
_PLAIN_ADDRESS = _compile(rb"((?<!//)%b(?>%b)(?!:?/|:%%W))" % (_MAILBOX, _DOMAIN))
_AS_ONE_WORD = bytes.maketrans(b"-.+'@", b"_____")

_LEAD = _compile(rb"(?:[-.+~@]%W++)*+")  # matched backwards from the copy
_REST = _compile(rb"(?:[-.+~@/]%W++)*+(?:\+\+%W*+|[+#](?!%W))?")
_OTHER_NUMBER_OR_NAME = _compile(rb"[-.+~]\d++(?!%W)|-rc\d|\+\+|[+#]$")
_VERSION = _compile(rb"(?:\d\.|(?<!%W)v)\d+[a-z]{0,5}\d*$")
_PRERELEASE = re.compile(rb"[-.+~](?:a|b|rc|alpha|beta|pre|preview|dev|post|snapshot)(?![a-z])")
_FILE = re.compile(rb"\.[a-z][a-z0-9]{0,7}$")


class Names:
    """Judges the copies of one text by what is joined to their ends."""

    def __init__(self, flat_text: bytes) -> None:
        self._letters = skeleton(flat_text)
        self._address = _ADDRESS if b"@" in flat_text else _PLAIN_ADDRESS
        pieces = flat_text.split() or [b""]
        self._first, self._last = pieces[0][:REACH], pieces[-1][-REACH:]
        self._one_piece = len(pieces) == 1
        head, tail = re.escape(self._first[:1]), re.escape(self._last[-1:])
        self._joint = _compile(rb"[-.+~@/#](?:(?<=%b.)(?:%%W|(?<=[+#]))|(?=%b))" % (tail, head))

    def with_whole_addresses(self, flat: bytes) -> bytes:
        """Make one word of each e-mail address that the text does not hold."""

        def whole(address: bytes) -> bytes:
            own = skeleton(address) in self._letters
            return address if own else address.translate(_AS_ONE_WORD)

        return substitute(self._address, whole, flat) if b"@" in flat else flat

    def may_be_joined(self, flat: bytes) -> bool:
        return self._joint.search(flat) is not None

    def place(self, before: bytes, after: bytes) -> tuple[Place, bytes]:
        """Where a copy stands, given what touches it, and the name that it is a part of."""
        first, last = self._first, self._last
        lead = _match(_LEAD, before[::-1])[::-1] if _WORD.match(first) else b""
        rest = _match(_REST, after) if _WORD.match(last[-1:]) else b""
        name = lead + first + rest if self._one_piece else last + rest if rest else lead + first
        if rest and _goes_on(last, rest):
            return Place.CONTINUED, name
        return Place.INSIDE if lead or rest else Place.ALONE, name

    def cuts_address(self, before: bytes, copy: bytes, after: bytes) -> bool:
        if b"@" not in (around := before + copy + after):
            return False
        edges = len(before), len(before + copy)
        spans = (found.span() for found in self._address.finditer(around))
        return any(start < edge < end for start, end in spans for edge in edges)


def neighbours(flat: bytes, stream: bytes, wanted: bytes) -> Iterator[tuple[bytes, bytes]]:
    """What touches each copy of `wanted` in `stream`, which is the tokens of `flat`.

    Tokens do not show where there was a space, so each copy is found again in `flat`, by the
    number of other bytes before it.
    """
    pieces = unbroken(flat)
    starts = [0, *accumulate(map(len, pieces))]
    size, end = len(wanted) - wanted.count(b" "), 0
    for gap in stream.split(wanted)[:-1]:
        start = end + len(gap) - gap.count(b" ")
        end = start + size
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        left, right = start - starts[first], end - starts[last]
        yield (
            spelt(pieces[first][max(left - REACH, 0) : left]),
            spelt(pieces[last][right : right + REACH]),
        )


def _goes_on(copy: bytes, rest: bytes) -> bool:
    if _OTHER_NUMBER_OR_NAME.match(rest):
        return True
    if not _VERSION.search(copy[-32:]):
        return False
    # Any suffix makes another version, as in `1.4-alpine`, but a file may be one of this version.
    return bool(_PRERELEASE.match(rest) or (rest[0] in b"-+~" and not _FILE.search(rest)))


def _match(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    found = pattern.match(text)
    return found[0] if found else b""
