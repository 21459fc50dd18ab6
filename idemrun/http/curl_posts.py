"""The POST that a line of curl would send."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote, quote_plus

from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.http import curl_arguments, curl_variables, one_request, posts, reply_file
from idemrun.http.curl_arguments import DATA, FORM, CurlArguments, CurlOption
from idemrun.http.posts import Post, Shape
from idemrun.system import files, host
from idemrun.system.rereading import RereadableInputs

_CONFIG = re.compile(r"(-[A-Za-z]*K|--config=?)(.*)", re.S)
_START = re.compile(r"^(?:[^/]*://)?(?:[^/]*@)?|:(?:80|443)(?=/)")  # what a glob may leave out
_STDOUT = ("-", "/dev/stdout", "/dev/fd/1")
_ROUTE = ("unix-socket", "abstract-unix-socket", "request-target", "connect-to", "resolve")
_IN_KEY = ("header", "user-agent", "referer", *_ROUTE)  # --expand-NAME is understood for these
# In a form: the files after `=@` or `=<`, with commas between them, and a file of headers.
_FORM_FILE = re.compile(r'(^[^=]*=[@<]|;\s*headers=[@<]|,)\s*(?:"((?:\\.|[^"\\])*)"|([^;,]*))')


def keep_configs(command: Sequence[str], inputs: RereadableInputs) -> list[str]:
    """The command, with each config that comes through a pipe replaced by a copy that can be
    reread.

    People pipe a config to curl to keep a token off the command line.
    """
    words = list(command)
    for at, word in enumerate(command):
        if (found := _CONFIG.fullmatch(word)) and (found[2] or at + 1 < len(words)):
            where, before = (at, found[1]) if found[2] else (at + 1, "")
            path = words[where].removeprefix(before)
            if path == "-" or path.startswith(("/dev/", "/proc/self/")):
                words[where] = before + inputs.keep(path, "--config")
    return words


def read(command: Sequence[str], globs: Sequence[str], inputs: RereadableInputs) -> Post | None:
    """The POST that the command would send, or None if it sends none to a URL in `globs`."""
    try:
        given = curl_arguments.read(command, host.environment())
    except Refused:
        if any(posts.matches(word.removeprefix("--url="), globs) for word in command[1:]):
            raise
        return None
    urls = given.all("url")
    # After --next, the last method is not the only one.
    is_post = given.method.upper() == "POST" or (given.all("next") and given.posts)
    spellings = [each for url in urls for each in (url.value, _with_upload(url.value, given))]
    wanted = any(url.expands for url in urls) or any(posts.matches(url, globs) for url in spellings)
    if not given.on("globoff"):
        wanted = wanted or any(_may_expand_to(url.value, globs) for url in urls)
    if not (is_post and wanted) or given.on("help", "manual", "version"):
        return None
    try:
        vetted = one_request.vet(command, host.environment())
    except Refused as error:  # its advice is for someone who runs idemrun
        raise Refused(str(error), "Send one request with each curl, and without --retry.") from None
    for option in given.all("url", "url-query", *DATA, *FORM):
        if option.expands:
            raise Refused(f"idemrun cannot tell what curl's --expand-{option.name} would send")
    scheme = given.last("proto-default")
    url = posts.plain(_with_upload(urls[0].value, given), scheme.value if scheme else "http")
    query = [os.fsdecode(b"".join(_url_encoded(each, inputs))) for each in given.all("url-query")]
    shape = _shape(given, vetted.write_out.value)

    def post(line: CurlArguments) -> Post:
        route = [f"--{option.name} {option.value}" for option in line.all(*_ROUTE)]
        return Post(url, _headers(line, inputs), _body(line, inputs), shape, route + query)

    if not any(option.expands for option in given.all(*_IN_KEY)):
        return post(given)
    expanded = curl_variables.filled(given, _IN_KEY, host.environment(), inputs)
    return post(expanded)._replace(unexpanded=post(given))


def _may_expand_to(url: str, globs: Sequence[str]) -> bool:
    """Whether a URL that holds curl's {a,b} or [1-9] might expand to one that a glob matches.

    Only the text before the first such pattern is certain, so only that is compared.
    """
    ours = re.split(r"\{[^}]*\}|\[\w+-[\w:]+\]", url.lower().partition("?")[0])
    if len(ours) == 1:
        return False
    start = _START.sub("", ours[0])
    theirs = (re.split(r"[*?\[]", _START.sub("", glob.lower()))[0] for glob in globs)
    return any(start.startswith(each) or each.startswith(start) for each in theirs)


def _with_upload(url: str, given: CurlArguments) -> str:
    """The URL that curl would use: if its path ends in `/`, curl adds the uploaded file's name."""
    upload = given.last("upload-file")
    path, mark, query = posts.plain(url).partition("?")
    if upload is None or upload.value in ("-", ".") or not path.endswith("/"):
        return url
    path = path if "://" in url else path.partition("://")[2]
    return path + quote(os.fsencode(os.path.basename(upload.value))) + mark + query


def _headers(given: CurlArguments, inputs: RereadableInputs) -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = []
    for option in given.all("header"):
        text = option.value
        lines = inputs.text(text[1:], "--header").splitlines() if text[:1] == "@" else [text]
        found += (posts.header(line) for line in lines if line.strip())
    implied = {name: last.value for name in ("user-agent", "referer") if (last := given.last(name))}
    if given.all("json"):
        implied["content-type"] = "application/json"
    found += (each for each in implied.items() if each[0] not in dict(found))
    # --json asks for this too, and is the same request as -d with a Content-Type.
    usual = [("accept", "application/json"), ("accept", "*/*")]
    if given.all(*DATA):
        usual.append(("content-type", "application/x-www-form-urlencoded"))
    if given.all(*FORM):
        usual.append(("content-type", "multipart/form-data"))
    return [each for each in found if each not in usual]


def _body(given: CurlArguments, inputs: RereadableInputs) -> Iterator[bytes]:
    for at, option in enumerate(given.all(*DATA)):
        if at and option.name != "json":
            yield b"&"
        if option.name == "data-urlencode":
            yield from _url_encoded(option, inputs)
        elif option.name == "data-raw" or not option.value.startswith("@"):
            yield os.fsencode(option.value)
        else:
            dropped = b"\r\n" if option.name in ("data", "data-ascii") else b""
            chunks = inputs.chunks(option.value[1:], f"--{option.name}")
            yield from (chunk.translate(None, dropped) for chunk in chunks)
    for option in given.all(*FORM):
        yield _form_part_identity(option, inputs)
    for option in given.all("upload-file"):
        path = "-" if option.value == "." else option.value
        yield from inputs.chunks(path, "--upload-file")


def _url_encoded(option: CurlOption, inputs: RereadableInputs) -> Iterator[bytes]:
    """The value as curl encodes it. It may be TEXT, =TEXT, NAME=TEXT, @FILE or NAME@FILE."""
    name, mark, text = option.value.partition("=" if "=" in option.value else "@")
    if name and mark:
        yield os.fsencode(f"{name}=")
    from_file = mark == "@"
    chunks = inputs.chunks(text, f"--{option.name}") if from_file else None
    for chunk in chunks or [os.fsencode(text if mark else name)]:
        yield quote_plus(chunk).encode()


def _form_part_identity(option: CurlOption, inputs: RereadableInputs) -> bytes:
    """Bytes that identify one part of a form. The real bytes hold a random boundary, so cannot
    serve.
    """
    digests = []
    sends_files = bool(re.match(r"[^=]*=@", option.value))

    def without_directory(found: re.Match[str]) -> str:
        is_first = found.start() == 0 and found[1] != ","
        if not (is_first or found[1].startswith(";") or (found[1] == "," and sends_files)):
            return found[0]
        path = found[3].strip() if found[2] is None else re.sub(r'\\([\\"])', r"\1", found[2])
        if not is_first and not os.path.exists(path):  # a comma within a quoted parameter
            return found[0]
        digests.append(files.digest_of(inputs.chunks(path, "--form")))
        is_sent = sends_files and ";filename=" not in option.value and "/fd/" not in path
        return found[1] + os.path.basename(path) * is_sent

    text = (
        _FORM_FILE.sub(without_directory, option.value) if option.name == "form" else option.value
    )
    return b"form:" + keys.content([text], digests)


def _shape(given: CurlArguments, write_out: str) -> Shape:
    to = reply_file.destination(given)
    form = ["--include"] * given.on("include")
    lost = ["remote-name"] * given.on("remote-name", "remote-name-all")
    lost += ["write-out"] * bool(re.search(r"%output\{|%\{stderr\}", write_out))
    for option in filter(None, map(given.last, ("dump-header", "cookie-jar", "etag-save"))):
        if option.value in _STDOUT and to in _STDOUT:
            form.append(f"--{option.name}")
        elif option.value != os.devnull:
            lost.append(option.name)
    first_lost = f"--{lost[0]}" if lost else None
    return Shape(to, tuple(form), write_out, first_lost, given.on("create-dirs"))
