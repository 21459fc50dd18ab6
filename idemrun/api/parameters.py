"""Matching the arguments of a call to the parameters of its function."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Any

from idemrun.core.errors import Refused

Arguments = tuple[tuple[Any, ...], Mapping[str, Any]]


class Parameters:
    """The parameters of one function. The arguments in a `functools.partial` count too."""

    def __init__(self, function: Callable[..., object], ignore: Collection[str] = ()) -> None:
        self.function = function
        self._fixed: Arguments = ((), {})
        if isinstance(function, functools.partial):
            self.function, self._fixed = function.func, (function.args, function.keywords)
        self.signature = inspect.signature(self.function)
        if isinstance(ignore, str) or not isinstance(ignore, Collection):
            raise Refused('ignore= must be a list of names, such as ["self"]')
        for name in ignore:
            if not isinstance(name, str) or not self.takes(name):
                raise Refused(f"ignore= has {name!r}, but the function has no such parameter")
        self.ignored = frozenset(ignore)

    def takes(self, name: str) -> bool:
        return name in self.signature.parameters or _has(self.signature, Parameter.VAR_KEYWORD)

    def fixed(self) -> dict[str, Any]:
        """The arguments that a `functools.partial` holds, apart from those that are ignored."""
        held = self.signature.bind_partial(*self._fixed[0], **self._fixed[1]).arguments
        return {name: value for name, value in held.items() if name not in self.ignored}

    def bound(self, arguments: Arguments) -> inspect.BoundArguments:
        """Raises TypeError, as the function would, if the arguments do not fit."""
        args, kwargs = (*self._fixed[0], *arguments[0]), {**self._fixed[1], **arguments[1]}
        return self.signature.bind(*args, **kwargs)

    def by_name(self, arguments: Arguments) -> dict[str, Any]:
        """Every argument, however it was passed, and the default of each that was left out."""
        bound = self.bound(arguments)
        bound.apply_defaults()
        named: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            is_extra = self.signature.parameters[name].kind is Parameter.VAR_KEYWORD
            named = {**value, **named} if is_extra else {**named, name: value}
        return named

    def positional_names(self, count: int) -> list[str]:
        """The parameter that each of a call's positional arguments goes to."""
        names: list[str] = []
        for name, parameter in self.signature.parameters.items():
            many = parameter.kind is Parameter.VAR_POSITIONAL
            names += [name] * (len(self._fixed[0]) + count if many else 1)
        return names[len(self._fixed[0]) :][:count]

    def pass_by_name(self, callee: Callable[..., object], arguments: Arguments) -> object:
        """Call `callee` with the arguments that it names, since frameworks differ in passing them.

        If it needs another name, or takes arguments by position, it gets them as they were passed.
        """
        named, signature = self.by_name(arguments), inspect.signature(callee)
        if not _has(signature, Parameter.VAR_KEYWORD):
            named = {name: value for name, value in named.items() if name in signature.parameters}
        if _fits(signature, named):
            return callee(**named)
        return callee(*arguments[0], **arguments[1])


def _has(signature: inspect.Signature, kind: object) -> bool:
    return any(parameter.kind is kind for parameter in signature.parameters.values())


def _fits(signature: inspect.Signature, named: Mapping[str, object]) -> bool:
    try:
        signature.bind(**named)
    except TypeError:
        return False
    return not _has(signature, Parameter.VAR_POSITIONAL)
