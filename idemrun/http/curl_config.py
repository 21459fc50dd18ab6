"""The files from which curl takes more options."""

import os
import re
import stat
from collections.abc import Iterator, Mapping

from idemrun.core.errors import Refused, reason

_LIMIT = 16 * 1024 * 1024
_DEFAULTS = (
    ("CURL_HOME", ".curlrc"),
    ("XDG_CONFIG_HOME", "curlrc"),
    ("XDG_CONFIG_HOME", ".curlrc"),
    ("HOME", ".curlrc"),
    ("CURL_HOME", ".config/curlrc"),
    ("HOME", ".config/curlrc"),
)
# `=` and `:` part a name from its value only if the name has no dashes before it.
_LINE = re.compile(
    r'\s*(?:(-\S*)\s*|([^#/*\s=:][^\s=:]*)[\s=:]*)(?:"((?:\\.|[^"\\])*)|(\S+))?', re.A
)
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "v": "\v"}


class Unopened(Refused):
    """A file that curl is given cannot be opened now, though an earlier step may yet make it."""


def default(environment: Mapping[str, str]) -> str | None:
    """The path of the .curlrc that curl reads by default, or None if there is none."""
    homes = {"HOME": os.path.expanduser("~"), **environment}
    paths = (os.path.join(homes[home], name) for home, name in _DEFAULTS if homes.get(home))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)), None)


def peek(path: str, option: str) -> str:
    """Read a file that curl will read too. A pipe is refused, since reading would leave curl
    nothing.
    """
    try:
        if path == "-" or not (path == os.devnull or stat.S_ISREG(os.stat(path).st_mode)):
            raise Refused(
                f"curl's {option} names stdin or something else that is not a plain file, so "
                "idemrun cannot read it as well",
                "Use a file. To keep a token off the command line, -H @FILE also takes a pipe.",
            )
        with open(path, "rb") as file:
            data = os.pread(file.fileno(), _LIMIT + 1, 0)  # /dev/fd/N may share its offset
    except OSError as error:
        raise Unopened(f"cannot read {path}, for curl's {option}: {reason(error)}") from None
    if len(data) > _LIMIT:
        raise Refused(f"{path} is over 16 MiB, which is too long for curl's {option}")
    return os.fsdecode(data)


def lines(text: str) -> Iterator[list[str]]:
    """Each option in a config file, as it would be on the command line."""
    for line in text.split("\n"):
        if match := _LINE.match(line.partition("\0")[0]):  # curl drops the rest of it too
            dashed, bare, quoted, plain = match.groups()
            if quoted is not None:
                plain = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), quoted)
            yield [dashed or f"--{bare}", *([] if plain is None else [plain])]
