r"""One spelling for each character.

The folded form is lower-case UTF-8, so that every later step is a fast operation on bytes. Capitals
and control bytes are then free to carry meaning: a symbol outside ASCII is spelt in capitals,
`BREAK` ends a word without being a space, and `ATTACH` cancels the `BREAK` before it.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from string import ascii_lowercase, digits
from typing import AnyStr

BREAK, ATTACH, JOINER = "\v", "\x01", "\x02"
WORD_BYTES = (ascii_lowercase + digits).encode() + bytes(range(128, 256))
_NOT_WORD_BYTES = bytes(range(256)).translate(None, WORD_BYTES)

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: each character counts as a word.
UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u312f\u31f0-\u31ff"
    "\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
# Skin tones, the keycap and the tags of regional flags make another emoji of the one before.
MODIFIERS = "\U0001f3fb-\U0001f3ff\u20e3\U000e0020-\U000e007f"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_MODIFIER = re.compile(f"[{MODIFIERS}]")
_FILLER = re.compile(
    "[\u034f\u115f\u1160\u180b-\u180d\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
_PLAIN = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u2039\u203a\u02bc\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2014\u2015\u2e3a\u2e3b", "--"),  # a long dash is never a sign
    "\u2212": "-",
    "\u2044": "/",
    "\u00b1": "S",
    "\u200d": JOINER,
}
_ASCII = bytes(c if (c > 32 and c != 127) or c == 10 else 32 for c in range(256)).lower()
_CAPITALS = str.maketrans("0123456789abcdef", "ABCDEFGHIJKLMNOP")

_BACKSLASHES = re.compile(r"\\\\+")
_JSON_ESCAPE = re.compile(r"(\\u(?:[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[0-9a-fA-F]{4}))", re.ASCII)
# The semicolon is required, or the `&copy=1` of a URL would turn into a symbol.
_ENTITY = re.compile(r"(&(?:amp;|#0*38;)*+(?:#\d{1,8};|#[xX]\w{1,6};|\w{2,32};)?(?<=;))", re.ASCII)
# Only what renderers encode in a link's target: UTF-8 and brackets.
_PERCENT = re.compile(r"(%(?:[c-fC-F]\w(?:%[89abAB]\w){1,3}|[57][b-dB-D]))", re.ASCII)
_COLOUR = re.compile(r"\x1b\[[0-9;]*+[mK]")


def substitute(
    pattern: re.Pattern[AnyStr], change: Callable[[AnyStr], AnyStr], text: AnyStr
) -> AnyStr:
    """`pattern.sub` for a pattern that is one group, with one call for each distinct match."""
    parts = pattern.split(text)
    changed = {match: change(match) for match in set(parts[1::2])}
    parts[1::2] = map(changed.__getitem__, parts[1::2])
    return text[:0].join(parts)


def unescape(text: str) -> str:
    r"""Decode `\uXXXX`, entities and percent escapes, however many times they were encoded."""
    text = _BACKSLASHES.sub(r"\\", text.replace("&#92;", "\\"))
    text = substitute(_JSON_ESCAPE, _decode, text)
    if ";" in text:
        text = substitute(_ENTITY, _decode, text)
    return _COLOUR.sub("", substitute(_PERCENT, _decode, text))


@lru_cache(maxsize=1 << 16)
def _decode(escape: str) -> str:
    if escape[0] == "&":
        import html

        name = escape[:-1].rpartition(";")[2].lstrip("&")
        return html.unescape(f"&{name};")
    try:
        if escape[0] == "%":
            return bytes.fromhex(escape.replace("%", "")).decode()
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "surrogatepass")
    except ValueError:
        return escape


def fold(text: str) -> bytes:
    """The folded form: no case, compatibility forms, smart punctuation or invisible characters."""
    if text.isascii():
        return text.encode().translate(_ASCII)
    return text.translate(_FOLDED).encode()


def skeleton(folded: bytes) -> bytes:
    """The "skeleton" of folded text: its letters and digits, and nothing else."""
    return folded.translate(None, _NOT_WORD_BYTES)


def symbol(name: bytes) -> bytes:
    """A word that stands for `name`. It is in capitals, so `skeleton` leaves it out."""
    return f"{BREAK}{name.hex().translate(_CAPITALS)}{BREAK}".encode()


def refuse_blank(text: str) -> None:
    if not fold(text).replace(JOINER.encode(), b"").strip():
        raise ValueError("the text to look for is blank")


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        if len(self) > 1 << 17:
            self.clear()
        char = chr(code)
        parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
        # One ligature stands for 18 letters, and would multiply the work as many times.
        if char in _PLAIN or len(parts) > 6:
            parts = char
        self[code] = folded = "".join(map(_fold_part, parts))
        return folded


def _fold_part(char: str) -> str:
    if char.isascii():
        return chr(_ASCII[ord(char)])
    if char in _PLAIN:
        return _PLAIN[char]
    category = unicodedata.category(char)
    if _MODIFIER.match(char):
        return ATTACH + symbol(char.encode())[1:].decode()
    if category == "Cf" or _FILLER.match(char):
        return ""
    if category == "Pd":
        return "-"
    if category == "Cc" or char.isspace():
        return " "
    if category[0] not in "LMN":
        return symbol(ord(char).to_bytes(3).lstrip(b"\0")).decode()
    if _UNSPACED.match(char):
        return (ATTACH if category[0] == "M" else BREAK) + char + BREAK
    return char


_FOLDED = _Folded()
