"""Replacing shortcodes such as `:tada:` by their emoji, in folded text."""

import re
import unicodedata
from functools import cache

from .characters import fold, substitute, symbol

_SHORTCODE = re.compile(rb":(?:[\d_-]*+[a-z][\w-]*+|[+-]1|100|1234):")
_UNKNOWN = re.compile(rb"(:(?<![a-z0-9]:)[a-z][\w-]{2,60}+:)")

_ODD = "\u203c\u2049\u2139\u3030\u303d"  # emoji that Unicode files as letters or punctuation


class Shortcodes:
    """Knows the names of the emoji in one text; a text without any never loads the table."""

    def __init__(self, text: str) -> None:
        folded = fold(text).replace(b"\\", b"")
        self._names: dict[bytes, bytes] = {}
        if _SHORTCODE.search(folded) or any(map(_may_be_emoji, set(text))):
            named = {emoji for name, emoji in _table().items() if name in folded}
            held = {emoji for emoji in set(_table().values()) if emoji in folded}
            wanted = named | held
            self._names = {name: emoji for name, emoji in _table().items() if emoji in wanted}
        self._known = re.compile(b"(%b)" % b"|".join(map(re.escape, self._names)))

    def replace(self, folded: bytes) -> bytes:
        if not self._names:
            return folded
        folded = substitute(self._known, self._names.__getitem__, folded)
        # An unknown shortcode may be the target's own name for the same emoji. Turned into a
        # symbol, it makes the copy a near one instead of an absent one.
        return substitute(_UNKNOWN, symbol, folded)


def _may_be_emoji(char: str) -> bool:
    return char > "~" and (unicodedata.category(char) in ("So", "Sm", "Me", "Cn") or char in _ODD)


@cache
def _table() -> dict[bytes, bytes]:
    from emoji import EMOJI_DATA

    table = {f":skin-tone-{n + 2}:": chr(0x1F3FB + n) for n in range(5)}
    table |= {data["en"]: emoji for emoji, data in EMOJI_DATA.items()}
    table |= {name: emoji for emoji, data in EMOJI_DATA.items() for name in data.get("alias", ())}
    return {fold(name): fold(emoji) for name, emoji in table.items()}
