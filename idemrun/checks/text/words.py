"""Split flattened text into words and punctuation."""

import re
from functools import lru_cache
from string import ascii_uppercase, punctuation

from .characters import ATTACH, BREAK, JOINER

_PUNCTUATION = (punctuation.replace("_", "") + "\x03\x04").encode()
_TO_SPACE = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_NOT_LETTERS = (ascii_uppercase + "_").encode()

# A point, comma or sign that belongs to a number is replaced by a capital letter, which folded text
# does not otherwise have there, so that it is not split off as punctuation.
_SIGN = rb"(?=\d)(?<![-a-z0-9\x80-\xff)\]%].)"
_NUMBERS = (
    (re.compile(rb"\.(?=\d)(?<=\d.)"), b"Q"),
    (re.compile(rb",(?=\d)(?<=\d.)"), b"R"),
    (re.compile(rb"-" + _SIGN), b"T"),
    (re.compile(rb"\+" + _SIGN), b"U"),
)
_SPELT = bytes.maketrans(b"QRTU", b".,-+")
_LONG_DASH = re.compile(rb"--+")
_JOINS = (
    ((BREAK + ATTACH).encode(), b""),
    ((BREAK + JOINER + BREAK).encode(), b"V"),
    (JOINER.encode(), b""),
    (ATTACH.encode(), b""),
)


def tokens(flat: bytes) -> bytes:
    """Each word and mark between spaces of its own, so that a substring is a whole-word match."""
    flat = _LONG_DASH.sub(b"-", _joined(flat))
    for mark in _PUNCTUATION:
        if mark in flat:
            flat = flat.replace(b"%c" % mark, b" %c " % mark)
    return b" %b " % b"  ".join(flat.split())


def words(flat: bytes) -> list[bytes]:
    """The words, each reduced to its letters and digits."""
    return _joined(flat).translate(_TO_SPACE, _NOT_LETTERS).split()


def unbroken(flat: bytes) -> list[bytes]:
    """Like `tokens`, but split only at spaces. A long dash becomes `=`, which joins no name."""
    return _LONG_DASH.sub(b"=", _joined(flat)).split()


def spelt(piece: bytes) -> bytes:
    """A piece from `unbroken`, with the points, commas and signs of its numbers put back."""
    return piece.translate(_SPELT)


@lru_cache(maxsize=2)  # a window is asked for its tokens, then for its words
def _joined(flat: bytes) -> bytes:
    for old, new in _JOINS:
        flat = flat.replace(old, new)
    for pattern, new in _NUMBERS:
        flat = pattern.sub(new, flat)
    return flat
