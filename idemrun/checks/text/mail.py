"""Mail with its headers and bodies decoded in place, and all else left as it is.

Messages may come in an mbox, one after another from `cat`, or amid the replies of a server. So
each block of headers, be it a message's or a part's, is read with the body that follows it.
"""

import re
from collections.abc import Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from functools import lru_cache

_VALUE = rb".*+(?:\n[ \t].*+)*+"
_HEADERS = re.compile(rb"^(?:[A-Za-z][\w-]*+:%b(?:\n|\Z))++" % _VALUE, re.MULTILINE)
_OF_MAIL = re.compile(rb"(?im)^(?:content-t|mime-version:|message-id:)|=\?[\w*-]++\?[bq]\?")
_CONTENT = re.compile(rb"(?im)^content-t(?:ype|ransfer-encoding):%b" % _VALUE)
_WORD = rb"=\?[\w*-]++\?[bqBQ]\?[!->@-~]*+\?="
_WORDS = re.compile(rb"%b(?:\s++%b)*+" % (_WORD, _WORD))
_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/=]++(?:\r?\n|\Z))*+")
_BODY = re.compile(rb"\r?\n")
_NEXT_IN_MBOX = re.compile(rb"\nFrom \S+ +\w{3} \w{3} ")


def decoded(readback: bytes) -> bytes:
    """The read-back, with mail's encoded headers and text bodies decoded to UTF-8."""
    return b"".join(_pieces(readback))


def _pieces(readback: bytes) -> Iterator[bytes]:
    headers, end = b"", 0
    for block in _HEADERS.finditer(readback):
        if _OF_MAIL.search(block[0]):
            yield _body(headers, readback[end : block.start()])
            headers, end = block[0], block.end()
            yield _WORDS.sub(_decode_header_words, headers) if b"=?" in headers else headers
    yield _body(headers, readback[end:])


def _decode_header_words(encoded: re.Match[bytes]) -> bytes:
    try:
        parts = decode_header(b" ".join(encoded[0].split()).decode())
    except HeaderParseError:
        return encoded[0]
    return b"".join(_as_utf8(part, charset) for part, charset in parts)


def _body(headers: bytes, rest: bytes) -> bytes:
    """Decode the body at the start of `rest`, which runs on to the next block of headers."""
    encoding, charset = _encoding_and_charset(b"\n".join(_CONTENT.findall(headers)))
    if not encoding or not (blank := _BODY.match(rest)):
        return rest
    start = blank.end()
    if encoding == "base64" and (lines := _BASE64.match(rest, start)):
        end = lines.end()
    else:
        end = following.start() if (following := _NEXT_IN_MBOX.search(rest)) else len(rest)
    part = Message()
    part["Content-Transfer-Encoding"] = encoding
    part.set_payload(rest[start:end].decode("ascii", "surrogateescape"))
    body = part.get_payload(decode=True)
    assert isinstance(body, bytes)
    return b"\n%b\n%b" % (_as_utf8(body, charset), rest[end:])


@lru_cache(maxsize=256)
def _encoding_and_charset(headers: bytes) -> tuple[str, str | None]:
    """The transfer encoding, if the body is text, and the character set."""
    part = BytesHeaderParser().parsebytes(headers)
    encoding = str(part.get("Content-Transfer-Encoding", "")).strip().lower()
    return encoding if part.get_content_maintype() == "text" else "", part.get_content_charset()


def _as_utf8(data: bytes, charset: str | None) -> bytes:
    try:
        return data.decode(charset or "utf-8").encode()
    except (LookupError, ValueError):  # a wrong label: the comparison notices what is not UTF-8
        return data
