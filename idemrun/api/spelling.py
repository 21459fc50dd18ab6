"""One text for each argument: equal values get the same in every process, and others differ.

Keys are made from this text, so it must never change. A value that JSON can hold is spelled as
`core.canonical` spells it. Any other is spelled `KIND(CONTENT)`, which no JSON text can equal.

pydantic's JSON would not do. It masks secrets, drops excluded fields, leaves out the class, orders
sets by chance, and tells 1.5 from 1.50.
"""

import math
import re
import sys
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from idemrun.api import typed_values
from idemrun.core.canonical import canonical
from idemrun.engine.left_out import Fact

_MOST_DIGITS = 4000  # Python does not write much longer integers
_MODULES_OF_TEXT_VALUES = ("ipaddress", "uuid", "zoneinfo")
_SCRIPTS = ("__main__", "__mp_main__")


class _UnknownKind(ValueError):
    """Nothing is known about the class of a value."""


def spelled(value: object, hide_secrets: bool = False, show_defaults: bool = False) -> str:
    """Raises ValueError if the value has no text that would tell it from others."""
    try:
        return _Speller(hide_secrets, show_defaults).spell(value)
    except RecursionError:
        raise ValueError("it is nested too deeply, or holds itself") from None
    except ValueError:
        raise
    except Exception as error:  # from the value's own code
        raise ValueError(f"reading it raised {type(error).__name__}") from None


def left_out(value: object) -> set[Fact]:
    """What the spelling of a value does not show. See engine/left_out.py."""
    speller = _Speller()
    speller.spell(value)
    facts = {(name, canonical(sorted(texts))) for name, texts in speller.defaults.items()}
    for name, modules in speller.modules.items():
        # The class of a script is the same in any other script, and when its file is imported.
        for script in (_SCRIPTS[0], _script_as_module()):
            found = {script if module in _SCRIPTS else module for module in modules}
            facts.add((name, canonical(sorted(found))))
    return facts


def _script_as_module() -> str:
    script = sys.modules.get(_SCRIPTS[0])
    if spec := getattr(script, "__spec__", None):
        return str(spec.name)
    return PurePath(getattr(script, "__file__", None) or _SCRIPTS[0]).stem


class _Speller:
    def __init__(self, hide_secrets: bool = False, show_defaults: bool = False) -> None:
        self._hide_secrets, self._show_defaults = hide_secrets, show_defaults
        self.modules: dict[str, set[str]] = defaultdict(set)  # by the name of a class
        self.defaults: dict[str, set[str]] = defaultdict(set)  # by the name of an omitted field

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
            return self._instance(value, canonical(value.name or str(value.value)))
        if (fields := typed_values.fields(value)) is not None:
            return self._instance(value, members(self._changed_fields(value, fields)))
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
            is_default = name in defaults and fields[name] is defaults[name]
            try:
                text = self._field(owner, name, fields[name])
            except ValueError:
                if is_default:
                    continue
                raise
            with suppress(KeyError, ValueError):
                is_default = is_default or text == spelled(defaults[name], self._hide_secrets)
            if is_default and not self._show_defaults:
                self.defaults[f"{_class_name(owner)}.{name}"].add(text)
            else:
                yield canonical(name), text

    def _field(self, owner: Any, name: str, value: object) -> str:
        try:
            return self.spell(value)
        except _UnknownKind as unknown:
            return _as_its_model_writes_it(owner, name, value, unknown)

    def _instance(self, value: object, content: str) -> str:
        self.modules[_class_name(value)].add(type(value).__module__)
        return f"instance({canonical(_class_name(value))},{content})"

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
            return f"bytes({sha256(bytes(value)).hexdigest()})"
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
        return self._instance(value, _as_it_writes_itself(value))


def _class_name(value: object) -> str:
    name = type(value).__qualname__
    # pydantic holds a Box[int] equal to a Box.
    return name.partition("[")[0] if typed_values.is_model(value) else name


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


def _refuse_if_unfit_for_serializer(value: object) -> None:
    attributes = [getattr(part, "__dict__", None) for part in typed_values.parts(value)]
    for part in typed_values.parts([value, attributes]):
        if typed_values.is_secret(part):
            raise ValueError("it has a secret that only a serializer can write, and may mask")
        if typed_values.is_unordered(part):
            raise ValueError("it has a set that only a serializer can write, in any order")


def _as_its_model_writes_it(owner: Any, name: str, value: object, unknown: _UnknownKind) -> str:
    """For a field of an unknown class, to which its model may have given a serializer."""
    if typed_values.is_model(owner):
        _refuse_if_unfit_for_serializer(value)
        with suppress(ValueError, KeyError):
            written = owner.model_dump(mode="json", include={name}, by_alias=False)
            return f"written({canonical(written[name])})"
    raise unknown


def _as_it_writes_itself(value: object) -> str:
    """For a class that tells pydantic how it is written."""
    if hasattr(type(value), "__get_pydantic_core_schema__"):
        from pydantic import PydanticUserError, TypeAdapter

        _refuse_if_unfit_for_serializer(value)
        with suppress(ValueError, PydanticUserError):
            return canonical(TypeAdapter(type(value)).dump_python(value, mode="json"))
    raise _UnknownKind(f"JSON has no {type(value).__name__}")
