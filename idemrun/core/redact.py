"""Keeping credentials out of what we print. Servers and programs repeat what they were given."""

import re
from collections.abc import Iterable

from idemrun.core.quoting import Paste

_USER_INFO = re.compile(r"(?<=://)[^/\s]*@")
_AUTHORIZATION = re.compile(r"(?i)\b(basic|bearer) [A-Za-z0-9+/=._~-]{16,}")
_IN_URL = re.compile(r"(?i)(postgres[\w+]*://[^\s:@/\[]*):(?:\S*(?=@)|(?!\d+/)[^\s]*)")
_IN_WHOLE_URL = re.compile(r"(?i)(postgres[\w+]*://[^\s:@/\[]*:)\S+(?=@)")
# In a URL's query, among psql's keywords, or as PGPASSWORD.
_AS_SETTING = re.compile(
    r"""(?i)(password *= *)(?:'(?:\\.|[^'\\])*'|"[^"]*"|(?:\\.|(?!&\w+=)\S)+)"""
)


def redacted(text: str, secrets: Iterable[str]) -> str:
    # Word by word, because a secret with a stray line break comes back with that break escaped.
    words = {word for secret in secrets for word in secret.split() if len(word) >= 6}
    text = _AUTHORIZATION.sub(r"\1 ***", _USER_INFO.sub("", text))
    for word in sorted(words, key=len, reverse=True):
        text = text.replace(word, "***")
    return text


def without_passwords(text: str) -> str:
    """Remove PostgreSQL passwords from a message that repeats what the user typed.

    The URL in the message may have been cut short, so a password need not be followed by `@`.
    """
    cut = _AS_SETTING.sub(r"\1***", _IN_URL.sub(r"\1", text))
    if cut != text and isinstance(
        text, Paste
    ):  # pasting the changed line would run another command
        return "# (your line with that change; it holds a password, so it is not repeated)"
    return cut


def with_passwords_hidden(word: str) -> str:
    """One whole argument or line of shell, with `***` for each PostgreSQL password in it."""
    return _AS_SETTING.sub(r"\1***", _IN_WHOLE_URL.sub(r"\1***", word))
