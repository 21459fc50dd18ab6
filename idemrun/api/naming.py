"""From the arguments of a call to its key.

What goes into a derived key or a fingerprint must never change, or finished actions would run again
or look changed.
"""

import functools
import inspect
import os
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from string import Formatter
from typing import Any, NamedTuple

from idemrun.api import spelling, typed_values
from idemrun.api.parameters import Arguments, Parameters
from idemrun.core import keys
from idemrun.core.canonical import canonical
from idemrun.core.errors import Refused
from idemrun.engine.left_out import Fact

Task = str | Callable[..., str]


class Name(NamedTuple):
    key: str
    fingerprint: str | None = None
    typed: str | None = None  # a digest of what the fingerprint leaves out
    lenient: bool = False  # the key is derived, so other arguments under it get no warning
    task: str = ""  # if the key is derived
    left_out: Collection[Fact] = ()  # what the arguments have that their derived key does not show


class _Texts(NamedTuple):
    """The spelling of each argument that differs from its default, by name."""

    json: dict[str, str]
    typed: dict[str, str]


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
        for part in typed_values.parts(value):
            if typed_values.is_secret(part) and str(part) and str(part) in str(value):
                raise ValueError(f"{{{field_name}}} has a secret, and all secrets are shown alike")
            if typed_values.is_unordered(part) and repr(part) in str(value):
                raise ValueError(f"{{{field_name}}} has a set, whose order differs from run to run")
        return value, used


class Naming:
    """How the calls of one function are told apart."""

    def __init__(
        self,
        parameters: Parameters,
        key: str | None,
        task: Task | None,
        step: str | None,
        content: Callable[..., str] | None,
    ) -> None:
        if key is not None and (task, step, content) != (None, None, None):
            raise Refused("key= cannot be given together with task=, step= or content=")
        if key is None and step is None:
            raise Refused("no key: name the action with key=, or with task= and step=")
        texts = (key, None if callable(task) else task, step)
        if not all(text is None or isinstance(text, str) for text in texts):
            raise Refused("key=, task= and step= must each be a str; task= may also be a function")
        if content is not None and not callable(content):
            raise Refused("content= must be a function of the arguments that gives text")
        self._parameters, self._key, self._task, self._content = parameters, key, task, content
        self.step = step or ""
        self._json_defaults: dict[str, str] = {}  # as they are now: a list may be changed later
        for name, parameter in parameters.signature.parameters.items():
            with suppress(ValueError):
                self._json_defaults[name] = canonical(parameter.default)
        if key is not None:
            self._refuse_unknown_fields(key)

    def _refuse_unknown_fields(self, key: str) -> None:
        try:
            fields = [field for _, field, _, _ in Formatter().parse(key) if field is not None]
        except ValueError as error:
            raise Refused(f"key= is not a format string: {error}") from None
        for field in fields:
            if not self._parameters.takes(re.split(r"[.\[]", field)[0]):
                raise Refused(f"key= has {{{field}}}, but the function has no such parameter")

    def unfilled_fields(self) -> list[tuple[str, str]]:
        """Each keyword whose text names an argument as a key would, with the argument's name."""
        return [
            (keyword, name)
            for keyword, text in (("task", self._task), ("step", self.step))
            if isinstance(text, str)
            for name in re.findall(r"\{(\w+)[^{}]*\}", text)
            if self._parameters.takes(name)
        ]

    def name(self, arguments: Arguments, strict: bool) -> Name:
        bound = self._parameters.bound(arguments)  # a TypeError is the caller's
        given, by_arguments = self._given(bound), self._key is None and self._content is None
        texts = self._without_defaults(_spelled(given, strict or by_arguments))
        if self._key is not None:
            return _fingerprinted(self._filled(self._key, bound), texts)
        task = self._task_of(arguments)
        if self._content is None:
            whole = _object(texts.json | texts.typed)
            key = keys.derived(task, self.step, whole.encode())
            left_out = spelling.left_out([given[name] for name in texts.typed])
            return Name(key, _digest(whole), task=task, left_out=left_out)
        content = self._content(*arguments[0], **arguments[1])
        if not isinstance(content, str) or not content.strip():
            raise Refused("content= must give text that is not blank")
        key = keys.derived(task, self.step, content.encode(errors="surrogatepass"))
        return _fingerprinted(key, texts)._replace(lenient=True, task=task)

    def _task_of(self, arguments: Arguments) -> str:
        if callable(self._task):
            task = self._parameters.pass_by_name(self._task, arguments)
            if not isinstance(task, str):
                raise Refused(f"task= must give a str, not {type(task).__name__}")
        elif (task := os.environ.get("IDEMRUN_TASK") if self._task is None else self._task) is None:
            raise Refused("the key needs task=, or IDEMRUN_TASK in the environment")
        return keys.checked(task, "task")

    def _given(self, bound: inspect.BoundArguments) -> dict[str, object]:
        """The arguments by parameter name, so that it does not matter how each was passed."""
        given, extra = {}, {}
        taken, ignored = self._parameters.signature.parameters, self._parameters.ignored
        for name, value in bound.arguments.items():
            if name in ignored:
                continue
            if taken[name].kind is inspect.Parameter.VAR_KEYWORD:
                extra = {name: value[name] for name in value.keys() - ignored}
            elif value is not taken[name].default or name in self._json_defaults:
                given[name] = value
        return given | {f"**{name}" if name in taken else name: extra[name] for name in extra}

    def _without_defaults(self, texts: _Texts) -> _Texts:
        def spelled_default(name: str) -> str | None:
            with suppress(KeyError, ValueError):
                return spelling.spelled(self._parameters.signature.parameters[name].default)
            return None

        return _Texts(
            {n: text for n, text in texts.json.items() if text != self._json_defaults.get(n)},
            {n: text for n, text in texts.typed.items() if text != spelled_default(n)},
        )

    def _filled(self, key: str, bound: inspect.BoundArguments) -> str:
        bound.apply_defaults()
        try:
            return _KeyFormatter().vformat(key, (), {**bound.kwargs, **bound.arguments})
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise Refused(f"the key {key!r} cannot be filled: {error}") from None


def of_plain_call(key: str, function: Callable[[], object], strict: bool) -> Name:
    """For `run`, which can see only the arguments that a `functools.partial` holds."""
    if not isinstance(function, functools.partial):
        return Name(key)
    given = {str(at): value for at, value in enumerate(function.args)} | function.keywords
    return _fingerprinted(key, _spelled(given, strict))


def _spelled(given: Mapping[str, object], whole: bool) -> _Texts:
    """An argument that has no spelling is refused if `whole` is true, and is otherwise left out."""
    texts = _Texts({}, {})
    for name, value in given.items():
        with suppress(ValueError):
            texts.json[name] = canonical(value)
            continue
        try:
            texts.typed[name] = spelling.spelled(value)
        except ValueError as error:
            if whole:
                raise Refused(
                    f"the argument {name} is not JSON, so it cannot tell calls apart: {error}",
                    "If it does not count, name it in ignore=.",
                    "Or say what identifies the action with key= or content=, and without strict=.",
                ) from None
    return texts


def _fingerprinted(key: str, texts: _Texts) -> Name:
    return Name(key, _digest(_object(texts.json)), _digest(_object(texts.typed)))


def _object(texts: Mapping[str, str]) -> str:
    return spelling.members((canonical(name), texts[name]) for name in sorted(texts))


def _digest(text: str) -> str:
    return "sha256:" + keys.digest(text.encode())
