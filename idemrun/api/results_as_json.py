"""Turning what a function or a check returns into the JSON that a record holds."""

import inspect
import json
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Sized
from concurrent.futures import Future
from itertools import islice
from typing import Any, NamedTuple

from idemrun.api.annotations import Annotation
from idemrun.api.json_form import json_form
from idemrun.api.typed_values import SCALARS, fields, is_model, is_plain_model
from idemrun.core import ids
from idemrun.core.record import DONE, RETURNED, Record, Result
from idemrun.core.units import MAX_KEPT_OUTPUT

_LOOKED_AT = 2000  # the most parts of a value to inspect, since that delays the record
# The values of the detail RETURNED: later calls get the JSON, or build a typed value from it.
_JSON, _TYPED = "json", "typed"


class Kept(NamedTuple):
    value: object
    result: Result
    problem: BaseException | None = None  # why it could not be stored


def kept(value: object, keep: Callable[[Any], object] | None, returns: Annotation) -> Kept:
    """The value as JSON, with its result. Never raises, since the effect must be recorded.

    A value that JSON can hold is replaced by what later calls will get. A typed one is untouched.
    """
    result, is_typed = Result(DONE, "returned", details={RETURNED: _JSON}), False
    try:
        value = keep(value) if keep else value
        try:
            output = json.dumps(value, allow_nan=False).encode()
        except TypeError:
            output, form = _written(value, returns)
            result, is_typed = result._replace(details={RETURNED: form}), True
        if len(output) >= MAX_KEPT_OUTPUT:
            raise ValueError("as JSON it is larger than the limit of 4 MiB")
        as_json = json.loads(output)
    except BaseException as error:
        return Kept(value, result._replace(output_dropped=True), error)
    remote_id = ids.usable(str(as_json), ids.MAX_LINE) if type(as_json) in (str, int) else None
    result = result._replace(output=output + b"\n", remote_id=remote_id)
    return Kept(value if is_typed else as_json, result)


def _written(value: object, returns: Annotation) -> tuple[bytes, str]:
    """The JSON of a typed value, and the form in which later calls are to get it."""
    try:
        # With no annotation, nothing has shown that the JSON would give the value again.
        return returns.written(value), _TYPED if returns.names_a_type() else _JSON
    except ValueError:
        if fields(value) is None and returns.has_gap():
            return json_form(value), _JSON
        raise


def has_value(record: Record) -> bool:
    """False for a record that a person or a command made, which can give only its id."""
    return RETURNED in record.details and not (record.output is None and record.remote_id)


def stored(record: Record, returns: Annotation) -> Any:
    """What a later call gets. Raises ValueError if the value is lost, or no longer fits."""
    if not has_value(record):
        return record.remote_id or None
    read = returns.rebuilt if record.details[RETURNED] == _TYPED else json.loads
    try:
        return read(record.output or b"")
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def is_unfinished(value: object) -> bool:
    """Whether the value is or holds work that is not yet done, such as a coroutine or a generator.

    A coroutine that has not started is closed, so that it can never have its effect later.
    """
    pending, found = [value], False
    for item in pending:
        if isinstance(item, dict | list | tuple | set):
            parts = item.values() if isinstance(item, dict) else item
            pending += islice(parts, _LOOKED_AT - len(pending))
        elif type(item) not in SCALARS:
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
    if unsized and is_plain_model(value):
        unsized = isinstance(value, AsyncIterable)
    return is_unfinished(value) or unsized or inspect.isroutine(value)


def is_nothing(value: Any) -> bool:
    """Whether a check's value says "absent". A `RootModel` is true even if its list is empty."""
    return not (value.root if is_model(value) and value.__pydantic_root_model__ else value)
