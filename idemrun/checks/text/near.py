"""Finding near copies, which are too like the text for the answer to be "absent".

A near copy has other punctuation, has lost its markup, or was cut short.
"""

import re
from bisect import bisect_left
from itertools import accumulate

from .characters import skeleton
from .links import LINK
from .markup import Markup
from .words import words

_SHORTEST_CUT = 48
_EXCERPT = 200

# Words of the source that a renderer does not show: list numbers, a fence's language, references.
_UNRENDERED = re.compile(
    r"^[ \t>]*+(?:\d+[.)](?=\s)|(?:```|~~~).*|\[[^]\n]+\]: .*|[-*+] \[[xX]\])|(?<=\])\[[^][]*\]",
    re.MULTILINE,
)
_ATTRIBUTE = "(?:href|src|alt|class|title)="
_SPACE_ESCAPE = re.compile(r"\\[nrtf]")
_COMMENT = re.compile(rb"<!--[^<>]*+>")
_HIDDEN = re.compile(rb"%b.*?%b|<!--.*?->" % (LINK, LINK), re.DOTALL)
# An ellipsis, or the end of a JSON string.
_CUT = re.compile(rb'\.(?: ?\.){2,}+|"(?:,\s*+"|\s*+[]}])')


class Near:
    """Finds near copies of one text. A position is a count of the letters and digits before it."""

    def __init__(self, text: str, markup: Markup) -> None:
        self._markup = markup
        flat = markup.flatten(text)
        rendered = markup.flatten(_UNRENDERED.sub(" ", text))
        unescaped = markup.flatten(_SPACE_ESCAPE.sub(" ", text))
        self._forms = [words(form) for form in dict.fromkeys((flat, rendered, unescaped))]
        self._letters = skeleton(flat)
        head = skeleton(markup.flatten(text.strip()[:_SHORTEST_CUT]))
        self._head = self._letters[: max(len(head), _SHORTEST_CUT // 4)]
        self._hidden = [sign for sign in (LINK, b"<!--") if sign in flat]
        # The line breaks to remove. One before an HTML attribute stands for a space and stays, and
        # the `\n` in a path such as `C:\new` is no line break.
        names = "".join(f"|{name}" for name in set(re.findall(r"\\n(\w\w)", text)))
        self._line_break = re.compile(rf"(?:\r?\n|\\(?<!\\.)\\*+n)(?!{_ATTRIBUTE}{names})")
        self._visible = words(_HIDDEN.sub(b" ", rendered))

    def find(self, flat: bytes, *, last: bool) -> int | None:
        letters = skeleton(flat)
        forms = self._forms
        # A target that shows no marker or link at all may have stripped ours. One or two words
        # are too common to suggest that.
        if self._hidden and len(self._visible) > 2 and not any(s in flat for s in self._hidden):
            forms = [*forms, self._visible]
        if forms := [form for form in forms if form and b"".join(form) in letters]:
            found = words(flat)
            for form in forms:
                if (at := _same_words(form, found)) is not None:
                    return at
        return self._cut_short(flat, letters, last=last)

    def find_broken(self, window: str, flat: bytes) -> int | None:
        """Find a copy that holds a comment, or was wrapped inside a tag, entity or shortcode."""
        if self._letters in skeleton(flat):  # then it was judged by its boundaries already
            return None
        joined = self._markup.flatten(self._line_break.sub("", window))
        for view in joined, _COMMENT.sub(b"", joined):
            if (at := skeleton(view).find(self._letters)) >= 0:
                return at
        return None

    def _cut_short(self, flat: bytes, letters: bytes, *, last: bool) -> int | None:
        head, whole = self._head, self._letters
        if head == whole or head not in letters:
            return None
        cuts = list(accumulate(map(len, map(skeleton, _CUT.split(flat)))))
        start = 0
        for cut in cuts if last else cuts[:-1]:
            if cut - start >= len(head):
                start = max(start, cut - len(whole))
                for at in letters.find(head, start, cut), letters.rfind(head, start, cut):
                    if at >= 0 and whole.startswith(letters[at:cut]):
                        return at
                start = cut - len(head) + 1
        return None

    def excerpt(self, window: str, at: int) -> str:
        """The read-back as it was given, from about the letter at `at`."""

        def letters(text: str) -> int:
            return len(skeleton(self._markup.flatten(text)))

        # Flattening keeps no positions, so bisect for this one, in a piece of modest size.
        piece = 1 << 18
        start = 0
        while start + piece < len(window) and (n := letters(window[start : start + piece])) <= at:
            start, at = start + piece, at - n
        found = start + bisect_left(
            range(min(piece, len(window))),
            at + 1,
            key=lambda end: letters(window[start : start + end]),
        )
        lead = window[max(0, found - 20) : found].rsplit("\n", 1)[-1]
        end = found + min(2 * len(self._letters) + 40, _EXCERPT - len(lead))
        shown = "".join(c if c.isprintable() else " " for c in lead + window[found:end])
        return " ".join(shown.split())


def _same_words(wanted: list[bytes], found: list[bytes]) -> int | None:
    spaced = b" %b " % b" ".join(found)
    if (at := spaced.find(b" %b " % b" ".join(wanted))) >= 0:
        return at - spaced.count(b" ", 0, at)
    # Wrapping breaks long words and markup joins them, so only the two ends must be boundaries.
    letters = b"".join(wanted)
    if len(letters) == 1:
        return None
    size = len(letters)
    gaps = b"".join(found).split(letters)[:-1]
    boundaries = {0, *accumulate(map(len, found))}
    ends = boundaries.intersection(accumulate(map(size.__add__, map(len, gaps))))
    return min(boundaries.intersection(map((-size).__add__, ends)), default=None)
