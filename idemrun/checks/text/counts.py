"""Has something like the text arrived between two read-backs?

No list of rewritings is complete, but nearly all of them leave most words alone. So the text's
words are counted before an attempt, and again after it.
"""

import re
from collections import Counter
from collections.abc import Sequence

from .characters import skeleton
from .markup import Markup
from .words import words

MOST_WORDS = 40
_LONG = 5  # letters from which a word is also counted when it is broken, or joined to another
_HEAVIEST = 12  # letters beyond which a word weighs no more
_OPENING = 14

_ACCENT = re.compile(rb"\xcc[\x80-\xbf]|\xcd[\x80-\xaf]")
_PERCENT = re.compile(rb"%[0-7][0-9a-f]")
# Links, addresses, mentions, tags and code blocks: what targets replace or drop.
_NOT_PROSE = re.compile(r"(?s:```.*?```)|<[^<>]*+>|\]\([^()]*+\)|(?<!\S)[!-~]*?[/@#][!-~]*+")


class WordCounts:
    """Counts the words of one text. The last count is that of its opening letters."""

    def __init__(self, text: str, markup: Markup) -> None:
        every = words(_without_accents_or_percent_escapes(markup.flatten(text)))
        prose = words(
            _without_accents_or_percent_escapes(markup.flatten(_NOT_PROSE.sub(" ", text)))
        )
        held = set(every)
        self._prose = _sample([word for word in prose if word in held], MOST_WORDS * 3 // 4)
        in_prose = set(prose)
        others = [word for word in every if word not in in_prose]
        self._words = self._prose + _sample(others, MOST_WORDS - len(self._prose))
        self._bytes = set(b"".join(self._words))
        letters = b"".join(every).decode()
        self._opening = letters[:_OPENING].encode() if len(letters) > _OPENING else None

    def count(self, flat: bytes) -> list[int]:
        flat = _without_accents_or_percent_escapes(flat)
        letters = skeleton(flat)
        # Looking for one byte is many times faster than looking for a word.
        missing = {byte for byte in self._bytes if byte not in letters}
        possible = set(filter(missing.isdisjoint, self._words))
        short = {word for word in possible if _length(word) < _LONG}
        counts = Counter({word: letters.count(word) for word in possible - short})
        if any(word in letters for word in short):
            counts.update(filter(short.__contains__, words(flat)))
        opening = letters.count(self._opening) if self._opening else 0
        return [*map(counts.__getitem__, self._words), opening]

    def arrived(self, before: Sequence[int], after: Sequence[int]) -> bool:
        if len(before) != len(after):
            return False
        counts = list(zip(self._words, before, after, strict=False))
        risen = {word for word, then, now in counts if now > then}
        present = {word for word, _, now in counts if now}
        new = [word for word, then, _ in counts if not then]
        repeated = {word for word, then, now in counts if now >= then > 1}
        return (
            self._are_most(risen)
            # A listing may show only how each post begins.
            or after[-1] > before[-1]
            # A listing of the latest posts loses one as it gains one, so shared words do not rise.
            or (
                _weigh_half_of(risen, new)
                and _weigh_half_of(present, self._words)
                and _weight(new) > 2
            )
            # Nor does a word that the target always replaces, so it must not outweigh one that did.
            or (
                _weigh_half_of(risen, [w for w in new if w in self._prose])
                and self._are_most(present)
            )
            or (self._are_most(repeated) and bool(risen - repeated))
        )

    def _are_most(self, some: set[bytes]) -> bool:
        return _weigh_half_of(some, self._words) or _weigh_half_of(some, self._prose)


def _weigh_half_of(some: set[bytes], of: list[bytes]) -> bool:
    return bool(of) and 2 * _weight([word for word in of if word in some]) >= _weight(of)


def _weight(some: list[bytes]) -> int:
    return sum(min(_length(word), _HEAVIEST) for word in some)


def _length(word: bytes) -> int:
    return len(word.decode())


def _sample(some: list[bytes], most: int) -> list[bytes]:
    """Distinct words, taken evenly from the whole text."""
    distinct = list(dict.fromkeys(some))
    if len(distinct) <= most:
        return distinct
    return [distinct[n * len(distinct) // most] for n in range(most)]


def _without_accents_or_percent_escapes(flat: bytes) -> bytes:
    if b"\xcc" in flat or b"\xcd" in flat:
        flat = _ACCENT.sub(b"", flat)
    return _PERCENT.sub(b" ", flat)
