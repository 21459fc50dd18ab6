"""From the arguments of a call to its key.

What goes into a derived key must never change, or finished actions would run again.
"""

import functools
import inspect
import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from string import Formatter
from typing import Any, NamedTuple

from idemrun.core import keys
from idemrun.core.canonical import canonical
from idemrun.core.errors import Refused

Arguments = tuple[tuple[Any, ...], Mapping[str, Any]]


class Name(NamedTuple):
    key: str
    fingerprint: str | None = None
    lenient: bool = False  # the key is derived, so other arguments under it get no warning


class _KeyFormatter(Formatter):
    """Fills `{name}` in a key, and refuses a value that is blank or has no stable text."""

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> Any:
        value, used = super().get_field(field_name, args, kwargs)
        if value is None or (isinstance(value, str) and not value.strip()):
            raise ValueError(f"{{{field_name}}} is blank")
        # A value with no __str__ is shown by its repr, which may differ from run to run.
        kind: Any = type(value)
        if not isinstance(value, int | float) and kind.__str__ is object.__str__:
            raise ValueError(f"{{{field_name}}} is a {kind.__name__}, which has no text of its own")
        return value, used


class Naming:
    """How the calls of one function are told apart."""

    def __init__(
        self,
        function: Callable[..., object],
        key: str | None,
        task: str | None,
        step: str | None,
        content: Callable[..., str] | None,
    ) -> None:
        if key is not None and (task, step, content) != (None, None, None):
            raise Refused("key= cannot be given together with task=, step= or content=")
        if key is None and step is None:
            raise Refused("no key: name the action with key=, or with task= and step=")
        if not all(text is None or isinstance(text, str) for text in (key, task, step)):
            raise Refused("key=, task= and step= must each be a str")
        if content is not None and not callable(content):
            raise Refused("content= must be a function of the arguments that gives text")
        self._key, self._task, self._step, self._content = key, task, step, content
        self._fixed: Arguments = ((), {})
        if isinstance(function, functools.partial):  # its arguments count like any others
            self._fixed = function.args, function.keywords
            function = function.func
        self._signature = inspect.signature(function)
        self._defaults: dict[str, str] = {}  # as they are now: a list may be changed later
        for name, parameter in self._signature.parameters.items():
            with suppress(ValueError):
                self._defaults[name] = canonical(parameter.default)
        if key is not None:
            self._refuse_unknown_fields(key)

    def _refuse_unknown_fields(self, key: str) -> None:
        parameters = self._signature.parameters
        try:
            fields = [field for _, field, _, _ in Formatter().parse(key) if field is not None]
        except ValueError as error:
            raise Refused(f"key= is not a format string: {error}") from None
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for field in fields:
                if re.split(r"[.\[]", field)[0] not in parameters:
                    raise Refused(f"key= has {{{field}}}, but the function has no such parameter")

    def name(self, arguments: Arguments, strict: bool) -> Name:
        args, kwargs = (*self._fixed[0], *arguments[0]), {**self._fixed[1], **arguments[1]}
        bound = self._signature.bind(*args, **kwargs)  # a TypeError is the caller's
        by_arguments = self._key is None and self._content is None
        text = canonical_arguments(self._given(bound), self._defaults, strict or by_arguments)
        if self._key is not None:
            return Name(self._filled(self._key, bound), fingerprint(text))
        task = os.environ.get("IDEMRUN_TASK") if self._task is None else self._task
        if task is None:
            raise Refused("step= needs task=, or IDEMRUN_TASK in the environment")
        content = self._content(*arguments[0], **arguments[1]) if self._content else text
        if not isinstance(content, str) or not content.strip():
            raise Refused("content= must give text that is not blank")
        key = keys.derived(task, self._step or "", content.encode(errors="surrogatepass"))
        return Name(key, fingerprint(text), lenient=True)

    def _given(self, bound: inspect.BoundArguments) -> dict[str, object]:
        """The arguments by parameter name, so that it does not matter how each was passed."""
        given, extra = {}, {}
        for name, value in bound.arguments.items():
            parameter = self._signature.parameters[name]
            if parameter.kind is parameter.VAR_KEYWORD:
                extra = value
            elif value is not parameter.default or name in self._defaults:
                given[name] = value
        taken = self._signature.parameters
        return given | {f"**{name}" if name in taken else name: extra[name] for name in extra}

    def _filled(self, key: str, bound: inspect.BoundArguments) -> str:
        bound.apply_defaults()
        try:
            return _KeyFormatter().vformat(key, (), {**bound.kwargs, **bound.arguments})
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise Refused(f"the key {key!r} cannot be filled: {error}") from None


def canonical_arguments(
    given: Mapping[str, object], defaults: Mapping[str, str], whole: bool
) -> str:
    """The arguments that differ from their defaults, as a canonical JSON object.

    An argument that is not JSON is refused if `whole` is true, and is otherwise left out.
    """
    members = []
    for name in sorted(given):
        try:
            text = canonical(given[name])
        except ValueError as error:
            if whole:
                raise Refused(
                    f"the argument {name} is not JSON, so it cannot tell calls apart: {error}",
                    "Say what identifies the action with key= or content=, and without strict=.",
                ) from None
            continue
        if text != defaults.get(name):
            members.append(f"{canonical(name)}:{text}")
    return f"{{{','.join(members)}}}"


def fingerprint(arguments: str) -> str:
    return "sha256:" + keys.digest(arguments.encode())


def positional(values: Collection[object]) -> dict[str, object]:
    return {str(at): value for at, value in enumerate(values)}
