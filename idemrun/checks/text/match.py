"""Count the copies of a text in a read-back, a window at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from . import documents
from .characters import refuse_blank, skeleton, unescape
from .counts import WordCounts
from .exact import count_exact
from .literal import literal_cells, literal_copies
from .markup import Markup
from .near import Near
from .whole_names import Copies, Names, Place
from .words import tokens

_SPACE = re.compile(r"\s")
_UNSEEN = re.compile("[\u00ad\u200b\u2060\ufeff]")
_MAX_TO_FLATTEN_TWICE = 1 << 22  # the longest read-back that there is time to flatten twice
_APART = "\n0x0x0\n"  # a word between two documents, so that no copy or near copy spans them


class Comparison(NamedTuple):
    count: int  # type: ignore[assignment]  # hides tuple.count
    """Copies found, not overlapping; above 0 means "there"."""
    near: str | None = None
    """With no copy, an excerpt of the read-back that nearly matches: "can't tell"."""
    inside: str | None = None
    """If every copy or near copy is only a part of a joined name, one such name."""
    counts: tuple[int, ...] = ()
    """With neither a copy nor a near one, how often the text's words occur."""


def compare(text: str, readback: str, *, exact: bool = False) -> Comparison:
    """Look for `text` as a reader would. Raises ValueError if it is blank."""
    refuse_blank(text)
    text = text.strip()
    search = _Search(text)
    if exact:
        count, near = count_exact(text, readback, search.markup)
        return Comparison(count, near, None, () if count or near else search.counts_in(readback))
    copies, near, counts = search.scan(readback)
    # Flattening hides some literal copies, as in an attribute. They are not added to the others,
    # because markup repeats itself: `<a href="URL">URL</a>` is one copy.
    if copies.there <= 0 and (copies.parts <= 0 or readback.count(text) > copies.parts):
        literal = literal_copies(text, _with_plain_neighbours(text, readback))
        # Markup may also make a part of a name look whole: `<b>v1.4</b>-rc1`.
        if literal.there > max(copies.parts - literal.parts, 0):
            copies = literal
        elif literal.continued:
            copies.add(Place.CONTINUED, literal.examples[Place.CONTINUED])
    if trees := documents.prose(readback):
        read, near_in_prose, _ = search.scan(_joined_with_separators(tree.text for tree in trees))
        near = near or near_in_prose
        if read.there or read.continued:
            # A copy within one string has been counted already.
            counted = search.scan(
                _joined_with_separators(string for tree in trees for string in tree.strings)
            )[0]
            if read.there >= counted.there:
                copies.merge(read, less=counted)
    found = _conclude(copies, readback)
    return found if found.count or found.near else Comparison(0, near, None, () if near else counts)


def compare_literally(text: str, chunks: Iterable[str], *, exact: bool = False) -> Comparison:
    """Look for literal copies alone, in a stream of any length."""
    if exact:
        return Comparison(literal_cells(text, chunks))
    return _conclude(literal_copies(text, chunks), "")


def arrived(text: str, before: Sequence[int], after: Sequence[int]) -> bool:
    """Whether something like `text` came between two comparisons, given the counts of each."""
    text = text.strip()
    return WordCounts(text, Markup(text)).arrived(before, after)


def _conclude(copies: Copies, readback: str) -> Comparison:
    def name(place: Place) -> str:
        folded = copies.examples[place].decode(errors="ignore")
        written = re.search(re.escape(folded), readback, re.IGNORECASE)
        return written[0] if written else folded

    if copies.there > 0:
        return Comparison(copies.there, None, None if copies.alone > 0 else name(Place.INSIDE))
    longer = name(Place.CONTINUED) if copies.continued > 0 else None
    return Comparison(0, longer, longer)


def _joined_with_separators(texts: Iterable[str]) -> str:
    return _APART.join(texts) + _APART


class _Search:
    def __init__(self, text: str) -> None:
        self.markup = Markup(text)
        flat = self.markup.flatten(text)
        self._wanted, self._letters = tokens(flat), skeleton(flat)
        self._names, self._near = Names(flat), Near(text, self.markup)
        self._words = WordCounts(text, self.markup)
        self._overlap = 8192 + 16 * len(text)

    def scan(self, readback: str) -> tuple[Copies, str | None, tuple[int, ...]]:
        """Return the copies, an excerpt of a near copy, and the counts of the text's words.

        The last two are worked out only until a copy or a near copy is found.
        """
        copies, excerpt, counts = Copies(), None, self._words.count(b"")
        for window, flat, shared, last in self._flattened(readback):
            whole = self._with_whole_addresses(flat)
            # Two windows see what they share, so it is taken off once. That also cancels a false
            # copy made by cutting a word or a tag at either edge.
            twice = self._copies(shared, self._with_whole_addresses(shared))
            copies.merge(self._copies(flat, whole), less=twice)
            if copies.there <= 0 and excerpt is None:
                at = self._near.find(whole, last=last)
                if at is None and len(readback) <= _MAX_TO_FLATTEN_TWICE:
                    at = self._near.find_broken(window, whole)
                excerpt = None if at is None else self._near.excerpt(window, at)
                counts = self._with_counts(counts, flat, shared)
        return copies, excerpt, tuple(counts)

    def counts_in(self, readback: str) -> tuple[int, ...]:
        counts = self._words.count(b"")
        for _, flat, shared, _ in self._flattened(readback):
            counts = self._with_counts(counts, flat, shared)
        return tuple(counts)

    def _flattened(self, readback: str) -> Iterator[tuple[str, bytes, bytes, bool]]:
        flatten = self.markup.flatten
        for start, shared, end in _windows(readback, self._overlap):
            window = readback[start:end]
            yield window, flatten(window), flatten(readback[start:shared]), end == len(readback)

    def _with_counts(self, counts: list[int], flat: bytes, shared: bytes) -> list[int]:
        each = zip(counts, self._words.count(flat), self._words.count(shared), strict=True)
        return [max(so_far + here - twice, 0) for so_far, here, twice in each]

    def _with_whole_addresses(self, flat: bytes) -> bytes:
        matters = b"@" in flat and self._letters in skeleton(flat)
        return self._names.with_whole_addresses(flat) if matters else flat

    def _copies(self, flat: bytes, whole: bytes) -> Copies:
        """The copies in `flat`. `whole` is the same text with each other e-mail address as one
        word.
        """
        if not self._wanted.strip() or self._letters not in skeleton(flat):
            return Copies()
        stream = tokens(whole)
        copies = self._names.copies(whole, stream, self._wanted)
        outside = stream.count(self._wanted)
        if whole != flat and (within := tokens(flat).count(self._wanted) - outside):
            partly = self._names.with_whole_addresses(flat, only_anothers=True)
            if doubtful := tokens(partly).count(self._wanted) - outside:
                copies.add(Place.CONTINUED, self._names.doubtful_address(flat), doubtful)
            copies.in_address = within - doubtful
        return copies


def _windows(readback: str, overlap: int) -> Iterator[tuple[int, int, int]]:
    """Each window's start, the end of what it shares with the one before, and its end."""

    def cut(at: int) -> int:
        space = _SPACE.search(readback, at, at + 256)
        return space.start() if space else min(at, len(readback))

    size = max(min(24 * overlap, 1 << 20), 4 * overlap)
    start = shared = 0
    while shared < len(readback):
        end = cut(start + size)
        yield start, shared, end
        start, shared = cut(end - overlap), end


def _with_plain_neighbours(text: str, readback: str) -> Iterator[str]:
    """Decode around literal copies, so that `Jos` is not found in `Jos&eacute;`."""
    for _, start, end in _windows(readback, overlap=8192):
        piece = readback[start:end]
        if text in piece:
            plain = _UNSEEN.sub("", unescape(piece)).replace("\\n", "\n")
            piece = plain if text in plain else piece
        yield piece
