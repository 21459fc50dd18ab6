"""JSON in which equal values have one spelling. Keys are made from it, so it must never change."""

import json


def canonical(value: object) -> str:
    """`value` as compact JSON with sorted names.

    Raises ValueError if JSON cannot hold the value, or would give it the spelling of a different
    one.
    """
    try:
        return json.dumps(
            _normalized(value), sort_keys=True, separators=(",", ":"), allow_nan=False
        )
    except RecursionError:
        raise ValueError("it is nested too deeply, or holds itself") from None


def _normalized(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value  # 1.0 may come back from JSON as 1
    if isinstance(value, list) or type(value) is tuple:  # not a NamedTuple: it would lose its names
        return [_normalized(item) for item in value]
    if isinstance(value, dict):
        if not all(isinstance(name, str) for name in value):
            raise ValueError("it has a dict with a key that is not a str")
        return {name: _normalized(item) for name, item in value.items()}
    if value is None or isinstance(value, str | int):
        return value
    raise ValueError(f"JSON has no {type(value).__name__}")
