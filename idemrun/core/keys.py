"""Keys, the file names they get, and how they are derived.

Every encoding here is frozen: changing one would make finished actions run again.
"""

import re
from collections.abc import Iterable, Sequence

from idemrun.core.errors import Refused
from idemrun.core.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from datetime import datetime

# Python's own SHA-256 is as quick as OpenSSL's on short texts, and hashlib is slow to load OpenSSL.
try:
    from _sha256 import sha256  # type: ignore[import-not-found]
except ImportError:
    try:
        from _sha2 import sha256  # type: ignore[import-not-found]  # its name since Python 3.12
    except ImportError:  # a Python that was built without it
        from hashlib import sha256

MAX_LENGTH = 1024
PERIODS = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
JOINT = "+"  # in a fingerprint, it comes before the digest of a row's cells or a plan's variables
READABLE = 60  # how many characters of the key a hashed slug shows, at most
_GAPS = re.compile(r"[^A-Za-z0-9_]+")
_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")


def digest(data: bytes) -> str:
    """For megabytes, hashlib is several times as fast."""
    return str(sha256(data).hexdigest())


def checked(text: str, what: str = "key") -> str:
    """`text` in the form that is stored and compared."""
    if not text.strip():
        raise Refused(f"the {what} is blank (an unset variable?)")
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text)
    if len(text) > MAX_LENGTH:
        raise Refused(f"the {what} has {len(text)} characters; the limit is {MAX_LENGTH}")
    if not text.isprintable():
        if re.search(r"[\x00-\x1f\x7f-\x9f]", text):
            raise Refused(f"the {what} {text!r} holds a control character")
        if re.search(r"[\ud800-\udfff]", text):
            raise Refused(f"the {what} {text!r} is not valid UTF-8")
    return text


def slug(key: str) -> str:
    """The record's name. No plain key holds `@`, so no plain key can equal a hashed slug."""
    if _PLAIN.fullmatch(key):
        return key
    return f"{readable(key) or 'key'}@{digest(key.encode())[:32]}"


def slugs_of_others(slugs: set[str], own: Sequence[str]) -> list[str]:
    """The `slugs` that belong to none of the keys in `own`.

    A hashed slug is known by its hash, which takes a third of the time of making the whole slug.
    """
    if not slugs:
        return []
    ends = {sha256(key.encode()).hexdigest()[:32] for key in own}
    plain = {slug for slug in slugs if "@" not in slug}.difference(own)
    return [*plain, *(slug for slug in slugs if slug[-32:] not in ends and "@" in slug)]


def readable(key: str) -> str:
    """What a hashed slug shows of its key, before the `@`."""
    return _GAPS.sub("-", key)[:READABLE].strip("-_")


def content(arguments: Iterable[str], input_digests: Iterable[str] = ()) -> bytes:
    """Arguments and input files as bytes that no other arguments and files give."""
    encoded = [argument.encode(errors="surrogateescape") for argument in arguments]
    parts = [b"a%d:%b," % (len(argument), argument) for argument in encoded]
    return b"".join(parts + [b"i%b," % digest.encode() for digest in input_digests])


def digest_of_texts(texts: Iterable[str]) -> str:
    return digest(content(texts))


def fingerprint(arguments: Iterable[str], input_digests: Iterable[str] = ()) -> str:
    return "sha256:" + digest(content(arguments, input_digests))


def split_fingerprint(whole: str | None) -> tuple[str, str]:
    """Its part about the command and inputs, and its part about a row or variables, if any."""
    of_command, _, of_values = (whole or "").partition(JOINT)
    return of_command, of_values


def derived(task: str, step: str, identity: bytes) -> str:
    task, step = checked(task, "task"), checked(step, "step")
    return f"{task}-{step}-{digest(f'{task}:{step}:'.encode() + identity)[:16]}"


def with_period(key: str, period: str, now: "datetime") -> str:
    return f"{key}-{now.strftime(PERIODS[period])}"
