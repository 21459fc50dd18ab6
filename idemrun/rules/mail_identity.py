"""A digest of a mail that stays the same when its inline parts get new Content-IDs."""

import email
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry
from email.message import Message
from urllib.parse import quote

from idemrun.core import keys

_HEADER = re.compile(rb"^content-id:", re.I | re.M)
# A Content-ID that a person chose is made of words and short numbers, such as CompanyLogo,
# LOGO_2024 or icon-32x32@example.org. Any other is taken to be generated.
_WORD = re.compile(
    r"(?:[A-Z]{1,20}|[A-Za-z][a-z]{0,19})?(?:[A-Z][a-z]{2,19})*(?:[A-Z]{2,3})?\d{0,4}(?:x\d{0,4})?"
)
_INCIDENTAL = ("date", "message-id", "content-transfer-encoding")


def digest(data: bytes) -> str | None:
    """The digest, with each generated Content-ID replaced by a number. None if it has none."""
    if not _HEADER.search(data):
        return None
    try:
        parts = list(email.message_from_bytes(data).walk())
    except RecursionError:
        return None
    named = (_content_id(part) for part in parts)
    generated = [name for name in named if name and not _is_chosen(name)]
    if not generated:
        return None
    return keys.digest(
        keys.content(text for part in parts for text in _normalized_part(part, generated))
    )


def _is_chosen(name: str) -> bool:
    return name[0].isalpha() and all(map(_WORD.fullmatch, re.split(r"[-_.@/ ]", name)))


def _content_id(part: Message) -> str:
    """Python's own library turns a long one into encoded words."""
    unfolded = " ".join(str(part.get("content-id", "")).split())
    return str(HeaderRegistry()("content-id", unfolded)).strip("<> ")


def _normalized_part(part: Message, generated: list[str]) -> Iterator[str]:
    """The headers and body of one part, without what changes each time the mail is made.

    The body is decoded first, since a reference to an id may be in base64 or split between lines.
    """

    def numbered(text: str, before: str) -> str:
        for number, name in sorted(enumerate(generated), key=lambda each: -len(each[1])):
            for spelling in (name, quote(name, safe="")):
                text = text.replace(before + spelling, f"{before}\0{number}\0")
        return text

    for name, folded in part.raw_items():
        value = " ".join(str(folded).split())
        if name.lower() == "content-type":
            value = numbered(re.sub(r'(?i)boundary=("[^"]*"|[^;\s]*)', "", value), "<")
        if name.lower() in ("content-id", "x-attachment-id"):
            value = numbered(_content_id(part), "")
        if name.lower() not in _INCIDENTAL:
            yield f"{name.lower()}:{value}"
    body = part.get_payload(decode=True)
    if not isinstance(body, bytes):
        yield f"{len(part.get_payload())} parts"
    elif part.get_content_maintype() == "text":
        yield numbered(body.decode("latin-1").replace("\r\n", "\n"), "cid:")
    else:
        yield keys.digest(body)
