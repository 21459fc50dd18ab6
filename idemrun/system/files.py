"""Reading the files that users name."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import BufferedReader

from idemrun.core.errors import Refused, reason

STDIN = ("-", "/dev/stdin", "/dev/fd/0")
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx or .ods, and .xls, begin


@contextmanager
def _opened(path: str, what: str) -> Iterator[BufferedReader]:
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            yield file
    except OSError as error:
        raise Refused(f"cannot read {what} {path}: {reason(error)}") from None


def read_bytes(path: str, what: str, limit_mib: int) -> bytes:
    with _opened(path, what) as file:
        data = file.read((limit_mib << 20) + 1)
    if len(data) > limit_mib << 20:
        raise Refused(f"{what} {path} is larger than the limit of {limit_mib} MiB")
    return data


def decoded(data: bytes, encoding: str = "utf-8", errors: str = "strict") -> str:
    """A text that a user gives us, in `encoding` unless its byte order mark names another."""
    import webencodings

    return str(webencodings.decode(data, encoding, errors)[0])


def _text(data: bytes, path: str, encoding: str, advice: str) -> str:
    try:
        return decoded(data, encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refused(f"{path}:{line}: not {error.encoding.upper()} text; {advice}") from None


def read_text(path: str, what: str, limit_mib: int) -> str:
    """A file, or stdin for `-`. It is UTF-8 unless its byte order mark says otherwise."""
    return _text(read_bytes(path, what, limit_mib), path, "utf-8", "save the file as UTF-8")


def read_list(path: str, what: str, limit_mib: int, encoding: str) -> str:
    """A file of items or rows, in `encoding` unless its byte order mark names another."""
    data = read_bytes(path, what, limit_mib)
    if data.startswith(_WORKBOOKS):
        raise Refused(f"{what} {path} is a workbook or an archive; save the sheet as CSV")
    advice = "save the file as UTF-8, or name its encoding, as in --encoding windows-1252"
    return _text(data, path, encoding, advice)


def chunks(path: str, what: str) -> Iterator[bytes]:
    with _opened(path, what) as file:
        # Not read, which would swallow a terminal's Ctrl-D and then wait for another.
        yield from iter(lambda: file.read1(1 << 20), b"")


def digest(path: str) -> str:
    """The SHA-256 of a file that the command will read after us."""
    if os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode):
        raise Refused(
            f"--input {path} is not a regular file, so it cannot be read twice; "
            "send a stream to stdin and use --input -"
        )
    return digest_of(chunks(path, "--input"))


def digest_of(data: Iterable[bytes]) -> str:
    hasher = sha256()
    for chunk in data:
        hasher.update(chunk)
    return hasher.hexdigest()
