"""Reading the inputs of a guarded call for its key, in a way that leaves them for the call."""

import os
import re
from collections.abc import Sequence

from idemrun.rules.command_line import Given
from idemrun.system import files
from idemrun.system.rereading import RereadableInputs

_LEADS = re.compile(r"(?:[^=@]*=)?[@<]|[\w.-]+@")  # @FILE, name=@FILE, name=<FILE, name@FILE
_TRAILS = re.compile(r"[#;=]")  # FILE#label, FILE;type=..., FILE=charset
_LONGEST_PATH = 4096


def is_readable(path: str) -> bool:
    return path in files.STDIN or (os.path.exists(path) and not os.path.isdir(path))


def file_in(value: str) -> slice | None:
    """The longest part of an option's value that names a readable file, such as F in name=@F."""
    lead, start = _LEADS.match(value), value[:_LONGEST_PATH]
    for begin in (0, lead.end()) if lead else (0,):
        ends = [found.start() for found in _TRAILS.finditer(start, begin)]
        for end in (len(value), *reversed(ends)):
            if is_readable(value[begin:end]):
                return slice(begin, end)
    return None


class CallInputs:
    """The files and the stdin of one call, which can be read without using them up."""

    def __init__(self, arguments: Sequence[str], has_stdin: bool = True) -> None:
        self.has_stdin = has_stdin  # a step of a batch has none
        self.arguments = list(arguments)  # with each stream's name replaced by its copy's
        self.stdin: int | None = None  # the copy of stdin, once it has been read
        self._copies = RereadableInputs()
        self._copy_paths: dict[int, str] = {}  # by the position of the argument that named a stream

    def stdin_path(self) -> str:
        """Where stdin can be read without using it up."""
        if not self.has_stdin:
            return os.devnull
        if self.stdin is None:
            self.stdin = self._copies.add_copy("-", "stdin")
        self.rewind()
        return f"/dev/fd/{self.stdin}"

    def path(self, option: Given, part: slice = slice(None)) -> str:
        """Where the file that `option` names can be read without using it up."""
        name, after = option.value[part], option.value[part.stop :] if part.stop else ""
        if name in files.STDIN:
            return self.stdin_path()
        if os.path.isfile(name) and not name.startswith("/dev/fd/"):
            return name
        if option.at not in self._copy_paths:
            path = f"/dev/fd/{self._copies.add_copy(name, option.name)}"
            before = self.arguments[option.at].removesuffix(name + after)
            self.arguments[option.at] = before + path + after
            self._copy_paths[option.at] = path
        self.rewind()
        return self._copy_paths[option.at]

    def rewind(self) -> None:
        self._copies.rewind()
