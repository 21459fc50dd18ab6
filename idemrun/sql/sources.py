"""Reading the SQL that psql is given: a file, stdin, or the text of a -c."""

import os
from collections.abc import Callable
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.system import files

LARGEST_MIB = 256
_BOM = "\xef\xbb\xbf"


class Source(NamedTuple):
    name: str  # a path, "stdin" or "-c"
    text: str  # one character for each byte
    is_command: bool = False  # a -c, which is one query that psql sends unread, or one \command

    def where(self, at: int) -> str:
        return f"{self.name}, line {self.text.count(chr(10), 0, at) + 1}"


def from_option(option: str, value: str, read_stdin: Callable[[], bytes]) -> Source:
    """The SQL of one -c or -f."""
    if option == "-c":
        source = Source("-c", as_text(os.fsencode(value)), is_command=True)
    elif value in files.STDIN:
        source = Source("stdin", as_text(read_stdin()))
    elif os.path.isfile(value):
        return from_file(value)
    else:  # a pipe, such as <(generate)
        source = from_file(value)
    if not source.text.strip():  # it would be recorded as done, and the real SQL skipped later
        raise Refused(f"{source.name} holds no SQL (an unset variable, or a failed pipe?)")
    return source


def from_file(path: str) -> Source:
    return Source(path, as_text(files.read_bytes(path, "the SQL file", LARGEST_MIB)))


def as_path(text: str) -> str:
    return os.path.expanduser(os.fsdecode(text.encode("latin-1")))


def as_text(data: bytes) -> str:
    return data.decode("latin-1").removeprefix(_BOM)
