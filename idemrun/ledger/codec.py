"""Records as bytes. idemrun-ledger(5) describes the format."""

import binascii
from collections.abc import Callable, Mapping
from contextlib import suppress

from idemrun.core.errors import TooLarge, Unreadable
from idemrun.core.record import ATTEMPTING, CLEARED, DONE, STATES, Record
from idemrun.system import plain_yaml

VERSION = 1
SUFFIX = ".ledger.yaml"
MAX_SIZE = 32 * 1024 * 1024
_DETAILS = "attemptDetails"
_LONG_OUTPUT = 256 * 1024  # as escaped text, output takes up to 60 times its size to parse


def _text(node: object) -> str:
    if not isinstance(node, str):
        raise ValueError
    return str(node)


def _seconds(node: object) -> float:
    if not 0 <= (seconds := float(_text(node))) < float("inf"):
        raise ValueError
    return seconds


def _number(node: object) -> int:
    return int(_text(node))


def _flag(node: object) -> bool:
    return bool(("false", "true").index(_text(node)))


def _list(read: Callable[[object], object]) -> Callable[[object], object]:
    def read_all(node: object) -> object:
        if not isinstance(node, list):
            raise ValueError
        return tuple(map(read, node))

    return read_all


def _event(node: object) -> Mapping[str, object]:
    if not isinstance(node, dict):
        raise ValueError
    return {str(name): (_number if name == "exit" else _text)(node[name]) for name in node}


def _details(node: object) -> Mapping[str, str]:
    if not isinstance(node, dict):
        raise ValueError
    return {str(name): _text(node[name]) for name in node}


def _token(node: object) -> str:
    if not (
        (text := _text(node)).isascii() and text.replace("-", "").isalnum() and len(text) <= 64
    ):
        raise ValueError  # it becomes part of a file name
    return text


# The name in the file: the attribute of Record, and its reader. Files are written in this order.
_FIELDS: dict[str, tuple[str, Callable[[object], object]]] = {
    "slug": ("slug", _text),
    "key": ("key", _text),
    "state": ("state", _text),
    "remoteId": ("remote_id", _text),
    "createdAt": ("created_at", _text),
    "attempt": ("attempt", _number),
    "attemptId": ("attempt_id", _token),
    "program": ("program", _text),
    "fingerprint": ("fingerprint", _text),
    "command": ("command", _list(_text)),
    "note": ("note", _text),
    "host": ("host", _text),
    "user": ("user", _text),
    "startedAt": ("started_at", _text),
    "endedAt": ("ended_at", _text),
    "ending": ("ending", _text),
    "exit": ("exit", _number),
    "settle": ("settle", _seconds),
    "lease": ("lease", _seconds),
    "nonce": ("nonce", _text),
    "verified": ("verified", _flag),
    "outputDropped": ("output_dropped", _flag),
    "output": ("output", lambda node: _text(node).encode()),
    "outputBase64": ("output", lambda node: binascii.a2b_base64(_text(node), strict_mode=True)),
    _DETAILS: ("details", _details),
    "history": ("history", _list(_event)),
}
# In a file that a person wrote, only these fields are read. The others are kept as that person's
# own, even if idemrun uses the same names.
_BY_HAND = ("slug", "key", "remoteId", "createdAt")


def _output_field(output: bytes) -> dict[str, str]:
    if len(output) <= _LONG_OUTPUT:
        with suppress(UnicodeDecodeError):
            return {"output": output.decode()}
    return {"outputBase64": binascii.b2a_base64(output, newline=False).decode()}


def fields(record: Record) -> dict[str, object]:
    found: dict[str, object] = {"version": VERSION}
    for name, (attribute, _) in _FIELDS.items():
        value = getattr(record, attribute)
        if name == "remoteId" and record.state == DONE:
            found[name] = value or ""
        elif name == "output" and value is not None:
            found.update(_output_field(value))
        elif name == _DETAILS:
            if value:
                found[name] = {"attemptId": record.attempt_id or "", **value}
        elif attribute != "output" and value is not None:
            found[name] = value
    for name, value in record.extra.items():
        if name in _FIELDS or name == "version":
            while name in _FIELDS or name in record.extra:
                name = f"own-{name}"
        found[name] = value
    return found


def _seal(state: str, body: bytes) -> bytes:
    return b"# seal v%d %b %08x\n" % (VERSION, state.encode(), binascii.crc32(body))


def encode(record: Record) -> bytes:
    """The bytes of a record's file.

    Raises TooLarge if `decode` would refuse them, or if the record is an intent that leaves no room
    for its result.
    """
    found, share = fields(record), 2 if record.state == ATTEMPTING else 1
    # A record that only idemrun wrote stays far below this limit. A person's own fields can pass
    # it, because their YAML aliases are written out in full.
    if (
        _nodes(record.extra) + 2 * sum(map(len, record.history))
        > plain_yaml.MAX_NODES // 4 // share
    ):
        raise TooLarge(record.slug)
    # One emoji would make a reader hold every character of a long record in four bytes.
    body = plain_yaml.dump(found, only_ascii=len(record.output or b"") > _LONG_OUTPUT)
    data = body + _seal(record.state, body)
    if len(data) > MAX_SIZE // share or len(record.command or ()) > plain_yaml.MAX_NODES // 2:
        raise TooLarge(record.slug)
    return data


def _nodes(value: object) -> int:
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_nodes, value.values()))
    return 1 + sum(map(_nodes, value)) if isinstance(value, list) else 1


def _sealed_body(data: bytes) -> tuple[str, bytes] | None:
    """The state in the last line and all before that line, if its checksum shows no edit."""
    cut = data.rfind(b"\n", 0, -1) + 1
    body, state = data[:cut], data[cut:].removeprefix(b"# seal v1 ")[:-10].decode("latin-1")
    return (state, body) if state in STATES and data[cut:] == _seal(state, body) else None


def sealed_state(data: bytes) -> str | None:
    """`done` or `cleared` if the last line's checksum shows that the file is unedited, else None.

    A survey can then count the record without parsing it. `skip.py` reads the same line.
    """
    sealed = _sealed_body(data)
    return sealed[0] if sealed and sealed[0] in (DONE, CLEARED) else None


def decode(data: bytes, slug: str, location: str) -> Record:
    if len(data) <= _LONG_OUTPUT and (sealed := _sealed_body(data)):
        with suppress(ValueError):  # the full parser will say on which line the mistake is
            document = plain_yaml.load(sealed[1].decode())
            if document and "state" in document:
                return _record(document, slug)
    from idemrun.system import yamltext

    try:
        if len(data) > MAX_SIZE:
            raise ValueError("it is larger than 32 MiB")
        return _record(yamltext.load(data.decode().removeprefix("\ufeff")), slug)
    except UnicodeError:
        raise Unreadable(location, "it is not UTF-8 text") from None
    except yamltext.Malformed as error:
        raise Unreadable(location, f"line {error.line}: {error}") from None
    except ValueError as error:
        raise Unreadable(location, str(error)) from None


def _record(document: object, slug: str) -> Record:
    if document is None:
        raise ValueError("it is empty")
    if not isinstance(document, dict):
        raise ValueError("it is not a list of `name: value` fields")
    # Otherwise `version` is a person's own field, such as the version that was released.
    is_ours = "state" in document or str(document.get("version")).isdigit()
    version = document.pop("version", None) if is_ours else None
    if version not in (None, str(VERSION)):
        raise ValueError(
            f"it has version {version}, and this idemrun reads version {VERSION}; "
            "if a newer one wrote it, upgrade idemrun"
        )
    known = _FIELDS if "state" in document else _BY_HAND
    values: dict[str, object] = {"slug": slug, "state": DONE}
    for name in document.keys() & known:
        attribute, read = _FIELDS[name]
        try:
            values[attribute] = read(document[name])
        except ValueError:
            line = getattr(document[name], "line", "?")
            raise ValueError(f"line {line}: {name} is not valid") from None
    if values["state"] not in STATES:
        raise ValueError(f"its state {values['state']!r} is not one of {', '.join(STATES)}")
    remote_id = document.get("remoteId")
    if "state" not in document and not (remote_id or getattr(remote_id, "quoted", False)):
        raise ValueError('it has no state and no remoteId (for done with no id, write "")')
    if values["slug"] != slug:  # so that the owner check sees a case-folded or copied file
        values.setdefault("key", values["slug"])
    if isinstance(details := values.get("details"), dict):
        # An older idemrun copies this field into later attempts, so details that name another
        # attempt are dropped.
        values["details"] = (
            details if details.pop("attemptId", None) == values.get("attempt_id", "") else {}
        )
    extra = {str(name): value for name, value in document.items() if name not in known}
    return Record(**{**values, "slug": slug, "extra": extra})  # type: ignore[arg-type]
