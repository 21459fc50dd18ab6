"""What an option is, groups of options, and the typed values of the options that were given."""

from collections.abc import Callable, Iterator

from idemrun.core.errors import Refused
from idemrun.core.light_typing import Generic, TypeVar, overload
from idemrun.core.quoting import excerpt

T = TypeVar("T", covariant=True)
V = TypeVar("V")
D = TypeVar("D")


class Option(Generic[T]):
    """One option: its name, its line of help, and how its text becomes a typed value.

    `value` is the word that stands for the value in --help, such as FILE, or None for a flag.
    `parse` raises ValueError, with the reason, for a text that it cannot accept. If the option may
    be given `many` times, `parse` returns a tuple, and the tuples are joined.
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

    def with_help(self, help: str) -> "Option[T]":
        """The same option with other help, for a command in which it means something else."""
        return Option(self.name, self.value, help, self.parse, self.short, self.many, self.choices)


def flag(name: str, help: str, short: str | None = None) -> Option[bool]:
    return Option(name, None, help, lambda _: True, short)


class Group(list[Option[object]]):
    """Options that are taken together, in the order in which --help and the manual list them."""

    def add(self, option: Option[V]) -> Option[V]:
        """Include an option that was declared elsewhere."""
        self.append(option)
        return option

    def option(
        self,
        name: str,
        value: str,
        help: str,
        parse: Callable[[str], V],
        short: str | None = None,
        many: bool = False,
        choices: tuple[str, ...] = (),
    ) -> Option[V]:
        """Declare an option that takes a value."""
        return self.add(Option(name, value, help, parse, short, many, choices))

    def flag(self, name: str, help: str, short: str | None = None) -> Option[bool]:
        """Declare an option that takes no value."""
        return self.add(flag(name, help, short))


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank (an unset variable?)")
    return text


class BadOption(Refused):
    """A mistake in `option`. The message is its name and then `rest`: texts and other options."""

    def __init__(self, option: Option[object], *rest: Option[object] | str) -> None:
        self.option, self._parts = option, (option, *rest)
        super().__init__(self._sentence("--"))

    def without_dashes(self) -> str:
        """The message for a plan or a rule, in which `--key` is written `key`."""
        return self._sentence("")

    def _sentence(self, dashes: str) -> str:
        return "".join(
            part if isinstance(part, str) else dashes + part.name for part in self._parts
        )


class Values:
    """The typed values of the options that were given. Two options of one name share a value."""

    __slots__ = ("_given",)

    def __init__(self, given: dict[str, object] | None = None) -> None:
        self._given = given or {}

    def __contains__(self, option: Option[object]) -> bool:
        return option.name in self._given

    def __getitem__(self, option: Option[V]) -> V:
        return self._given[option.name]  # type: ignore[return-value]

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
        """A copy in which `option` has this value."""
        return Values({**self._given, option.name: value})

    def without(self, *options: Option[object]) -> "Values":
        """A copy in which these options are not given."""
        gone = {option.name for option in options}
        return Values({name: value for name, value in self._given.items() if name not in gone})

    def put(self, option: Option[object], text: str) -> None:
        """Parse `text` and store it as the option's value. For a flag, `text` is ignored."""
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
