"""Is a copy the whole of a name, or only a part of a longer one? All in folded text."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from enum import Enum
from itertools import accumulate, count, repeat
from operator import add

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
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_FILE = re.compile(rb"\.[a-z][a-z0-9]{0,7}$")


class Names:
    """Judges the copies of one text by what is joined to their ends."""

    def __init__(self, flat_text: bytes) -> None:
        self._letters = skeleton(flat_text)
        self._address = _ADDRESS if b"@" in flat_text else _PLAIN_ADDRESS
        self._addresses = tuple(_ADDRESS.findall(flat_text))
        pieces = flat_text.split() or [b""]
        self._first, self._last = pieces[0][:REACH], pieces[-1][-REACH:]
        self._one_piece = len(pieces) == 1
        head, tail = re.escape(self._first[:1]), re.escape(self._last[-1:])
        self._joint = _compile(rb"[-.+~@/#](?:(?<=%b.)(?:%%W|(?<=[+#]))|(?=%b))" % (tail, head))

    def is_anothers(self, address: bytes) -> bool:
        """Whether the address is plainly someone else's: one of the text's, with more in front.

        An address that differs in any other way may be a file name, such as `a@x.org.eml` or
        `a@2x.png`.
        """
        return address.endswith(self._addresses)

    def with_whole_addresses(self, flat: bytes, *, only_anothers: bool = False) -> bytes:
        """Make one word of each e-mail address that the text does not hold."""

        def whole(address: bytes) -> bytes:
            spared = only_anothers and not self.is_anothers(address)
            own = spared or skeleton(address) in self._letters
            return address if own else address.translate(_AS_ONE_WORD)

        return substitute(self._address, whole, flat) if b"@" in flat else flat

    def doubtful_address(self, flat: bytes) -> bytes:
        """An address in which a copy may start or end, to show in a message."""
        for address in self._address.findall(flat):
            plain = self.is_anothers(address) or skeleton(address) in self._letters
            if not plain and (self._first in address or self._last in address):
                return bytes(address)
        return self._last

    def copies(self, flat: bytes, stream: bytes, wanted: bytes) -> Copies:
        """The copies of `wanted` in `stream`, which is the tokens of `flat`."""
        copies = Copies()
        if wanted not in stream or not self._joint.search(flat):
            copies.alone = stream.count(wanted)
            return copies
        pieces = unbroken(flat)
        starts, ends = _spans(pieces, stream, wanted)
        text = spelt(b" " + b" ".join(pieces))
        # Copies whose neighbours differ only in their digits are judged once.
        shape, rest = text.translate(_ZEROS), _REST.match
        shapes = [
            shape[start - 2 : start] + found[0]
            for start, end in zip(starts, ends, strict=True)
            if (found := rest(shape, end, end + REACH))
        ]
        examples = dict(zip(shapes, count(), strict=False))
        for each, times in Counter(shapes).items():
            start, end = starts[examples[each]], ends[examples[each]]
            before, after = text[max(start - REACH, 0) : start], text[end : end + REACH]
            copies.add(*self.place(before, after), times)
        return copies

    def place(self, before: bytes, after: bytes) -> tuple[Place, bytes]:
        """Where a copy stands, given what touches it, and the name that it is a part of."""
        first, last = self._first, self._last
        lead = _match(_LEAD, before[::-1])[::-1] if _WORD.match(first) else b""
        rest = _match(_REST, after) if _WORD.match(last[-1:]) else b""
        name = lead + first + rest if self._one_piece else last + rest if rest else lead + first
        if rest and _makes_another_name(last, rest):
            return Place.CONTINUED, name
        return Place.INSIDE if lead or rest else Place.ALONE, name

    def cut_address(self, before: bytes, copy: bytes, after: bytes) -> bytes | None:
        """The address in the middle of which the copy starts or ends."""
        if b"@" not in (around := before + copy + after):
            return None
        edges = len(before), len(before + copy)
        found = self._address.finditer(around)
        return next((x[0] for x in found for edge in edges if x.start() < edge < x.end()), None)


def _spans(pieces: list[bytes], stream: bytes, wanted: bytes) -> tuple[list[int], list[int]]:
    """Where the copies in `stream` start and end in the same `pieces`, with a space before each.

    Tokens do not show where there was a space, so a copy is found by the other bytes before it.
    """
    starts = [0, *accumulate(map(len, pieces))]
    size = len(wanted.replace(b" ", b""))
    gaps = stream.replace(wanted, b"\0").replace(b" ", b"").split(b"\0")[:-1]
    ends = list(accumulate(map(size.__add__, map(len, gaps))))
    firsts = list(map((-size).__add__, ends))
    return (
        list(map(add, firsts, map(bisect_right, repeat(starts), firsts))),
        list(map(add, ends, map(bisect_left, repeat(starts), ends))),
    )


def _makes_another_name(copy: bytes, rest: bytes) -> bool:
    """Whether `rest` turns the copy into another version or name, as `-rc1` does to `1.4`."""
    if _OTHER_NUMBER_OR_NAME.match(rest):
        return True
    if not _VERSION.search(copy[-32:]):
        return False
    # Any suffix makes another version, as in `1.4-alpine`, but a file may be one of this version.
    return bool(_PRERELEASE.match(rest) or (rest[0] in b"-+~" and not _FILE.search(rest)))


def _match(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    found = pattern.match(text)
    return found[0] if found else b""
