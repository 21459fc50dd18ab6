"""Finding the secrets on a publishing client's command line, so that nothing repeats them."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

HIDDEN = "***"
_SECRET_OPTION = re.compile(
    r"--(?:\S*?[:_-])?(?:auth|authtoken|token|password|otp|key)(?==|$)", re.I
)
_URL_SECRET = re.compile(r"(?<=://)([^/\s]*)(?=@)|(?<=\?)([^\s'\"]+)")


class Secrets(NamedTuple):
    shown: tuple[str, ...]  # the command, with each secret hidden
    values: frozenset[str]

    def hidden_in(self, text: str) -> str:
        """`text` without these secrets, and without the credentials or query of any URL."""
        text = _URL_SECRET.sub(HIDDEN, text) if "://" in text else text
        for value in sorted(self.values, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", HIDDEN, text)
        return text


def of(command: Sequence[str]) -> Secrets:
    """A secret is a URL's credentials or query, or the value of a long option such as --otp."""
    shown, values = list(command), set[str]()
    found: dict[int, str] = {}  # by the position of the word that ends in it
    for at, word in enumerate(command):
        if option := _SECRET_OPTION.match(word):
            if option.end() < len(word):
                found[at] = word[option.end() + 1 :]
            elif at + 1 < len(command):
                found[at + 1] = command[at + 1]
        elif "://" in word:
            for part in map("".join, _URL_SECRET.findall(word)):
                password = part.rpartition(":")[2].rpartition("=")[2]
                values |= {part, password, unquote(password)}
            shown[at] = _URL_SECRET.sub(HIDDEN, word)
    for at, value in found.items():
        values.add(value)
        shown[at] = command[at].removesuffix(value) + HIDDEN
    return Secrets(tuple(shown), frozenset(values - {""}))
