"""The fast path: skip a command that is already done, without loading the rest of idemrun.

If the command line is simple and a local ledger has a sealed `done` record (one whose checksum
shows that nobody edited it), print what the full program would. In any other case print nothing and
leave the work to the full program. This module never runs a command or writes a record.

Importing `re`, `typing` or the rest of idemrun would take longer than all of this, so the few rules
that it needs are repeated here. tests/cli/test_skip.py checks that both print the same bytes.
"""

import os
import stat
import sys
import time
from binascii import crc32
from codecs import escape_decode

from idemrun import environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LARGEST = 1 << 20
_PERIODS = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
_STREAMS = (stat.S_IFIFO, stat.S_IFREG, stat.S_IFSOCK)
_STDIN_REMARK = "stdin is not part of the key, and was not read; --input - makes it part of it.\n"


class _NeedsFullProgram(Exception):
    """This case is not one for the fast path."""


def _require(condition: object) -> None:
    if not condition:
        raise _NeedsFullProgram


def _is_text(text: str) -> bool:
    return bool(text.strip())


def _is_number(text: str, high: int = 255) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 4 and 1 <= int(text) <= high


def _is_duration(text: str) -> bool:
    return _is_number(text[:-1] if text[-1:] in "smhd" else text, high=999)


def _are_statuses(text: str) -> bool:
    return all(map(_is_number, text.split(",")))


# The options that take a value, each with a test. A test must accept no invalid value. It may
# reject a valid one, which only sends that command line to the full program.
_VALUED: "dict[str, Callable[[str], bool]]" = {
    **dict.fromkeys(("key", "task", "step", "content", "note"), _is_text),
    **dict.fromkeys(("settle", "wait", "timeout", "check-timeout", "lease"), _is_duration),
    **dict.fromkeys(("absent-on", "no-effect-on"), _are_statuses),
    **dict.fromkeys(("ledger", "creates"), lambda text: text.startswith("/")),
    **dict.fromkeys(("skip-exit", "tries"), _is_number),
    "per": _PERIODS.__contains__,
    "check": lambda text: text.lstrip()[:1] not in "#",
    "contains": lambda text: any(char.isascii() and char.isalnum() for char in text),
    "id-json": lambda text: text.isascii() and all(map(str.isidentifier, text.split("."))),
}
_FLAGS = ("quiet", "no-replay", "print-id", "json", "strict", "keep-command", "need-ledger")
_WITH_CHECK = ("any-output", "verify", "exact", "contains", "absent-on", "check-timeout")
_SHORT = {"-k": "--key", "-q": "--quiet"}


def _options(arguments: list[str]) -> dict[str, str]:
    given: dict[str, str] = {}
    pending = iter(arguments[1:] if arguments[:1] == ["run"] else arguments)
    for argument in pending:
        spelt, equals, text = _SHORT.get(argument, argument).partition("=")
        name = spelt[2:]
        _require(spelt.startswith("--") and name not in given)
        if name in _VALUED:
            text = text if equals else next(pending, "")
            _require(_VALUED[name](text) and not text.startswith("-"))
        else:
            _require(name in _FLAGS + _WITH_CHECK and not equals)
        given[name] = text
    _require("check" in given or given.keys().isdisjoint(_WITH_CHECK))
    _require("contains" in given or "exact" not in given)
    for one, other in (("contains", "any-output"), ("check", "creates"), ("json", "print-id")):
        _require(one not in given or other not in given)
    return given


def _digest(data: bytes) -> str:
    """SHA-256 from Python's built-in module, because hashlib is slow to load OpenSSL."""
    module = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    return str(module.sha256(data).hexdigest())


def _plain(text: str) -> str:
    _require(text.strip() and text.isascii() and text.isprintable() and len(text) <= 1024)
    return text


def _key(given: dict[str, str], command: bytes) -> str:
    if "key" in given:
        _require(given.keys().isdisjoint(("task", "step", "content")))
        key = given["key"]
    else:
        task = _plain(given.get("task", os.environ.get("IDEMRUN_TASK", "")))
        step = _plain(given.get("step", ""))
        content = os.fsencode(given["content"]) if "content" in given else command
        key = f"{task}-{step}-{_digest(f'{task}:{step}:'.encode() + content)[:16]}"
    return _plain(f"{key}-{time.strftime(_PERIODS[given['per']])}" if "per" in given else key)


def _slug(key: str) -> str:
    if len(key) <= 100 and key[0].isalnum() and all(c.isalnum() or c in "._-" for c in key):
        return key
    gaps = "".join(char if char.isalnum() or char == "_" else " " for char in key)
    readable = "-" * gaps.startswith(" ") + "-".join(gaps.split())
    return f"{readable[:60].strip('-_') or 'key'}@{_digest(key.encode())[:32]}"


def _ledger(given: dict[str, str]) -> str:
    """The path of the ledger, provided that it is local and has no rescue copies."""
    _require(state := environment.state_directory())
    if (place := given.get("ledger", os.environ.get("IDEMRUN_LEDGER"))) is None:
        _require(not environment.is_ci())  # there would be a warning
        place = f"{state}/ledger"
    else:
        _require(place.startswith("/"))
        place = "/" + "/".join(part for part in place.split("/") if part not in ("", "."))
    folder = _digest(os.fsencode(os.path.realpath(place)))[:16]
    for root in (f"{state}/rescue", environment.spare_directory()):
        try:
            os.lstat(f"{root}/{folder}")
        except FileNotFoundError:
            continue
        raise _NeedsFullProgram
    return place


def _read_sealed_done(path: str) -> bytes:
    """The record's bytes, provided that its checksum shows an unedited `done` record."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        found = os.fstat(descriptor)
        _require(stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST)
        data = os.read(descriptor, _LARGEST + 1)
    finally:
        os.close(descriptor)
    body = data[: data.rfind(b"\n", 0, -1) + 1]
    _require(data[len(body) :] == b"# seal v1 done %08x\n" % crc32(body))
    return body


def _field(record: bytes, name: bytes) -> bytes | None:
    """Read a string field without a YAML parser: each is on one line, in double quotes."""
    _, found, rest = record.partition(b"\n%b: " % name)
    if not found:
        return None
    line = rest[: rest.index(b"\n")]
    _require(len(line) > 1 and line.startswith(b'"') and line.endswith(b'"'))
    escapes = line[1:-1].replace(b"\\\\", b"").split(b"\\")[1:]
    _require(all(escape[:1] in (b"n", b"t", b"r", b'"') for escape in escapes))  # as in Python
    return bytes(escape_decode(line[1:-1])[0])


def _replay(arguments: list[str]) -> tuple[bytes, bytes, int]:
    """What goes to stderr and to stdout, and the exit status."""
    cut = arguments.index("--")
    given, command = _options(arguments[:cut]), arguments[cut + 1 :]
    _require(command and command[0])
    _require(
        not any(
            "$IDEMRUN_" in word or "${IDEMRUN_" in word
            for word in _words_no_shell_expands(given, command)
        )
    )
    words = (word.encode(errors="surrogateescape") for word in command)
    encoded = b"".join(b"a%d:%b," % (len(word), word) for word in words)
    slug = _slug(key := _key(given, encoded))
    record = _read_sealed_done(path := f"{_ledger(given)}/{slug}.ledger.yaml")
    _require(record.startswith(b'version: 1\nslug: "%b"\n' % slug.encode()))
    _require((_field(record, b"key"), _field(record, b"state")) == (key.encode(), b"done"))
    _require(_field(record, b"fingerprint") in (None, b"sha256:" + _digest(encoded).encode()))
    _require(b"\noutputDropped: " not in record and b"\noutputBase64: " not in record)
    remote_id, when = (
        (_field(record, name) or b"").decode() for name in (b"remoteId", b"createdAt")
    )
    _require(remote_id or "print-id" not in given)  # there would be a warning
    notice = f"idemrun: {key}: already done{when and f' at {when}'}"
    notice += f"{remote_id and f' (id {remote_id})'}; not run again"
    _require(notice.isprintable())
    notice += "\n"
    if "step" in given and stat.S_IFMT(os.fstat(0).st_mode) in _STREAMS:
        notice += _STDIN_REMARK
    output = None if "print-id" in given else _field(record, b"output")
    status = int(given.get("skip-exit", 0))
    if "json" in given:
        output = _as_json(key, remote_id, status, path, output)
    elif "no-replay" in given:
        output = b""
    elif output is None:
        output = f"{remote_id}\n".encode() if remote_id else b""
    return b"" if "quiet" in given else notice.encode(), output, status


def _as_json(key: str, remote_id: str, status: int, path: str, output: bytes | None) -> bytes:
    """Texts are quoted by the function that `json` itself uses. Importing `json` loads `re`."""
    from _json import encode_basestring_ascii as quoted

    return (
        f'{{"status": "skipped", "key": {quoted(key)}, '
        f'"id": {quoted(remote_id) if remote_id else "null"}, '
        f'"exit": {status}, "record": {quoted(path)}, '
        f'"output": {"null" if output is None else quoted(output.decode())}}}\n'
    ).encode()


def _words_no_shell_expands(given: dict[str, str], command: list[str]) -> list[str]:
    """The words in which `$IDEMRUN_...` stays as it is, so the full program warns or refuses."""
    is_shell = command[0].rpartition("/")[2] in ("sh", "bash")
    return [given.get("contains", ""), *([] if is_shell else command)]


def _write(descriptor: int, data: bytes) -> None:
    try:
        written = os.write(descriptor, data) if data else 0
    except OSError:
        written = 0
    if data := data[written:]:  # the full program's code handles a short or failed write
        from idemrun.cli.render import streams
        from idemrun.system import stdio

        streams.write(data) if descriptor == 1 else stdio.try_write(descriptor, data)


def skip(arguments: list[str]) -> int | None:
    """Skip the command and return the exit status, or return None if the full program is needed."""
    try:
        notice, output, status = _replay(arguments)
    except (_NeedsFullProgram, OSError, ValueError, ImportError):
        return None
    _write(2, notice)
    _write(1, output)
    return status
