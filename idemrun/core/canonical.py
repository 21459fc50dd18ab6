"""JSON in which equal values have one spelling. It goes into keys, so it is frozen."""

import json


def canonical(value: object) -> str:
    """Raises ValueError for what is not JSON, or would pass for something else as JSON."""
    try:
        return json.dumps(_plain(value), sort_keys=True, separators=(",", ":"), allow_nan=False)
    except RecursionError:
        raise ValueError("it is nested too deeply, or holds itself") from None


def _plain(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value  # 1.0 may come back from JSON as 1
    if isinstance(value, list) or type(value) is tuple:  # a NamedTuple means more
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(name, str) for name in value):
            raise ValueError("it has a dict with a key that is not a str")
        return {name: _plain(item) for name, item in value.items()}
    if value is None or isinstance(value, str | int):
        return value
    raise ValueError(f"JSON has no {type(value).__name__}")
