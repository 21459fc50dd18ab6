"""Making input readable twice.

A pipe is empty once it has been read, and a file's descriptor stays at the file's end. That matters
when we read a command's input to make its key, and when --tries starts a command again.
"""

import fcntl
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import file_digest

from idemrun.core.errors import Refused, reason
from idemrun.system import files, locks

_DESCRIPTOR_PATH = re.compile(r"/(?:dev|proc/self)/fd/(\d{1,9})")


def copy_of(path: str, what: str) -> int:
    """Use up the stream `path`, and return a descriptor of a file that holds the same bytes.

    `what` names the input in an error message. The file has no name, so it needs no deleting.
    """
    import tempfile

    try:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(files.chunks(path, what))
            copy.seek(0)
            return os.dup(copy.fileno())
    except OSError as error:
        raise Refused(f"cannot keep a copy of {what}: {reason(error)}") from None


def copy_with_digest(path: str, what: str) -> tuple[str, int]:
    """Use up the stream `path`. Returns its SHA-256, and a descriptor that reads it again."""
    descriptor = copy_of(path, what)
    try:
        with open(descriptor, "rb", closefd=False) as copy:
            digest = file_digest(copy, "sha256").hexdigest()
    except OSError as error:
        raise Refused(f"cannot read the copy of {what}: {reason(error)}") from None
    rewind(descriptor)
    return digest, descriptor


def rewind(descriptor: int, offset: int = 0) -> None:
    os.lseek(descriptor, offset, os.SEEK_SET)


class RereadableInputs:
    """The descriptors that are to be read again, each from the offset at which it was added."""

    def __init__(self) -> None:
        self._offsets: dict[int, int] = {}

    def rewind(self) -> None:
        """Call this before each reading. On macOS, even a reader of /dev/fd/N moves N's offset."""
        for descriptor, offset in self._offsets.items():
            rewind(descriptor, offset)

    def add_inputs_of(self, command: Sequence[str], stdin: int | None) -> int | None:
        """Add a command's stdin, and the descriptors that its arguments name, as `<(...)` does.

        Nothing is read or copied. So if one of them is a pipe, it cannot be added, and its number
        is returned: 0 for stdin. `stdin` is the descriptor that the command gets in place of ours.
        """
        pipe = None
        for number in {0, *map(int, _DESCRIPTOR_PATH.findall(" ".join(command)))}:
            descriptor = stdin if number == 0 and stdin is not None else number
            with suppress(OSError):
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
                    continue
                mode = os.fstat(descriptor).st_mode
                if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                    pipe = number
                elif not stat.S_ISCHR(mode):
                    self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
        return pipe

    def add_copy(self, path: str, what: str) -> int:
        """Use up the stream `path`, and return a descriptor of its copy, which children inherit."""
        descriptor = locks.raised(copy_of(path, what))
        os.set_inheritable(descriptor, True)
        self._offsets[descriptor] = 0
        return descriptor

    def keep(self, path: str, what: str) -> str:
        """Return a path at which `path` can be read without using it up.

        If `path` names stdin or another descriptor, a copy takes over that descriptor's number, so
        the command's arguments need no change.
        """
        named = _DESCRIPTOR_PATH.fullmatch(path)
        if not named and path not in files.STDIN:
            if os.path.exists(path) and not os.path.isfile(path) and path != os.devnull:
                raise Refused(f"{what} names {path}, which is no plain file; use a file or stdin")
            return path
        number = int(named[1]) if named else 0
        if number not in self._offsets:
            copy = copy_of(path if number else "-", what)
            os.dup2(copy, number)
            os.close(copy)
            self._offsets[number] = 0
        self.rewind()
        return f"/dev/fd/{number}"

    def chunks(self, path: str, what: str) -> Iterator[bytes]:
        """Read `path`, and leave it readable for the command."""
        yield from files.chunks(self.keep(path, what), what)

    def text(self, path: str, what: str) -> str:
        return os.fsdecode(b"".join(self.chunks(path, what)))
