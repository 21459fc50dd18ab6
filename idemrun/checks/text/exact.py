"""Copies that are a whole line, a whole tab-separated cell or a whole JSON string."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from . import documents
from .characters import fold, skeleton, unescape
from .literal import literal_cells
from .markup import Markup
from .words import tokens

_MAY_HIDE_LETTERS = re.compile(r"[<\[:\\&%\x1b]")
_STRUCK = re.compile(r"~|<(?:s|del|strike)[\s>]", re.IGNORECASE)
_BATCH = 4096
_PIECE = 1 << 18


def count_exact(text: str, readback: str, markup: Markup) -> tuple[int, str | None]:
    """Count the whole copies. If there is none, also return a doubtful one, if any, to show.

    Three kinds are doubtful. A JSON key may be only a field's name. One node of a rich-text tree
    may be only a phrase in a longer text. Text that is struck through may be a denial, or our own
    post withdrawn.
    """
    whole, keys = _WholeCopies(text, markup), set[str]()
    count = whole.count(documents.values(readback, keys))
    trees = documents.prose(readback)
    pieces = whole.count(string for tree in trees for string in (*tree.strings, *tree.echoes))
    count += max(
        whole.count(tree.text for tree in trees),
        whole.count(line for tree in trees for line in tree.text.split("\n")) if pieces else 0,
    )
    if count := max(count - pieces, 0) + _in_lines(text, readback, whole):
        return count, None
    if pieces:
        return 0, next(tree.text for tree in trees if whole.count(tree.strings))
    return 0, whole.struck or (f'"{text}": (a JSON key)' if whole.count(keys) else None)


def _in_lines(text: str, readback: str, whole: "_WholeCopies") -> int:
    if "\n" in text:
        return whole.count_runs(_lines(readback)) or literal_cells(text, [readback])
    cells = (cell for line in _lines(readback) if "\t" in line for cell in line.split("\t"))
    # A line that is the text and an empty cell holds one copy.
    lines = (line for line in _lines(readback) if "\t" not in line or "\t" in line.strip())
    if "{" not in text:
        lines = (line for line in lines if not line.startswith('{"'))  # its strings have been seen
    return whole.count(lines) + (whole.count(cells) if "\t" in readback else 0)


class _WholeCopies:
    """Counts the lines, cells or strings that consist of the text and nothing else."""

    def __init__(self, text: str, markup: Markup) -> None:
        self._text, self._flatten = text, markup.flatten
        flat = markup.flatten(text)
        self._wanted, self._letters = tokens(flat), skeleton(flat)
        self.struck: str | None = None  # a copy that was not counted for being struck through

    def count(self, units: Iterable[str]) -> int:
        count, units = 0, iter(units)
        while batch := Counter(islice(units, _BATCH)):
            together = "\n".join(batch)
            if self._text in together or self._letters in skeleton(self._flatten(together)):
                count += sum(times for unit, times in batch.items() if self._is_copy(unit))
        return count

    def count_runs(self, lines: Iterable[str]) -> int:
        """For a text of several lines: the runs of whole lines that make it up."""
        count, lines = 0, iter(lines)
        run: list[str] = []
        longest = 4 * self._text.count("\n") + 8  # a target may wrap the lines
        while batch := list(islice(lines, max(_BATCH, longest))):
            run = run[-longest:] + [line for line in batch if line.strip()]
            together = "\n".join(run)
            if self._text in together or self._letters in skeleton(self._flatten(together)):
                found, used = self._runs(run, longest)
                count, run = count + found, run[used:]
        return count

    def _runs(self, lines: list[str], longest: int) -> tuple[int, int]:
        """How many runs there are, and where the last one ends."""
        letters = {line: skeleton(self._flatten(line)) for line in set(lines)}
        count = used = 0
        for start in range(len(lines)):
            at = 0
            for end in range(start, min(start + longest, len(lines)) if start >= used else 0):
                if not self._letters.startswith(letters[lines[end]], at):
                    break
                at += len(letters[lines[end]])
                if at == len(self._letters) and self._is_copy("\n".join(lines[start : end + 1])):
                    count, used = count + 1, end + 1
                    break
        return count, used

    def _is_copy(self, unit: str) -> bool:
        if unit.strip() == self._text:
            return True
        if not _MAY_HIDE_LETTERS.search(unit) and skeleton(fold(unit)) != self._letters:
            return False
        if not self._wanted.strip() or tokens(self._flatten(unit)) != self._wanted:
            return False
        if _STRUCK.search(unescape(unit)) and not _STRUCK.search(self._text):
            self.struck = unit
            return False
        return True


def _lines(readback: str) -> Iterator[str]:
    start = 0
    while start < len(readback):
        end = readback.find("\n", start + _PIECE)
        end = len(readback) if end < 0 else end
        yield from readback[start:end].split("\n")
        start = end + 1
