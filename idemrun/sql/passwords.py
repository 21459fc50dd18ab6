"""Keeping the password of a database's address out of what we repeat from psql.

psql quotes an address that it cannot read. If the password has a character that should have been
escaped, psql cuts it there, and quotes a piece as a bad host, port or keyword.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote

_IN_URL = re.compile(r"(?::/+|^)[^:/]*:(?!//)(.*)@", re.DOTALL)
# In a URL's query, or among keywords. It ends where the next setting begins.
_AS_SETTING = re.compile(r"password\s*=(.*?)(?=[&\s][a-z_]+\s*=|$)", re.DOTALL)
_BETWEEN_PIECES = re.compile(r"""[\s/@:?&=,'"\[\]]+""")


def hidden_in(text: str, connection: Sequence[str]) -> str:
    """`connection` holds psql's arguments that say where to connect."""
    found = [
        each for word in connection for at in (_IN_URL, _AS_SETTING) for each in at.findall(word)
    ]
    found += map(unquote, list(found))
    pieces = {piece for each in found for piece in (each, *_BETWEEN_PIECES.split(each)) if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "***", text)
    return text
