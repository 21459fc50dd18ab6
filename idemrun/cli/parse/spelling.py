"""What both parsers go by: how options are spelt, and what is never a value."""

from collections.abc import Iterator, Mapping

from idemrun.cli.parse.command import Command
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt, shell_word
from idemrun.options.values import Option

HELP = ("-h", "--help")

Spellings = Mapping[str, Option[object]]


def of(command: Command) -> Spellings:
    long = {f"--{option.name}": option for option in command.options}
    return long | {f"-{option.short}": option for option in command.options if option.short}


def cut(arguments: list[str]) -> tuple[list[str], tuple[str, ...] | None]:
    """What stands before the first `--`, and what follows it if there is one."""
    if "--" not in arguments:
        return arguments, None
    at = arguments.index("--")
    return arguments[:at], tuple(arguments[at + 1 :])


def lacks_a_dash(spellings: Spellings, argument: str) -> bool:
    """`-key` is a slip, and not the key "ey"."""
    return argument.startswith("-") and f"-{argument}".partition("=")[0] in spellings


def _ending(spellings: Spellings, argument: str) -> tuple[str, bool] | None:
    """If `argument` spells options: the last of them, and whether its value is still to come."""
    if argument.startswith("--"):
        name, equals, _ = argument.partition("=")
        return (name, bool(spellings[name].value and not equals)) if name in spellings else None
    for end, letter in enumerate(argument[1:] if argument.startswith("-") else "", 2):
        if (option := spellings.get(f"-{letter}")) is None:
            return (HELP[0], False) if argument[end - 1 :] == "h" else None
        if option.value or end == len(argument):
            return f"-{letter}", bool(option.value) and end == len(argument)
    return None


def no_value(name: str, *advice: str) -> Refused:
    return Refused(f"{name} needs a value (an unset variable?)", *advice)


def _with_values(
    spellings: Spellings, arguments: list[str]
) -> Iterator[tuple[str, str, str | None]]:
    """Each argument before `--`, its last option's name, and the next one if that is its value."""
    pending = iter(arguments)
    for argument in iter(lambda: next(pending, "--"), "--"):
        name, wanted = _ending(spellings, argument) or ("", False)
        yield argument, name, next(pending, None) if wanted else None


def not_values(spellings: Spellings, arguments: list[str]) -> list[str]:
    return [argument for argument, _, _ in _with_values(spellings, arguments)]


def refuse_lost_values(spellings: Spellings, arguments: list[str]) -> None:
    """An unquoted, unset variable leaves the next option where the value should be."""
    for _, name, value in _with_values(spellings, arguments):
        if value == "--":
            raise no_value(name)
        if value and (value in HELP or _ending(spellings, value) or lacks_a_dash(spellings, value)):
            joined = f"--{spellings[name].name}={shell_word(excerpt(value, 60))}"
            raise no_value(name, f"If {excerpt(value, 60)} is its value, write {joined}")
