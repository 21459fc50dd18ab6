"""Filling in curl's {{variables}}, so that a request is known by what it says."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial

from idemrun.http.curl_arguments import CurlArguments
from idemrun.system.rereading import RereadableInputs

_USE = re.compile(r"\\\{\{|\{\{(\w+)((?::\w+)*)\}\}", re.ASCII)
_DEFINITION = re.compile(r"(%?)(\w+)(\[[\d-]+\])?([=@]?)(.*)", re.ASCII | re.S)
_Variables = Mapping[str, Callable[[], str]]  # a file is read only if its variable is used


def filled(
    given: CurlArguments,
    names: Collection[str],
    environment: Mapping[str, str],
    inputs: RereadableInputs,
) -> CurlArguments:
    """`given`, in which each --expand-NAME for one of `names` has its variables' values.

    Apart from `trim`, a function such as `url` is named beside the value and not applied. That is
    enough to tell two requests apart.
    """
    variables: dict[str, Callable[[], str]] = {}
    options = []
    for option in given.options:
        if option.name == "variable" and (found := _DEFINITION.fullmatch(option.value)):
            earlier = dict(variables) if option.expands else None
            variables[found[2]] = cache(partial(_value, found, earlier, environment, inputs))
        elif option.name in names and option.expands:
            option = option._replace(value=_fill(option.value, variables), expands=False)
        options.append(option)
    return given._replace(options=tuple(options))


def _value(
    definition: re.Match[str],
    earlier: _Variables | None,
    environment: Mapping[str, str],
    inputs: RereadableInputs,
) -> str:
    """`earlier` is given for --expand-variable, whose own text may use other variables."""
    is_imported, name, byte_range, mark, text = definition.groups("")
    if is_imported and name in environment:
        return environment[name] + byte_range
    text = text if earlier is None else _fill(text, earlier)
    if mark == "@":
        text = os.fsdecode(b"".join(inputs.chunks(text, "--variable")))
    return text + byte_range


def _fill(text: str, variables: _Variables) -> str:
    def value(use: re.Match[str]) -> str:
        if use[1] is None:
            return "{{"
        found, functions = variables.get(use[1], str)(), use[2]
        if functions.startswith(":trim"):
            found, functions = found.strip(" \t\r\n\v\f"), functions.removeprefix(":trim")
        return f"{{{{{found}{functions}}}}}" if functions else found

    return _USE.sub(value, text)
