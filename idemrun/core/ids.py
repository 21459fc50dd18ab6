"""Finding the remote id, or a pattern, in what a command or a check printed."""

import re
from collections.abc import Callable

MAX_LINE = 200
MAX_ID = 1024
WINDOW = 1024 * 1024  # of a longer output, this much of each end is searched
_LAST_LINES = 64 * 1024  # how much is cleaned of escapes, so that the record is not delayed
# What a terminal acts on and does not show (ECMA-48): a control sequence, a string such as a
# title or a link's target, or a short escape.
_ESCAPE = rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"

Finder = Callable[[bytes], str | None]  # any error that it raises means "no id"


def usable(text: str | None, limit: int = MAX_ID) -> str | None:
    """`text` without the space around it, or None if it cannot serve as an id."""
    # An id must survive being an argument, an environment variable and UTF-8.
    text = (text or "").strip()
    if not text or len(text) > limit:
        return None
    return text if text.isprintable() or not re.search(r"[\x00\ud800-\udfff]", text) else None


def _without_escapes(output: bytes) -> bytes:
    return re.sub(_ESCAPE, b"", output) if b"\x1b" in output else output


def _clean_id(text: str) -> str | None:
    return usable(text) and usable(_without_escapes(text.encode()).decode(errors="surrogateescape"))


def last_line(output: bytes) -> str | None:
    """The last line that is not blank, as a terminal would show it. This is the default id."""
    output = output.rstrip()
    output = _without_escapes(output[output.rfind(b"\n", 0, -_LAST_LINES) + 1 :]).rstrip()
    start = max(output.rfind(b"\n"), output.rfind(b"\r")) + 1
    return usable(output[start:].decode(errors="surrogateescape"), MAX_LINE)


def _compiled(source: str) -> re.Pattern[str]:
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):  # warnings about future Pythons' syntax
            return re.compile(source, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


class Matcher:
    """A test for a pattern in an output, as a terminal would show it or as it was printed."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self.pattern = pattern

    def __call__(self, output: bytes) -> bool:
        shown = _without_escapes(output).replace(b"\r\n", b"\n")
        forms = (shown,) if len(shown) == len(output) else (shown, output)
        return any(self.pattern.search(form.decode(errors="surrogateescape")) for form in forms)


def matcher(source: str) -> Matcher:
    pattern = _compiled(source)
    if pattern.search(""):
        raise ValueError("it matches empty text, so it says nothing (an unset variable?)")
    # In a batch this would be left as it is, so a refusal would go unseen and count as done.
    if name := re.search(
        r"(?<!\\)(?<!\\N)\{[^\W\d][\w .-]*(?::(?:json|url|lower|exact))?\}", source
    ):
        raise ValueError(f"{name[0]} is not filled in here; for the braces, write \\{name[0]}")
    return Matcher(pattern)


def by_regex(source: str) -> Finder:
    pattern = _compiled(source)

    def find(output: bytes) -> str | None:
        match = pattern.search(_without_escapes(output).decode(errors="surrogateescape"))
        if not match and b"\x1b" in output:  # the pattern may spell out an escape
            match = pattern.search(output.decode(errors="surrogateescape"))
            match = match if match and "\x1b" in match[0] else None
        return _clean_id(match[1 if pattern.groups else 0] or "") if match else None

    return find


def by_json(source: str) -> Finder:
    import json

    import jmespath

    try:
        path = jmespath.compile(source)
    except (ValueError, RecursionError):
        raise ValueError("not a JMESPath expression, such as id or items[0].id") from None

    def find(output: bytes) -> str | None:
        if len(output) > WINDOW:
            return None
        value = path.search(json.loads(_without_escapes(output).decode().removeprefix("\ufeff")))
        return _clean_id(str(value)) if type(value) in (str, int, float) else None

    return find
