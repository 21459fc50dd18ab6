"""One text, as editors and checkouts save it: with other line ends, or a byte order mark.

Git on Windows writes CRLF, and Notepad may add a byte order mark. Neither changes what a migration
or a message says.
"""

import codecs
import os
from hashlib import sha256

from idemrun.system import files

MAX_MIB = 64  # a larger file is compared by its bytes alone


def plain(data: bytes) -> bytes | None:
    """The text in UTF-8, with line feeds and no byte order mark. None if `data` is not text."""
    try:
        text = files.decoded(data)
    except UnicodeDecodeError:
        return None
    if "\0" in text:
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n").encode()


def digests(source: str | int, digest: str) -> tuple[str, ...]:
    """The SHA-256 of each usual way to save the text in `source`, a path or a descriptor.

    The first is that of the `plain` text. `digest` is what the source's bytes gave when they were
    first read. It stands for every way if they are no text, are too long, or have changed since.
    """
    data = _bytes_of(source)
    if data is None or sha256(data).hexdigest() != digest or (text := plain(data)) is None:
        return (digest,) * 4
    forms = (text, text.replace(b"\n", b"\r\n"))
    return tuple(files.digest_of((mark, form)) for mark in (b"", codecs.BOM_UTF8) for form in forms)


def _bytes_of(source: str | int) -> bytes | None:
    """A descriptor keeps its offset, since the command has yet to read it."""
    try:
        with open(source, "rb", closefd=isinstance(source, str)) as file:
            size = os.fstat(file.fileno()).st_size
            return os.pread(file.fileno(), size, 0) if size <= MAX_MIB << 20 else None
    except OSError:
        return None
