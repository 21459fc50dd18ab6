"""Recognising the JSON with which a server reports a failure under a 2xx status."""

import json
import re

# What curl's --include, or --dump-header to stdout, puts before the body.
_HEADS = re.compile(rb"(?:HTTP/[\d.]+ +\d{3}[^\n]*\n(?:[^\r\n][^\n]*\n)*+\r?\n)*+")
_FIELD_NAMES = (b'"ok"', b'"success"', b'"errors"')


def says_failed(printed: bytes) -> bool:
    """Whether the body in `printed` is like Slack's `"ok": false`, or GraphQL's `errors` alone."""
    if not any(name in printed for name in _FIELD_NAMES):
        return False
    heads = _HEADS.match(printed)
    assert heads
    try:
        body = json.loads(printed[heads.end() :])
    except (ValueError, RecursionError):
        return False
    if not isinstance(body, dict):
        return False
    if body.get("ok") is False or body.get("success") is False:
        return True
    # Errors beside a result are a partial success, which has had an effect.
    has_no_result = body.get("data", True) is None or body.keys() <= {"errors", "extensions"}
    return isinstance(errors := body.get("errors"), list) and bool(errors) and has_no_result
