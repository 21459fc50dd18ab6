"""Looking inside the values that JSON has no place for: models, dataclasses, sets and the like.

A value can be one of pydantic's only if the program has imported pydantic, so this never does.
"""

import dataclasses
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from types import MappingProxyType, NoneType
from typing import Any

SCALARS = (str, int, float, bool, NoneType)
MAPPINGS = (dict, MappingProxyType)  # not every Mapping: one may stand for a whole database
_CONTAINERS = (list, dict, set, frozenset, tuple, deque)


class _NoModel:
    """Stands for pydantic's `BaseModel` in a program that has not imported it."""


def base_model() -> type:
    return getattr(sys.modules.get("pydantic.main"), "BaseModel", _NoModel)


def is_model(value: object) -> bool:
    return isinstance(value, base_model())


def is_plain_model(value: Any) -> bool:
    """Whether it is a model that iterates over its fields, and not, say, over pages of results."""
    return is_model(value) and type(value).__iter__.__module__ == "pydantic.main"


def is_secret(value: object) -> bool:
    """Whether it is pydantic's `SecretStr`, or anything else that is opened in the same way."""
    return hasattr(type(value), "get_secret_value")


def is_unordered(value: object) -> bool:
    return isinstance(value, set | frozenset) and len(value) > 1


def fields(value: Any) -> dict[str, object] | None:
    """The fields of a model, a dataclass or a named tuple, with those that pydantic would drop."""
    if is_model(value):
        declared = {name: v for name, v in vars(value).items() if name in type(value).model_fields}
        own = {**(value.__pydantic_private__ or {}), **declared}
        extra = (value.model_extra or {}).items()  # one may be named as a field that has an alias
        return own | {f"**{name}" if name in own else name: v for name, v in extra}
    if dataclasses.is_dataclass(type(value)):
        names = (field.name for field in dataclasses.fields(value) if field.compare)
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return None


def field_defaults(value: Any) -> Mapping[str, object]:
    """The default of each field, for a value of which `fields` gives the fields."""
    if is_model(value):
        declared = {**type(value).__private_attributes__, **type(value).model_fields}
    elif dataclasses.is_dataclass(type(value)):
        declared = {field.name: field for field in dataclasses.fields(value)}
    else:
        return dict(value._field_defaults)
    # Any other factory may give a new value each time, as a clock does, and so is no default.
    return {
        name: field.default_factory() if field.default_factory in _CONTAINERS else field.default
        for name, field in declared.items()
    }


def parts(value: object) -> Iterator[object]:
    """The value and all that it holds, at any depth, apart from text and numbers."""
    pending: list[Any] = [value]
    seen: dict[int, object] = {}  # it keeps each part alive, so that no id is used again
    while pending:
        if type(part := pending.pop()) in SCALARS or id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if isinstance(part, MAPPINGS):
            pending += (*part.keys(), *part.values())
        elif isinstance(part, list | tuple | set | frozenset | deque):
            pending += part
        elif is_model(part):
            pending += (*vars(part).values(), part.model_extra)
        elif dataclasses.is_dataclass(type(part)):
            pending += (getattr(part, field.name, None) for field in dataclasses.fields(part))


def holds_secret(value: object) -> bool:
    return any(map(is_secret, parts(value)))


def holds_iterator(value: object) -> bool:
    """pydantic would use an iterator up in writing it, and that includes an open file."""
    return any(isinstance(part, Iterator) for part in parts(value))
