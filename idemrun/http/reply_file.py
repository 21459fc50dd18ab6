"""The body of a reply that curl was told to put in a file, with -o."""

import os
import re
import stat
from contextlib import suppress

from idemrun.core import ids
from idemrun.core.errors import Refused
from idemrun.engine.output import OutputRules
from idemrun.http.curl_arguments import CurlArguments
from idemrun.http.one_request import STDERR, STDOUT
from idemrun.system.capture import Capture

_SIDE_OUTPUTS = ("stderr", "etag-save", "cookie-jar", "libcurl")
# A pattern that is only about the line `HTTP 409`, such as `^HTTP (409|42\d)$`.
_ABOUT_STATUS = re.compile(r"[(^]*HTTP (?:HTTP|\\[db]|[][\d ^$()|.?:+{},-])+")


def destination(given: CurlArguments) -> str:
    """The path to which curl writes the body, or "-" for its stdout."""
    to = next((option.value for option in given.all("output")), "-")
    if to != "-" and (directory := given.last("output-dir")):
        to = f"{directory.value}/{to}"
    if given.on("out-null"):
        return os.devnull
    return "-" if to in STDOUT else to


def refuse_unseen_body(given: CurlArguments, rules: OutputRules) -> None:
    """A pattern that never sees the body would let the failure that it names count as done."""
    patterns = (each.pattern.pattern for each in (rules.no_effect_if, rules.exists_if) if each)
    if not all(map(_ABOUT_STATUS.fullmatch, patterns)) and _hides_body(given):
        raise Refused(
            "the reply is to be searched for a pattern, and curl is told to put it where idemrun "
            "cannot read it",
            "Drop curl's -o or -O, or give -o the name of a regular file that curl may overwrite.",
        )


def _hides_body(given: CurlArguments) -> bool:
    first = next(iter(given.all("output", "remote-name")), None)  # it is the one for our URL
    if first is None and given.on("remote-name-all"):
        return True
    if first and (first.expands or (first.name == "remote-name" and first.on)):
        return True
    to = destination(given)
    picks_other_name = not getattr(given.last("clobber"), "on", True)
    return to != "-" and os.path.exists(to) and (picks_other_name or not os.path.isfile(to))


def is_mixed(given: CurlArguments) -> bool:
    """Whether curl writes something else amid the body, which may then not be JSON."""
    to = destination(given)
    places = STDOUT if to == "-" else (to,)
    others = [given.last("trace", "trace-ascii"), *map(given.last, _SIDE_OUTPUTS)]
    if to != "-":  # on stdout the headers come first, and are easily told from the body
        others.append(given.last("dump-header"))
    return given.on("raw") or any(option and option.value in places for option in others)


def shows_trace(given: CurlArguments) -> bool:
    """Whether curl's running remarks, such as the text of the request, go where patterns look."""
    searched = (*STDOUT, *STDERR, destination(given))
    copies = (given.last("trace", "trace-ascii"), given.last("libcurl"))
    if any(option and option.value in searched for option in copies):
        return True
    stderr = given.last("stderr")
    if given.on("verbose"):
        return stderr is None or stderr.value in searched
    has_meter = not given.on("silent") and getattr(given.last("progress-meter"), "on", True)
    return bool(has_meter and stderr and stderr.value in STDOUT)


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
