"""The body of a reply that curl was told to put in a file, with -o."""

import os
import stat
from contextlib import suppress

from idemrun.core import ids
from idemrun.http.curl_arguments import CurlArguments
from idemrun.http.one_request import STDOUT
from idemrun.system.capture import Capture


def destination(given: CurlArguments) -> str:
    """The path to which curl writes the body, or "-" for its stdout."""
    to = next((option.value for option in given.all("output")), "-")
    if to != "-" and (directory := given.last("output-dir")):
        to = f"{directory.value}/{to}"
    if given.on("out-null"):
        return os.devnull
    return "-" if to in STDOUT else to


class ReplyFile:
    """Make this before curl starts, so that a file which curl leaves alone is not taken for new."""

    def __init__(self, given: CurlArguments) -> None:
        self._path = destination(given)
        self._before = self._version()

    def _version(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            if self._path != "-" and stat.S_ISREG((found := os.stat(self._path)).st_mode):
                return found.st_ino, found.st_ctime_ns, found.st_size
        return None

    def read(self) -> Capture | None:
        """What curl has written. None if it wrote no file, or one too long to be a message."""
        if (now := self._version()) is None or now == self._before or now[2] > ids.WINDOW:
            return None
        body = Capture()
        try:
            with open(self._path, "rb") as file:
                body.add(file.read(ids.WINDOW))
        except OSError:
            body.is_intact = False
        return body
