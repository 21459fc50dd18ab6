"""Whether a command is curl making one HTTP request, which is all that --http can judge."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.http import curl_arguments, curl_config
from idemrun.http.curl_arguments import CurlArguments, CurlOption

STDOUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
STDERR = ("%", "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2")
_NO_REQUEST = ("help", "manual", "version", "dump-ca-embed", "skip-existing")
# Escaped brackets, an empty pair and an IPv6 address are no globs.
_LITERAL = re.compile(r"\\[][{}]|\[\]|\[[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*(?:%[^]]*)?\]")
_GUESSED = re.compile(r"(?:[^/@]*@)?(ftp|dict|ldap|imap|smtp|pop3)\.", re.I)
_ONE_EACH = "Give each request a key of its own, as `idemrun batch` does."


class CurlRequest(NamedTuple):
    command: tuple[str, ...]
    arguments: CurlArguments
    write_out: CurlOption  # the user's --write-out, with @FILE replaced by that file's text

    @property
    def headers_to(self) -> str | None:
        option = self.arguments.last("dump-header")
        return option.value if option else None


def vet(
    command: Sequence[str], environment: Mapping[str, str], need_id: bool = False
) -> CurlRequest:
    """Read a curl command line, and raise Refused unless it makes exactly one HTTP request."""
    if not curl_arguments.is_curl(command):
        raise Refused(
            f"--http needs curl itself as the command, not {command[0]}",
            "For another program, --no-effect-if names output that proves that nothing happened.",
        )
    given = curl_arguments.read(command, environment)
    _require_one_transfer(given)
    (url,) = given.all("url")
    if not url.expands and (scheme := _scheme(url.value, given)) not in ("http", "https"):
        raise Refused(f"--http needs an http or https URL, and curl would speak {scheme}")
    if (dump := given.last("dump-header")) and dump.expands:
        raise Refused("--http cannot tell which file curl's --expand-dump-header names")
    write_out = given.last("write-out") or CurlOption("write-out")
    if write_out.value.startswith("@"):
        text = re.sub(r"[\r\n\0]", "", curl_config.peek(write_out.value[1:], "--write-out"))
        write_out = CurlOption("write-out", text)
    if need_id and _prints_nothing(given):
        raise Refused(
            "--need-id looks for the id on stdout, and curl is told to put the reply in a file",
            "Drop curl's -o or -O, and redirect idemrun's stdout instead.",
        )
    _refuse_missing_files(given)
    return CurlRequest(tuple(command), given, write_out)


def vet_early(command: Sequence[str], environment: Mapping[str, str], need_id: bool) -> None:
    """Like `vet`, but allow missing files: before a batch starts, an earlier step may yet make
    them.
    """
    with suppress(curl_config.Unopened):
        vet(command, environment, need_id)


def _require_one_transfer(given: CurlArguments) -> None:
    for name in _NO_REQUEST:
        if given.on(name):
            raise Refused(f"--http needs a request, and with --{name} curl may make none")
    if given.all("next"):
        raise Refused("--http judges one request, and curl's --next starts another", _ONE_EACH)
    if any(option.file is None and option.value != "0" for option in given.all("retry")):
        raise Refused(
            "--http cannot go with curl's --retry, which sends again what may have had its effect",
            "Use idemrun's --tries instead.",
        )
    urls, uploads = given.all("url"), given.all("upload-file")
    if not urls or not urls[0].value:
        raise Refused("--http needs a URL, and curl is given none")
    if len(urls) > 1:  # not shown, because a URL may be a secret
        files = "".join(f", counting {path}" for path in {url.file for url in urls if url.file})
        raise Refused(
            f"--http judges one request, and curl is given {len(urls)} URLs{files}",
            f"A value with spaces needs quotes. {_ONE_EACH}",
        )
    if len(uploads) > 1 or urls[0].value.startswith("@"):
        raise Refused("--http judges one request, and curl is given a list of them", _ONE_EACH)
    for option in [] if given.on("globoff") else urls + uploads:
        if option.expands or re.search(r"[\[{]", _LITERAL.sub("", option.value)):
            raise Refused(
                f"--http judges one request, and curl would take any {{}} or [] in the "
                f"{'URL' if option.name == 'url' else 'name of the upload'} for a list of them",
                "If they are meant as they stand, give curl -g.",
            )


def _prints_nothing(given: CurlArguments) -> bool:
    """Whether curl writes the body to a file and sends nothing, not even -w text, to stdout."""
    outputs = given.all("output", "dump-header", "stderr", "trace", "trace-ascii")
    if given.all("write-out") or any(each.expands or each.value in STDOUT for each in outputs):
        return False
    return bool(given.all("output")) or given.on("remote-name", "remote-name-all")


def _refuse_missing_files(given: CurlArguments) -> None:
    """Refuse an unreadable file. Older curls only warn, and send the request without it."""
    for option in given.all(*curl_arguments.DATA, "header"):
        name, at, path = option.value.partition("@")
        plain = not name or (option.name == "data-urlencode" and "=" not in option.value)
        reads = at and plain and path != "-" and option.name != "data-raw" and not option.expands
        if reads and not os.access(path, os.R_OK):
            raise curl_config.Unopened(f"cannot read {path}, for curl's --{option.name}")
        if reads:
            _refuse_directory(path, option)
    for option in given.all("upload-file"):
        if option.value not in ("-", "."):  # both are stdin
            _refuse_directory(option.value, option)
    for option in given.all("form"):
        if part := re.match(r'[^=]*=[@<]"?([^";]*)', option.value):
            _refuse_directory(part[1], option)


def _refuse_directory(path: str, option: CurlOption) -> None:
    """Refuse a directory, which curl would send as an empty file."""
    if os.path.isdir(path):
        raise Refused(f"{path} is a directory, and curl's --{option.name} needs a file")


def _scheme(url: str, given: CurlArguments) -> str:
    if spelt := re.match(r"([a-z][a-z0-9+.-]*):/", url, re.I):
        return spelt[1].lower()
    if default := given.last("proto-default"):
        return default.value.lower()
    return guessed[1].lower() if (guessed := _GUESSED.match(url)) else "http"


def hides_errors(command: Sequence[str], environment: Mapping[str, str]) -> bool:
    """Is this a curl that exits 0 on an error page?"""
    try:
        given = curl_arguments.read(command, environment)
    except Refused:
        return False
    schemes = {_scheme(url.value, given) for url in given.all("url")}
    return bool(schemes & {"http", "https"}) and not given.on("fail", "fail-with-body")
