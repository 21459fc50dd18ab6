"""An option, and the typed values of those that were given."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar, cast, overload

from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

T = TypeVar("T", covariant=True)
V = TypeVar("V")
D = TypeVar("D")


class Option(Generic[T]):
    """`value` is what --help calls its value, or None for a flag. `parse` raises ValueError.

    For one that may be given `many` times, `parse` gives a tuple, and the tuples are joined.
    """

    def __init__(
        self,
        name: str,
        value: str | None,
        help: str,
        parse: Callable[[str], T],
        short: str | None = None,
        many: bool = False,
        choices: tuple[str, ...] = (),
    ) -> None:
        self.name, self.value, self.help, self.parse = name, value, help, parse
        self.short, self.many, self.choices = short, many, choices

    @property
    def spellings(self) -> list[str]:
        """Each way to type the option, as in ["--key", "-k"]."""
        return [f"--{self.name}", *([f"-{self.short}"] if self.short else [])]

    @property
    def usage(self) -> str:
        """The option as --help and the manual list it, as in "-k, --key KEY"."""
        short = f"-{self.short}, " if self.short else ""
        return f"{short}--{self.name} {self.value or ''}".rstrip()

    def meaning(self, help: str) -> "Option[T]":
        """The same option, as another command explains it."""
        return Option(self.name, self.value, help, self.parse, self.short, self.many, self.choices)


def flag(name: str, help: str, short: str | None = None) -> Option[bool]:
    return Option(name, None, help, lambda _: True, short)


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank (an unset variable?)")
    return text


class BadOption(Refused):
    """A sentence about options, the first of which is to blame."""

    def __init__(self, option: Option[object], *rest: Option[object] | str) -> None:
        self.option, self._parts = option, (option, *rest)
        super().__init__(self.spelt("--"))

    def spelt(self, dashes: str) -> str:
        """A plan or a rule has the same names with no dashes."""
        return "".join(
            part if isinstance(part, str) else dashes + part.name for part in self._parts
        )


class Values:
    """Options count as the same if their names are."""

    __slots__ = ("_given",)

    def __init__(self, given: dict[str, object] | None = None) -> None:
        self._given = given or {}

    def __contains__(self, option: Option[object]) -> bool:
        return option.name in self._given

    def __getitem__(self, option: Option[V]) -> V:
        return cast(V, self._given[option.name])

    @overload
    def get(self, option: Option[V]) -> V | None: ...
    @overload
    def get(self, option: Option[V], default: D) -> V | D: ...
    def get(self, option: Option[V], default: object = None) -> object:
        return self._given.get(option.name, default)

    def names(self) -> Iterator[str]:
        return iter(self._given)

    def __or__(self, other: "Values") -> "Values":
        return Values(self._given | other._given)

    def having(self, option: Option[V], value: V) -> "Values":
        return Values({**self._given, option.name: value})

    def without(self, *options: Option[object]) -> "Values":
        gone = {option.name for option in options}
        return Values({name: value for name, value in self._given.items() if name not in gone})

    def put(self, option: Option[object], text: str) -> None:
        """Parse `text` as the option's value. A flag ignores it."""
        if option.value and option in self and not option.many:
            raise BadOption(option, " is given twice")
        try:
            if option.choices and text not in option.choices:
                raise ValueError(f"expected one of {', '.join(option.choices)}")
            value = option.parse(text)
        except ValueError as error:
            shown = f" {excerpt(text, 60)}" if text.strip() else ""
            raise BadOption(option, f"{shown}: {error}") from None
        if isinstance(earlier := self.get(option), tuple) and isinstance(value, tuple):
            value = earlier + value
        self._given[option.name] = value
