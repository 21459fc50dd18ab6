"""Keeping a call's arguments, so that a later call can ask the check about it.

A check that got other values could miss the effect, and so allow a duplicate. So each argument is
kept with a digest, and only a value that has the same digest may stand for it.
"""

import json
from contextlib import suppress
from typing import Any

from idemrun.api import annotations, spelling, typed_values
from idemrun.api.parameters import Arguments, Parameters
from idemrun.core import keys

Entry = dict[str, str]
# What an entry holds. One with only a name stands for the later call's argument of that name.
_NAME, _DIGEST, _JSON = "name", "digest", "json"


def kept(parameters: Parameters, arguments: Arguments) -> object:
    """The arguments as JSON, or None if one that counts has no spelling. See spelling.py."""
    args, kwargs = arguments
    positional = zip(parameters.positional_names(len(args)), args, strict=True)
    try:
        return {
            "args": [_entry(parameters, name, value) for name, value in positional],
            "kwargs": [_entry(parameters, name, value) for name, value in kwargs.items()],
            "fixed": _digest(parameters.fixed()),
        }
    except ValueError:
        return None


def restored(parameters: Parameters, data: Any, present: Arguments) -> Arguments | None:
    """The earlier call's arguments, or None if they cannot all be had again."""
    now = parameters.by_name(present)
    try:
        args = tuple(_value(parameters, entry, now) for entry in data["args"])
        kwargs = {entry[_NAME]: _value(parameters, entry, now) for entry in data["kwargs"]}
        parameters.bound((args, kwargs))
        # The code may have been changed since, and its parameters put in another order.
        names = [entry[_NAME] for entry in data["args"]]
        is_same_order = names == parameters.positional_names(len(args))
        is_same_function = is_same_order and data["fixed"] == _digest(parameters.fixed())
    except (LookupError, TypeError, ValueError):
        return None
    return (args, kwargs) if is_same_function else None


def _is_never_kept(parameters: Parameters, name: str, value: object) -> bool:
    declared = parameters.signature.parameters
    if name not in declared:
        rest = (each.name for each in declared.values() if each.kind is each.VAR_KEYWORD)
        if next(rest, None) in parameters.ignored:
            return True
    return name in parameters.ignored or typed_values.is_secret(value)


def _entry(parameters: Parameters, name: str, value: object) -> Entry:
    if _is_never_kept(parameters, name, value):
        return {_NAME: name}
    entry = {_NAME: name, _DIGEST: _digest(value)}
    if not typed_values.holds_secret(value):
        with suppress(Exception):  # a serializer can raise anything
            entry[_JSON] = _written(parameters, name, value)
    return entry


def _written(parameters: Parameters, name: str, value: object) -> str:
    with suppress(TypeError):
        return json.dumps(value)
    return annotations.of_parameter(parameters.function, name, value).written(value).decode()


def _value(parameters: Parameters, entry: Entry, now: dict[str, Any]) -> object:
    name = entry[_NAME]
    if _DIGEST not in entry:
        parameter = parameters.signature.parameters.get(name)
        is_one_of_many = parameter and parameter.kind is parameter.VAR_POSITIONAL
        if is_one_of_many or not _is_never_kept(parameters, name, now[name]):
            raise LookupError(name)
        return now[name]
    annotation = annotations.of_parameter(parameters.function, name, now.get(name))
    for read in (json.loads, annotation.rebuilt) if _JSON in entry else ():
        with suppress(Exception):  # a validator can raise anything
            if _digest(value := read(entry[_JSON])) == entry[_DIGEST]:
                return value
    if _digest(now[name]) != entry[_DIGEST]:
        raise LookupError(name)
    return now[name]


def _digest(value: object) -> str:
    """It covers the types and defaults too, which a check can see and a spelling does not show."""
    kinds = sorted({type(part).__qualname__ for part in typed_values.parts(value)})
    text = spelling.spelled(value, hide_secrets=True, show_defaults=True)
    return keys.digest_of_texts([text, *kinds])
