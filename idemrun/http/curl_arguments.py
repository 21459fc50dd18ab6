"""A command line of curl, read as curl reads it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.http import curl_config, curl_options

_MAX_FILES = 20
DATA = ("data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json")
FORM = ("form", "form-string")


class CurlOption(NamedTuple):
    name: str  # the long one, with no dashes, `no-` or `expand-`; a bare URL is `url`
    value: str = ""
    on: bool = True  # false for --no-NAME
    expands: bool = False  # --expand-NAME: curl fills each {{variable}} in the value
    file: str | None = None  # the config file that gave it


class CurlArguments(NamedTuple):
    options: tuple[CurlOption, ...]  # in the order in which curl meets them, .curlrc first
    end: int  # the position at which to insert an option so that it overrides all others

    def all(self, *wanted: str) -> list[CurlOption]:
        return [option for option in self.options if option.name in wanted]

    def last(self, *wanted: str) -> CurlOption | None:
        return next(reversed(self.all(*wanted)), None)

    def on(self, *wanted: str) -> bool:
        """Is any of these switches on in the end?"""
        return any(option.on for option in map(self.last, wanted) if option)

    @property
    def posts(self) -> bool:
        """Does it send data or a form as the body? -X changes only the method's name."""
        return bool(self.all(*FORM) or (self.all(*DATA) and not self.on("get")))

    @property
    def method(self) -> str:
        if named := self.last("request"):
            return named.value
        if self.all("upload-file"):
            return "PUT"
        return "POST" if self.posts else "HEAD" if self.on("head") else "GET"


class _BadCurlOption(Refused):
    """curl itself would reject this option, unless it is newer than our table."""


def is_curl(command: Sequence[str]) -> bool:
    return bool(command) and os.path.basename(command[0]) == "curl"


def read(command: Sequence[str], environment: Mapping[str, str]) -> CurlArguments:
    """Parse a curl command, program name included, and the config files that it would read.

    Raises Refused if the meaning of the command line is not certain.
    """
    options: list[CurlOption] = []
    files: list[str] = []

    def take(option: CurlOption) -> None:
        options.append(option)
        if option.name == "config":
            if option.expands:
                raise Refused("idemrun cannot tell which file curl's --expand-config names")
            take_file(option.value)

    def take_file(path: str) -> None:
        files.append(path)
        if len(files) > _MAX_FILES:
            raise Refused(f"curl is given over {_MAX_FILES} config files: does {path} name itself?")
        for word, *value in curl_config.lines(curl_config.peek(path, "--config")):
            # Each option has its own line here, so skipping an unknown one misreads no other.
            with suppress(_BadCurlOption):
                for option in _options(word, iter(value)):
                    take(option._replace(file=path))

    first = command[1] if len(command) > 1 else ""
    if not (first.startswith("-q") or first == "--disable") and (
        rc := curl_config.default(environment)
    ):
        take_file(rc)
    words, end = iter(command[1:]), len(command)
    for word in words:
        if word == "--":
            urls = [CurlOption("url", url) for url in words]
            options += urls
            end -= 1 + len(urls)
        else:
            for option in _options(word, words):
                take(option)
    return CurlArguments(tuple(options), end)


def _options(word: str, rest: Iterator[str]) -> Iterator[CurlOption]:
    """The options in one word, such as `-sSo`. An option that needs a value may take it from
    `rest`.
    """
    if word.startswith("--"):
        spelling, equals, value = word[2:].partition("=")
        yield _with_value(_look_up(spelling), value if equals else None, rest)
    elif word.startswith("-"):
        for at, letter in enumerate(word[1:] or "-", 2):
            if letter not in curl_options.BY_LETTER:
                raise _unknown(f"-{letter}")
            option = _look_up(curl_options.BY_LETTER[letter])
            yield _with_value(option, word[at:] or None, rest)
            if option.name in curl_options.WITH_VALUE:
                return
    else:
        yield CurlOption("url", word)


def _look_up(spelling: str) -> CurlOption:
    on, expands = not spelling.startswith("no-"), spelling.startswith("expand-")
    name = spelling.removeprefix("expand-" if expands else "no-").lower()
    if name not in curl_options.ALL:  # older curls take any start that only one option has
        fitting = [known for known in curl_options.ALL if known.startswith(name)]
        if len(fitting) != 1:
            raise _unknown(f"--{spelling}")
        name = fitting[0]
    return CurlOption(curl_options.RENAMED.get(name, name), on=on, expands=expands)


def _with_value(option: CurlOption, attached: str | None, rest: Iterator[str]) -> CurlOption:
    if option.name not in curl_options.WITH_VALUE:
        return option
    value = next(rest, None) if attached is None else attached
    if value is None:
        raise _BadCurlOption(f"curl's --{option.name} needs a value")
    return option._replace(value=value)


def _unknown(spelling: str) -> _BadCurlOption:
    return _BadCurlOption(
        f"idemrun does not know curl's option {spelling}",
        "Spell it in full. If it is newer than idemrun, put it in a file and give that to curl -K.",
    )
