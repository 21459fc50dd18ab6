"""Turning what a function or a check returns into the JSON that a record holds."""

import inspect
import json
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Sized
from concurrent.futures import Future
from itertools import islice
from types import NoneType
from typing import Any, NamedTuple

from idemrun.core import ids
from idemrun.core.record import DONE, RETURNED, Result
from idemrun.core.units import MAX_KEPT_OUTPUT

_LOOKED_AT = 2000  # the most parts of a value to inspect, since that delays the record


class Kept(NamedTuple):
    value: object
    result: Result
    problem: BaseException | None = None  # why it could not be stored


def kept(value: object, keep: Callable[[Any], object] | None) -> Kept:
    """The value as JSON, with its result. Never raises, since the effect must be recorded."""
    result = Result(DONE, "returned", details={RETURNED: "json"})
    try:
        value = keep(value) if keep else value
        output = json.dumps(value, allow_nan=False).encode() + b"\n"
        if len(output) > MAX_KEPT_OUTPUT:
            raise ValueError("as JSON it is larger than the limit of 4 MiB")
        value = json.loads(output)
    except BaseException as error:
        return Kept(value, result._replace(output_dropped=True), error)
    remote_id = ids.usable(str(value), ids.MAX_LINE) if type(value) in (str, int) else None
    return Kept(value, result._replace(output=output, remote_id=remote_id))


def is_unfinished(value: object) -> bool:
    """Whether the value is or holds work that is not yet done, such as a coroutine or a generator.

    A coroutine that has not started is closed, so that it can never have its effect later.
    """
    pending, found = [value], False
    for item in pending:
        if isinstance(item, dict | list | tuple | set):
            parts = item.values() if isinstance(item, dict) else item
            pending += islice(parts, _LOOKED_AT - len(pending))
        elif type(item) not in (str, int, float, bool, NoneType):
            found |= _is_promise(item)
    return found


def _is_promise(value: object) -> bool:
    if inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == inspect.CORO_CREATED:
        value.close()
    if isinstance(value, Future) or inspect.isawaitable(value):
        return True
    # Not every iterator: a response that can be read, or a cursor, comes after its effect.
    home = type(value).__module__
    is_iterator = isinstance(value, Iterator | AsyncIterable)
    return home == "contextlib" or (is_iterator and home in ("builtins", "itertools"))


def is_lazy(value: object) -> bool:
    """Whether a check's value is true whether or not it finds anything, as a generator is."""
    unsized = isinstance(value, Iterable | AsyncIterable) and not isinstance(value, Sized)
    return is_unfinished(value) or unsized or inspect.isroutine(value)
