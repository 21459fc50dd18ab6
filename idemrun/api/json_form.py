"""The JSON of a typed value that will not be built again, as pydantic would write it.

This runs between an effect and its record, where an import would delay the record. So the usual
classes of the standard library are written here. A program that has a model has imported pydantic.
"""

import dataclasses
import json
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any

from idemrun.api import typed_values


def refuse_if_unwritable(value: object) -> None:
    if typed_values.holds_iterator(value):
        raise ValueError("it holds an iterator, which can be read only once")
    if typed_values.holds_secret(value):
        raise ValueError("it holds a secret, which JSON would mask or give away")


def json_form(value: object) -> bytes:
    refuse_if_unwritable(value)
    with suppress(TypeError):
        return json.dumps(value, default=_plainer, allow_nan=False).encode()
    from pydantic_core import to_json

    text = to_json(value)
    json.loads(text, parse_constant=_refuse_constant)
    return text


def _plainer(value: Any) -> object:
    kind = type(value)
    if kind in (datetime, date, time):
        text: str = value.isoformat()
        return text.removesuffix("+00:00") + "Z" if text.endswith("+00:00") else text
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal | PurePath) or kind.__module__ == "uuid":
        return str(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if dataclasses.is_dataclass(kind) and not hasattr(kind, "__pydantic_serializer__"):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    raise TypeError


def _refuse_constant(name: str) -> None:
    raise ValueError(f"JSON has no {name}")
