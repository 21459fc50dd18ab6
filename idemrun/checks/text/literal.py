"""Literal copies at word boundaries, in a stream of any length."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from string import ascii_letters, digits

from .characters import MODIFIERS, UNSPACED, fold, refuse_blank
from .whole_names import REACH, Copies, Names, Place

_CONTEXT = REACH  # how far a boundary or a name looks to either side
_BLOCK = 1 << 18
_JOINT = re.compile(r"[-.+~@/#']")
_CELL = r"(?=[ \r]{0,64}[\t\n])"


def literal_copies(text: str, chunks: Iterable[str]) -> Copies:
    """Count the unchanged copies of `text` that do not overlap, ignoring the space around it."""
    refuse_blank(text)
    text = text.strip()
    folded = fold(text)
    copies, names = Copies(), Names(folded)
    for buffer, start, end in _matches(text, chunks, _pattern):
        if not _JOINT.search(buffer[start - 1] + buffer[end] + text[0] + text[-1]):
            copies.alone += 1
            continue
        before, after = fold(buffer[start - REACH : start]), fold(buffer[end : end + REACH])
        if (address := names.cut_address(before, folded, after)) is None:
            copies.add(*names.place(before, after))
        elif names.is_anothers(address):
            copies.in_address += 1
        else:
            copies.add(Place.CONTINUED, address)
    return copies


def literal_cells(text: str, chunks: Iterable[str]) -> int:
    """Count the copies of `text` that are a whole line or tab-separated cell."""
    refuse_blank(text)
    found = _matches(text.strip(), chunks, lambda text: re.compile(re.escape(text) + _CELL))
    return sum(
        buffer[at - _CONTEXT : at].rstrip(" ")[-1:] in ("\t", "\n") for buffer, at, _ in found
    )


def _matches(
    text: str, chunks: Iterable[str], compile_for: Callable[[str], re.Pattern[str]]
) -> Iterator[tuple[str, int, int]]:
    """Each match's start and end, in a buffer that holds its context."""
    pattern = None
    buffer, start = "\n" * _CONTEXT, _CONTEXT
    for block in _blocks(chunks, max(_BLOCK, len(text))):
        buffer += block
        decidable = len(buffer) - _CONTEXT
        if text in buffer:
            pattern = pattern or compile_for(text)
            for match in pattern.finditer(buffer, start):
                if match.end() <= decidable:
                    start = match.end()
                    yield buffer, match.start(), start
        start = max(start, decidable - len(text) + 1)
        buffer, start = buffer[start - _CONTEXT :], _CONTEXT


def _pattern(text: str) -> re.Pattern[str]:
    """A pattern for `text` between word boundaries.

    The text comes first in the pattern, so that `re` finds it in linear time before testing its
    ends.
    """
    edge = _boundary()
    # The commonest reasons to fail, ahead of the slow general rule.
    last = text[-1]
    quick = "(?![.,]?[0-9])" if last in digits else "(?![a-z])" if last in ascii_letters else ""
    return re.compile(f"{re.escape(text)}{quick}{edge}(?<={edge}.{{{len(text)}}})", re.DOTALL)


def _blocks(chunks: Iterable[str], size: int) -> Iterator[str]:
    """The same characters in pieces of about `size`, then room for the last boundary."""
    pending: list[str] = []
    length = 0
    for chunk in chunks:
        for at in range(0, len(chunk), size):
            pending.append(chunk[at : at + size])
            length += len(pending[-1])
            if length >= size:
                yield "".join(pending)
                pending, length = [], 0
    yield "".join(pending) + "\n" * _CONTEXT


@cache
def _boundary() -> str:
    """An assertion that holds anywhere but inside a word, a number or an emoji."""
    marks = "".join(c for c in map(chr, range(0x300, 0xFE00)) if unicodedata.category(c)[0] == "M")
    letter = rf"[^\W_{UNSPACED}]"
    pictograph = "[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]"
    inside = (
        rf"(?<={letter})_?{letter}",
        rf"(?<={letter}_){letter}",
        rf"(?<=\S)\ufe0f?[{marks}{MODIFIERS}]",
        rf"(?<=[{marks}]){letter}",
        r"(?<=\d)[.,]\d",
        r"(?<=\d[.,])\d",
        r"(?<=[-+\u00b1\u2212\u2013])(?<![-)\]%].)" rf"(?<!{letter}.)\d",
        rf"(?<={pictograph})\ufe0f?\u200d",
        rf"(?<={pictograph}\u200d)",
    )
    return f"(?!{'|'.join(inside)})"
