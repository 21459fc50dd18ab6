"""Giving each try the same input. A pipe that one try has read is empty for the next."""

import fcntl
import os
import re
import stat
from contextlib import suppress

from idemrun.command.job import Job


class Inputs:
    """The command's stdin, and the descriptors that its arguments name, as `<(...)` does."""

    def __init__(self, job: Job) -> None:
        self._offsets: dict[int, int] = {}
        self.pipe: int | None = None  # one that cannot be read again; 0 for stdin
        named = re.findall(r"/(?:dev|proc/self)/fd/(\d{1,9})", " ".join(job.command))
        for number in {0, *map(int, named)}:
            descriptor = job.stdin if number == 0 and job.stdin is not None else number
            with suppress(OSError):
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
                    continue
                mode = os.fstat(descriptor).st_mode
                if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                    self.pipe = number
                elif not stat.S_ISCHR(mode):
                    self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)

    def rewind(self) -> None:
        for descriptor, offset in self._offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)
