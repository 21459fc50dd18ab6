"""One text for each argument: equal values get the same in every process, and others differ.

Keys are made from this text, so it must never change. A value that JSON can hold is spelled as
`core.canonical` spells it. Any other is spelled `KIND(CONTENT)`, which no JSON text can equal.

pydantic's JSON would not do. It masks secrets, drops excluded fields, leaves out the class, orders
sets by chance, and tells 1.5 from 1.50.
"""

import math
import re
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from typing import Any

from idemrun.api import typed_values
from idemrun.core import keys
from idemrun.core.canonical import canonical

_MOST_DIGITS = 4000  # Python does not write much longer integers
_MODULES_OF_TEXT_VALUES = ("ipaddress", "uuid", "zoneinfo")


class _UnknownKind(ValueError):
    """Nothing is known about the class of a value."""


def spelled(value: object, hide_secrets: bool = False) -> str:
    """Raises ValueError if the value has no text that would tell it from others."""
    try:
        return _Speller(hide_secrets).spell(value)
    except RecursionError:
        raise ValueError("it is nested too deeply, or holds itself") from None
    except ValueError:
        raise
    except Exception as error:  # from the value's own code
        raise ValueError(f"reading it raised {type(error).__name__}") from None


def modules(value: object) -> set[str]:
    """Where the classes come from that the spelling names.

    The spelling leaves that out, since a script's classes are in another module when it is
    imported, and since moving a class to another file must not make finished actions run again.
    """
    return {
        type(part).__module__
        for part in typed_values.parts(value)
        if isinstance(part, Enum) or typed_values.fields(part) is not None
    }


class _Speller:
    def __init__(self, hide_secrets: bool) -> None:
        self._hide_secrets = hide_secrets

    def spell(self, value: Any) -> str:
        if isinstance(value, float | Decimal | Fraction):
            return _number(value)
        if value is None or isinstance(value, str | int):
            return canonical(value)
        if isinstance(value, Iterator | AsyncIterator):
            raise ValueError(f"a {type(value).__name__} is an iterator, which reading uses up")
        if typed_values.is_secret(value):
            return f"secret({'' if self._hide_secrets else self.spell(value.get_secret_value())})"
        if isinstance(value, Enum):
            return _instance(value, canonical(value.name or str(value.value)))
        if (fields := typed_values.fields(value)) is not None:
            return _instance(value, members(self._changed_fields(value, fields)))
        if isinstance(value, list | deque) or type(value) is tuple:
            return f"[{','.join(map(self.spell, value))}]"
        if isinstance(value, set | frozenset):
            return f"set({','.join(sorted(map(self.spell, value)))})"
        if isinstance(value, typed_values.MAPPINGS):
            is_json = all(isinstance(name, str) for name in value)
            names = sorted(value, key=None if is_json else self.spell)
            return members((self.spell(name), self.spell(value[name])) for name in names)
        return self._single_value(value)

    def _changed_fields(
        self, owner: Any, fields: Mapping[str, object]
    ) -> Iterator[tuple[str, str]]:
        """Those that equal their default are left out, so a new optional field changes no key."""
        defaults = typed_values.field_defaults(owner)
        for name in sorted(fields):
            if name in defaults and fields[name] is defaults[name]:
                continue
            try:
                text = self.spell(fields[name])
            except _UnknownKind as unknown:
                text = _as_its_model_writes_it(owner, name, unknown)
            with suppress(ValueError):
                if name in defaults and text == self.spell(defaults[name]):
                    continue
            yield canonical(name), text

    def _single_value(self, value: Any) -> str:
        if isinstance(value, datetime):
            return f"datetime({_moment(value, value.utcoffset())})"
        if isinstance(value, time):
            return f"time({_moment(datetime.combine(date.min, value), value.utcoffset())})"
        if isinstance(value, date):
            return f"date({value.toordinal()})"
        if isinstance(value, timedelta):
            return f"timedelta({value // timedelta.resolution})"
        if isinstance(value, bytes | bytearray):
            return f"bytes({keys.digest(bytes(value))})"
        if isinstance(value, PurePath):
            return f"path({canonical(str(value))})"
        if isinstance(value, complex):
            real = _number(value.real)
            return f"complex({real},{_number(value.imag)})" if value.imag else real
        if isinstance(value, re.Pattern):
            return f"pattern({self.spell(value.pattern)},{value.flags})"
        for module in (kind.__module__ for kind in type(value).__mro__):
            if module in _MODULES_OF_TEXT_VALUES:
                return f"{module}({canonical(str(value))})"
            if module.startswith(("pydantic.networks", "pydantic_core")):
                return f"address({canonical(str(value))})"
        return _instance(value, _as_it_writes_itself(value))


def _instance(value: object, content: str) -> str:
    name = type(value).__qualname__
    if typed_values.is_model(value):
        name = name.partition("[")[0]  # pydantic holds a Box[int] equal to a Box
    return f"instance({canonical(name)},{content})"


def members(pairs: Iterable[tuple[str, str]]) -> str:
    return "{" + ",".join(f"{name}:{text}" for name, text in pairs) + "}"


def _moment(value: datetime, offset: timedelta | None) -> str:
    """The same instant has one spelling in every time zone."""
    since = value.replace(tzinfo=None) - datetime.min - (offset or timedelta())
    return f"{since // timedelta.resolution}{'' if offset is None else 'Z'}"


def _number(value: float | Decimal | Fraction) -> str:
    """Numbers that Python holds equal have one spelling, whatever their types."""
    if isinstance(value, Decimal) and value.is_finite():
        if value and abs(value.adjusted()) + len(value.as_tuple().digits) > _MOST_DIGITS:
            raise ValueError(f"it has a number of more than {_MOST_DIGITS} digits")
    elif isinstance(value, Decimal) or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("it has a number that is not finite")
    exact = Fraction(value) if value else Fraction()
    if exact.denominator == 1:
        return canonical(exact.numerator)
    with suppress(OverflowError):
        if float(exact) == exact:
            return canonical(float(exact))
    return f"fraction({exact.numerator},{exact.denominator})"


def _as_its_model_writes_it(owner: Any, name: str, unknown: _UnknownKind) -> str:
    """For a field of an unknown class, to which its model may have given a serializer."""
    if typed_values.is_model(owner) and not typed_values.holds_secret(getattr(owner, name)):
        with suppress(ValueError, KeyError):
            written = owner.model_dump(mode="json", include={name}, by_alias=False)
            return f"written({canonical(written[name])})"
    raise unknown


def _as_it_writes_itself(value: object) -> str:
    """For a class that tells pydantic how it is written."""
    if hasattr(type(value), "__get_pydantic_core_schema__"):
        from pydantic import PydanticUserError, TypeAdapter

        with suppress(ValueError, PydanticUserError):
            return canonical(TypeAdapter(type(value)).dump_python(value, mode="json"))
    raise _UnknownKind(f"JSON has no {type(value).__name__}")
