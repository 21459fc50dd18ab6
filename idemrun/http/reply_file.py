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


def may_pick_name(given: CurlArguments) -> bool:
    """Whether curl saves the body under another name if `destination` exists: --no-clobber."""
    return destination(given) != "-" and not getattr(given.last("clobber"), "on", True)


def refuse_unseen_body(given: CurlArguments, rules: OutputRules) -> None:
    """A pattern that misses the body as it was sent would let a failure count as done."""
    patterns = (each.pattern.pattern for each in (rules.no_effect_if, rules.exists_if) if each)
    if all(map(_ABOUT_STATUS.fullmatch, patterns)):
        return
    if _hides_body(given):
        raise Refused(
            "the reply is to be searched for a pattern, and curl is told to put it where idemrun "
            "cannot read it",
            "Drop curl's -o or -O, or give -o the name of a regular file.",
        )
    if is_mixed(given):
        raise Refused(
            "the reply is to be searched for a pattern, and curl is told to put other text amid "
            "it, which could keep the pattern from matching",
            "Give --trace, --stderr and the like a file of their own, and drop --raw and -C.",
        )


def _hides_body(given: CurlArguments) -> bool:
    first = next(iter(given.all("output", "remote-name")), None)  # it is the one for our URL
    if first is None and given.on("remote-name-all"):
        return True
    if first and (first.expands or (first.name == "remote-name" and first.on)):
        return True
    to = destination(given)
    return to in STDERR or (to != "-" and os.path.exists(to) and not os.path.isfile(to))


def is_mixed(given: CurlArguments) -> bool:
    """Whether something else stands amid the body, which may then not be JSON."""
    if given.on("raw"):
        return True
    others = [given.last("trace", "trace-ascii"), *map(given.last, _SIDE_OUTPUTS)]
    if (to := destination(given)) == "-":
        # Headers on stdout do not count: they come first, and are easily told from the body.
        return any(option and option.value in STDOUT for option in others)
    others.append(given.last("dump-header"))
    paths = {_real_path(option.value) for option in others if option}
    return _real_path(to) in paths or bool(given.all("continue-at"))


def _real_path(name: str) -> str:
    """The path with links resolved. It never raises, since it runs just before the record."""
    try:
        return os.path.realpath(name)
    except OSError:  # the working directory was removed
        return os.path.normpath(name)


class ReplyFile:
    """Make this before curl starts, so that a file which curl leaves alone is not taken for new."""

    def __init__(self, given: CurlArguments) -> None:
        self._path = destination(given)
        self._before = _version(self._path)

    def read(self, picked_name: str = "") -> Capture | None:
        """What curl has written. None if it wrote no file, or one too long to be a message.

        `picked_name` is where curl says that it saved the body, if it was asked.
        """
        path = picked_name or self._path
        if (now := _version(path)) is None or now == self._before or now[2] > ids.WINDOW:
            return None
        body = Capture()
        try:
            with open(path, "rb") as file:
                body.add(file.read(ids.WINDOW))
        except OSError:
            body.is_intact = False
        return body


def _version(path: str) -> tuple[int, int, int] | None:
    with suppress(OSError):
        if path != "-" and stat.S_ISREG((found := os.stat(path)).st_mode):
            return found.st_ino, found.st_ctime_ns, found.st_size
    return None
