"""What a call is about to read, read first. Streams are kept, so that the call still gets them."""

import os
import re
from collections.abc import Sequence

from idemrun.rules.command_line import Given
from idemrun.system import files, locks

_LEADS = re.compile(r"(?:[^=@]*=)?[@<]|[\w.-]+@")  # @FILE, name=@FILE, name=<FILE, name@FILE
_TRAILS = re.compile(r"[#;=]")  # FILE#label, FILE;type=..., FILE=charset
_LONGEST_PATH = 4096


def is_readable(path: str) -> bool:
    return path in files.STDIN or (os.path.exists(path) and not os.path.isdir(path))


def file_in(value: str) -> slice | None:
    """The part of an option's value that names a file, of the longest that do."""
    lead, start = _LEADS.match(value), value[:_LONGEST_PATH]
    for begin in (0, lead.end()) if lead else (0,):
        ends = [found.start() for found in _TRAILS.finditer(start, begin)]
        for end in (len(value), *reversed(ends)):
            if is_readable(value[begin:end]):
                return slice(begin, end)
    return None


class Inputs:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = list(arguments)  # with each stream's name replaced by its copy's
        self.stdin: int | None = None
        self._copies: list[int] = []
        self._copied: dict[int, str] = {}  # by the argument that named the stream

    def stdin_path(self) -> str:
        if self.stdin is None:
            self.stdin = self._copy("-", "stdin")
        self.rewind()
        return f"/dev/fd/{self.stdin}"

    def path(self, option: Given, part: slice = slice(None)) -> str:
        """Where the file that `option` names can be read without using it up."""
        name, after = option.value[part], option.value[part.stop :] if part.stop else ""
        if name in files.STDIN:
            return self.stdin_path()
        if os.path.isfile(name) and not name.startswith("/dev/fd/"):
            return name
        if option.at not in self._copied:
            path = self._copied[option.at] = f"/dev/fd/{self._copy(name, option.name)}"
            before = self.arguments[option.at].removesuffix(name + after)
            self.arguments[option.at] = before + path + after
        self.rewind()
        return self._copied[option.at]

    def rewind(self) -> None:
        """On macOS, whoever opens /dev/fd/N moves the offset of N."""
        for copy in self._copies:
            os.lseek(copy, 0, os.SEEK_SET)

    def _copy(self, path: str, what: str) -> int:
        self._copies.append(locks.raised(files.spool(path, what)[1]))
        os.set_inheritable(self._copies[-1], True)
        return self._copies[-1]
