"""JSON-RPC messages. Numbers are Decimals, so that none is changed by passing through."""

import json
from decimal import Decimal
from typing import Any, NamedTuple

Json = dict[str, Any]

RESERVED = "io.modelcontextprotocol/"  # how the protocol's own names in `_meta` begin
VERSION = f"{RESERVED}protocolVersion"
PARSE_ERROR, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32602, -32603
UNSUPPORTED_VERSION = -32022
# The errors that the protocol sends before a tool runs: headers that do not fit, a capability that
# the client lacks, that version, and a URL that the user must visit first. JSON-RPC's own codes are
# not among them, since a tool may pass one on from a request that it made after its effect.
BEFORE_THE_TOOL = (-32020, -32021, UNSUPPORTED_VERSION, -32042)

_plain = json.JSONEncoder(ensure_ascii=False).encode


class Read(NamedTuple):
    value: Any
    ambiguous: bool  # an object repeats a name, of which the last counts here


def read(line: bytes) -> Read | None:
    """Parse a line as leniently as any client or server might. Returns None if it is not JSON."""
    ambiguous = False

    def made(pairs: list[tuple[str, Any]]) -> Json:
        nonlocal ambiguous
        fields = dict(pairs)
        ambiguous |= len(fields) < len(pairs)
        return fields

    try:
        value = json.loads(
            line.decode("utf-8-sig", "replace"),
            strict=False,
            object_pairs_hook=made,
            parse_int=Decimal,
            parse_float=Decimal,
        )
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return Read(value, ambiguous)


def encode(value: object, canonical: bool = False) -> bytes:
    """`value` as JSON.

    The `canonical` form is the same for equal values. Keys are made from it, so it must never
    change.
    """

    def text(value: object) -> str:
        if isinstance(value, dict):
            names = sorted(value) if canonical else value
            return "{" + ",".join([f"{_plain(name)}:{text(value[name])}" for name in names]) + "}"
        if isinstance(value, list):
            return "[" + ",".join([text(item) for item in value]) + "]"
        if isinstance(value, Decimal):
            return _shortest(value) if canonical else str(value)
        return _plain(value)

    return text(value).encode(errors="backslashreplace")  # which is JSON for half a surrogate pair


def _shortest(number: Decimal) -> str:
    """The number without trailing zeros. `Decimal.normalize` is not used, because it rounds."""
    sign, digits, exponent = number.as_tuple()
    kept = tuple(bytes(digits).rstrip(b"\0"))
    if not kept:
        return "0"
    number = Decimal((sign, kept, int(exponent) + len(digits) - len(kept)))
    return format(number, "f" if abs(number.adjusted()) < 100 else "e")


def part(value: object, *path: str) -> Json:
    """The JSON object at `path` inside `value`, or an empty one if there is no object there."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def depth(value: object) -> int:
    levels, level = 0, [value]
    while nests := [each for each in level if isinstance(each, dict | list)]:
        levels += 1
        level = [
            each for nest in nests for each in (nest.values() if isinstance(nest, dict) else nest)
        ]
    return levels


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def envelope(request: Json) -> Json:
    """The params that make a request of ours use the same protocol version as this request."""
    meta = part(request, "params", "_meta")
    if VERSION not in meta:  # before 2026-07-28, `initialize` has said it all
        return {}
    return {"_meta": {name: meta[name] for name in meta if name.startswith(RESERVED)}}


def result(request: Json, value: Json) -> bytes:
    return encode({"jsonrpc": "2.0", "id": request["id"], "result": value})


def error(request: Json, code: int, message: str) -> bytes:
    fault = {"code": code, "message": message}
    return encode({"jsonrpc": "2.0", "id": request.get("id"), "error": fault})
