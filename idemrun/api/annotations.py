"""Writing a typed value as JSON, and building it again from a function's annotation.

The type always comes from the code that is running. Nothing that was stored can name one.
"""

import functools
import inspect
import json
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from idemrun.api import spelling, typed_values
from idemrun.api.json_form import json_form, refuse_if_unwritable

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_PLAIN = (
    *(*typed_values.SCALARS, dict, list, tuple, abc.Mapping, abc.MutableMapping, abc.Sequence),
    *(Any, object, Union, UnionType, Ellipsis),
)


class Annotation:
    """The type that `find` gives, if any. It is asked on first use, when its names are defined."""

    def __init__(self, find: Callable[[], Any]) -> None:
        self._find = find

    @functools.cached_property
    def _adapter(self) -> "TypeAdapter[Any] | None":
        # An annotation can be any expression, and so can raise anything.
        with suppress(Exception):
            if (hint := self._find()) is not None:
                from pydantic import TypeAdapter

                adapter: TypeAdapter[Any] = TypeAdapter(hint)
                adapter.rebuild()
                return adapter
        return None

    def names_a_type(self) -> bool:
        """Whether the annotation names a type beyond JSON that pydantic knows. This can be slow."""
        return self._adapter is not None

    def has_gap(self) -> bool:
        """Whether it leaves the type of some part open, as `tuple[Receipt, dict]` does."""
        return self.names_a_type() and _has_gap(self._find())

    def written(self, value: object) -> bytes:
        """Raises an exception if `rebuilt` would give back something that is not the value."""
        if self._adapter is None:
            return json_form(value)
        refuse_if_unwritable(value)
        text = self._adapter.dump_json(value, by_alias=False, round_trip=True, warnings=False)
        with suppress(ValueError):
            again = self.rebuilt(text)
            if again == value or spelling.spelled(again) == spelling.spelled(value):
                return text
        raise ValueError(
            f"its JSON would not give an equal {type(value).__name__} again, as happens with an "
            "excluded field, or an annotation that names another class"
        )

    def rebuilt(self, text: bytes | str) -> Any:
        """Raises ValueError if the text does not fit the annotation."""
        if self._adapter is None:
            return json.loads(text)
        return self._adapter.validate_json(text, by_alias=False, by_name=True)


def of_result(function: Callable[..., object] | None) -> Annotation:
    def find() -> object:
        hint = _hint(function, "return") if function else Any
        return None if _is_plain(hint) else hint

    return Annotation(find)


def of_parameter(function: Callable[..., object], name: str, sample: object) -> Annotation:
    """If the parameter has no annotation that can be used, the class of `sample` stands for one."""

    def find() -> object:
        with suppress(Exception):
            if (hint := _hint(function, name)) not in (Any, object):
                return hint
        return type(sample)

    return Annotation(find)


def _hint(function: Callable[..., object], name: str) -> object:
    """Only this annotation is looked up, as another may name what only a type checker imports."""
    while isinstance(function, functools.partial):
        function = function.func
    signature = inspect.signature(function)
    is_result = name == "return"
    given = signature.return_annotation if is_result else signature.parameters[name].annotation
    if given is signature.empty:
        return Any
    plain = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    enclosing = {}  # for a class that is local to a function
    for variable, cell in zip(plain.__code__.co_freevars, plain.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            enclosing[variable] = cell.cell_contents
    holder = SimpleNamespace(__annotations__={name: given})
    return get_type_hints(holder, plain.__globals__, enclosing, include_extras=True)[name]


def _is_plain(hint: object) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _is_plain(arguments[0])
    if origin is Literal:
        return all(type(value) in typed_values.SCALARS for value in arguments)
    if isinstance(hint, TypeVar) or hint is typed_values.base_model():
        return True
    return (origin or hint) in _PLAIN and all(map(_is_plain, arguments))


def _has_gap(hint: object) -> bool:
    if arguments := get_args(hint):
        return any(map(_has_gap, arguments))
    return isinstance(hint, type) and _is_plain(hint) and hint not in typed_values.SCALARS
