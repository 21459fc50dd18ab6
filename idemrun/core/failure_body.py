"""Recognising the JSON with which a server reports a failure under a 2xx status."""

import json
import re

# What curl's --include, or --dump-header to stdout, puts before the body.
_HEADS = re.compile(rb"(?:HTTP/[\d.]+ +\d{3}[^\n]*\n(?:[^\r\n][^\n]*\n)*+\r?\n)*+")
# What those options put after it, if the server sends trailers.
_TRAILERS = re.compile(r"(?:[\w-]++:[^\n]*+\n)++\s*")
_FIELD_NAMES = (b'"ok"', b'"success"', b'"errors"')
_FAILURE_WORDS = re.compile(rb'"(?:ok|success)"\s*:\s*false|"errors"\s*:\s*\[\s*[^\s\]]')


def says_failed(printed: bytes, is_mixed: bool = False) -> bool:
    """Whether the body in `printed` is like Slack's `"ok": false`, or GraphQL's `errors` alone.

    A body that `is_mixed` with curl's own remarks may not be JSON. Then those words count anywhere.
    """
    if not any(name in printed for name in _FIELD_NAMES):
        return False
    heads = _HEADS.match(printed)
    assert heads
    try:
        body = _without_trailers(printed[heads.end() :])
    except (ValueError, RecursionError):
        return is_mixed and bool(_FAILURE_WORDS.search(printed))
    if not isinstance(body, dict):
        return False
    if body.get("ok") is False or body.get("success") is False:
        return True
    # Errors beside a result are a partial success, which has had an effect.
    has_no_result = body.get("data", True) is None or body.keys() <= {"errors", "extensions"}
    return isinstance(errors := body.get("errors"), list) and bool(errors) and has_no_result


def _without_trailers(text: bytes) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if not _TRAILERS.fullmatch(error.doc, error.pos):
            raise
        return json.loads(error.doc[: error.pos])
