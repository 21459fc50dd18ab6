"""Undoing what HTML, Markdown, Slack and JSON did to a text, which is called flattening it.

A read-back does not say which of them it went through, nor how often. So all are undone, in both
the read-back and the wanted text. Where that is ambiguous, the wanted text's own spelling decides.
"""

import re
import unicodedata

from .characters import fold, substitute, unescape
from .links import Links
from .shortcodes import Shortcodes

_WORD = rb"[a-z0-9\x80-\xff]"

# A tag has no attributes or a real one, so `a <b and c> d` keeps its words.
_TAG = rb"</?(?:%b)(?:\s++(?:(?:open|hidden|checked|disabled)\b\s*+)*+(?:[\w:-]++=[^<>]*+)?)?/?>"
_INLINE = re.compile(
    _TAG % b"b|i|u|s|em|strong|span|code|tt|kbd|samp|var|del|ins|strike|mark|small|font|abbr|wbr"
)
_BLOCK = re.compile(
    _TAG % b"p|a|br|div|li|ul|ol|t[dhr]|h[1-6r]|pre|blockquote|table|thead|tbody|d[ltd]|su[bp]"
    b"|img|input|details|summary|html|body"
)
_CLOSING = re.compile(rb"</([a-z][\w:-]{0,40}+)>")
_MARKER_ATTRIBUTE = re.compile(rb"<\w+\s(?:[^<>]*?\s)?(id|name|data-[\w-]+)=")
_BLOCK_MARKS = (
    (rb"^ *([-+*]) ", rb"<li(?:\s[^<>]*+)?>"),
    (rb"^(>) ", rb"<blockquote(?:\s[^<>]*+)?>"),
    *((rb"^(#{%d}) " % n, rb"<h%d(?:\s[^<>]*+)?>" % n) for n in range(1, 7)),
)

_PATH = re.compile(rb"\b[a-z]:\\|\\(?![nrtf])[a-z0-9]")
_ESCAPE_OR_NAME = re.compile(rb"\\([nrtf])(%b+)" % _WORD)
_KEPT_BACKSLASH = b"\x04"
_BACKSLASH_IN_NAME = re.compile(rb"\\(?=[a-z0-9])")

_DOUBLE_MARKS = (
    re.compile(rb"\*\*(?!(?<=\d..)\d|(?<=[ \n]..)[ \n])"),
    re.compile(rb"__(?!(?<=%b..)%b)" % (_WORD, _WORD)),
    re.compile(rb"~~"),
)
# A single mark must have its pair: `*.log`, `_private` and `~5` mean something.
_PAIR = rb"M(?<!WM)(?![ \n])((?:[^M]++|(?<=W)M(?=W))++)(?<![ \n])M(?!W)".replace(b"W", _WORD)
_PAIRS = [re.compile(_PAIR.replace(b"M", re.escape(mark))) for mark in (b"*", b"_", b"~")]


class Markup:
    """Flattens a text, and read-backs for comparison with it."""

    def __init__(self, text: str) -> None:
        text = unescape(text)
        folded = fold(text)
        self._accents = _stacked_accents(text)
        self._names = _backslash_names(folded)
        folded = self._without_escapes(folded)
        self._own_tags = set(re.findall(rb"<([a-z][\w:-]*)", folded))
        self._marks = [
            (re.compile(tag), b" %b " % found[1])
            for mark, tag in _BLOCK_MARKS
            if (found := re.search(mark, folded, re.MULTILINE))
        ]
        if attributes := b"|".join(set(_MARKER_ATTRIBUTE.findall(folded))):
            marker = rb"<\w++(?>[^<>]*?\s(?:%b)=)(\"[^\"<>]*+|[^\s<>]*+)[^<>]*+>" % attributes
            self._marks.append((re.compile(marker), rb"<!--\1-->"))
        self._shortcodes = Shortcodes(text)
        self._links = Links(self._without_tags(folded))

    def flatten(self, text: str) -> bytes:
        """The folded words and punctuation that a reader would see, with markers and targets."""
        folded = fold(unescape(text))
        if self._accents:
            folded = substitute(self._accents, _in_canonical_order, folded)
        folded = self._links.replace(self._without_tags(self._without_escapes(folded)))
        if b">" in folded:
            folded = _BLOCK.sub(b" ", folded)
            # Any other name is a tag only if it is closed: `List<String>` is not.
            if names := sorted(set(_CLOSING.findall(folded)) - self._own_tags):
                folded = re.sub(_TAG % b"|".join(names[:24]), b" ", folded)
        folded = folded.replace(b"`", b"")
        for double in _DOUBLE_MARKS:
            folded = double.sub(b"", folded)
        for pair in _PAIRS:
            folded = b"".join(pair.split(folded))
        return folded

    def _without_escapes(self, folded: bytes) -> bytes:
        if b"\\" not in folded:
            return folded
        if self._names:
            folded = self._names.sub(_KEPT_BACKSLASH, folded)
        for escape, space in (rb"\n", b"\n"), (rb"\r", b" "), (rb"\t", b" "), (rb"\f", b" "):
            folded = folded.replace(escape, space)
        return _BACKSLASH_IN_NAME.sub(_KEPT_BACKSLASH, folded).replace(b"\\", b"")

    def _without_tags(self, folded: bytes) -> bytes:
        """Remove what may stand inside a link's label."""
        if b">" in folded:
            for tag, mark in self._marks:
                folded = tag.sub(mark, folded)
            folded = _INLINE.sub(b"", folded).replace(b"<!-- -->", b"")
        return self._shortcodes.replace(folded)


def _backslash_names(folded: bytes) -> re.Pattern[bytes] | None:
    r"""Find the backslashes that start a name in the text, as in `C:\new`, and are no escape."""
    spaced = set(re.findall(rb"(?:^|\s)(%b+)" % _WORD, folded))
    names = {
        letter + rest for letter, rest in _ESCAPE_OR_NAME.findall(folded) if rest not in spaced
    }
    if not _PATH.search(folded):
        names = {name for name in names if not name.startswith(b"n")}
    return re.compile(rb"\\(?=(?:%b)(?!%b))" % (b"|".join(names), _WORD)) if names else None


def _stacked_accents(text: str) -> re.Pattern[bytes] | None:
    """Find the runs of the text's accents, if their order could vary.

    Unicode's own reordering takes quadratic time on a long run, so it is given only short ones.
    """
    marks = [c if unicodedata.combining(c) else " " for c in fold(text).decode()]
    stacked = {c for run in "".join(marks).split() if len(run) > 1 for c in run}
    return re.compile(f"((?:{'|'.join(stacked)}){{2,8}})".encode()) if stacked else None


def _in_canonical_order(accents: bytes) -> bytes:
    return unicodedata.normalize("NFD", accents.decode()).encode()
