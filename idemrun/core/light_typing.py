"""What the modules of a plain run import in place of `typing`, which would take a sixth of the run.

`typing` is slow to import, and its `NamedTuple` compiles a constructor for each of forty classes.
mypy sees the real names. At run time, only `NamedTuple` has anything to do. It lacks `_asdict`
and `_make`, and mypy will not warn of that.
"""

from operator import itemgetter

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "Generic",
    "NamedTuple",
    "NoReturn",
    "Protocol",
    "Self",
    "TypeVar",
    "overload",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generic, NamedTuple, NoReturn, Protocol, Self, TypeVar, overload
else:
    Any = NoReturn = Protocol = Self = object

    def TypeVar(_name, **_variance):
        return object

    def overload(function):
        return function

    class Generic:
        def __class_getitem__(cls, _):
            return cls

    class NamedTuple(tuple):
        def __init_subclass__(cls):
            if NamedTuple not in cls.__bases__:  # it inherits its fields
                return
            cls._fields = cls.__match_args__ = tuple(cls.__annotations__)
            cls._field_defaults = {n: vars(cls)[n] for n in cls._fields if n in vars(cls)}
            cls._defaults = tuple(map(cls._field_defaults.get, cls._fields))
            cls._required = cls._fields[: len(cls._fields) - len(cls._field_defaults)]
            for at, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(at)))

        def __new__(cls, *given, **named):
            count = len(given)
            lacking = [name for name in cls._required[count:] if name not in named]
            rest = map(named.pop, cls._fields[count:], cls._defaults[count:])
            made = tuple.__new__(cls, (*given, *rest) if named else given + cls._defaults[count:])
            if lacking or named or count > len(cls._fields):
                raise TypeError(f"{cls.__name__} takes each of these once: {cls._fields}")
            return made

        def _replace(self, /, **changes):
            made = tuple.__new__(type(self), map(changes.pop, self._fields, self))
            if changes:
                raise TypeError(f"{type(self).__name__} has no field {next(iter(changes))}")
            return made

        def __getnewargs__(self):  # for copy and pickle
            return tuple(self)

        def __repr__(self):
            fields = ", ".join(map("{}={!r}".format, self._fields, self))
            return f"{type(self).__name__}({fields})"
