"""Durations, sizes, exit statuses and times, as people write them."""

import re
from time import gmtime, strftime

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001, "": 1}
_BYTES = {"": 1, "K": 1024, "M": 1024 * 1024}
MAX_KEPT_OUTPUT = 4 * _BYTES["M"]


def duration(text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)(ms|[smhd]|)", text)
    if not match:
        raise ValueError("expected a duration such as 500ms, 30s, 5m, 2h or 90d")
    return float(match[1]) * _SECONDS[match[2]]


def positive_duration(text: str) -> float:
    if not (seconds := duration(text)):
        raise ValueError("expected a duration longer than zero")
    return seconds


def output_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9})(?:([KM])I?)?B?", text.upper())
    if not match or (size := int(match[1]) * _BYTES[match[2] or ""]) > MAX_KEPT_OUTPUT:
        raise ValueError("expected a size from 0 to 4M, such as 500, 64K or 1M")
    return size


def whole_number(text: str, low: int, high: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not low <= int(text) <= high:
        raise ValueError(f"expected a whole number from {low} to {high}")
    return int(text)


def statuses(text: str) -> frozenset[int]:
    found: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,3})(?:-([0-9]{1,3}))?\s*", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= 255:
            raise ValueError("expected exit statuses from 1 to 255, such as 6,7 or 64-69")
        found.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return frozenset(found)


def span(seconds: float) -> str:
    """A duration rounded for reading: `3h`, `4.5s`."""
    for unit in "dhm":
        if seconds >= 2 * _SECONDS[unit]:
            return f"{int(seconds // _SECONDS[unit])}{unit}"
    return f"{round(max(seconds, 0), 2 if seconds < 1 else 1 if seconds < 10 else 0):g}s"


def timestamp(moment: float, milliseconds: bool = False) -> str:
    """The time in UTC, as in 2026-12-25T09:30:00Z."""
    seconds, microseconds = divmod(round(moment * 1_000_000), 1_000_000)
    fraction = f".{microseconds // 1000:03}" if milliseconds else ""
    return f"{strftime('%Y-%m-%dT%H:%M:%S', gmtime(seconds))}{fraction}Z"


def moment(text: str | None) -> float | None:
    """The time that `text` names, in UTC unless it says otherwise. None if it names none."""
    from datetime import UTC, datetime

    try:
        parsed = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
