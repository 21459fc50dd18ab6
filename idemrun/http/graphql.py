"""Telling a GraphQL query, which is a read that is sent by POST, from any other body."""

import json
import re
from urllib.parse import parse_qsl

_FIELDS = {"query", "variables", "operationName", "extensions"}
_TOKEN = re.compile(r'"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\n\r]*|\w+|[^\s,]', re.S)
_HEADING = re.compile(
    r"(?:(query|mutation|subscription)(?: (\w+))?|(fragment) \w+ on \w+)?(?: @ \w+)*"
)


def is_query(body: bytes, content_type: str) -> bool:
    text = body.decode(errors="replace")
    if content_type.lower().partition(";")[0].strip() == "application/graphql":
        return _is_read_only({"query": text})
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = dict(parse_qsl(text))
    return bool(value) and all(map(_is_read_only, value if isinstance(value, list) else [value]))


def _is_read_only(request: object) -> bool:
    if not isinstance(request, dict) or not request.keys() <= _FIELDS:
        return False
    if not isinstance(query := request.get("query"), str):
        return False
    chosen = request.get("operationName")
    kinds = [kind for kind, name in _operations(query) if not chosen or name == chosen]
    return bool(kinds) and "mutation" not in kinds


def _operations(document: str) -> list[tuple[str, str | None]]:
    """The kind and name of each operation in the document. Empty if it is not GraphQL."""
    found, heading, depth = [], list[str](), 0
    tokens = [token for token in _TOKEN.findall(document) if not token.startswith("#")]
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token == "{" and not depth:
            said = _HEADING.fullmatch(" ".join(heading))
            if not said or not re.match(r"[_A-Za-z.]", following):
                return []
            if not said[3]:
                found.append((said[1] or "query", said[2]))
            heading = []
        if token in ("{", "(", "}", ")"):
            depth += 1 if token in "{(" else -1
        elif not depth:
            heading.append(token)
    return [] if depth or heading else found
