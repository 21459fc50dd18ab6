"""Watching one run of curl, without changing what its caller sees.

idemrun asks curl for two things. The first is its account of the transfer: the figures that
--write-out prints. They go to stdout, so they are put between marks and taken out again. The second
is the replies' headers (--dump-header). They may hold cookies, so they come through a pipe and not
a file, and are passed on to wherever the caller wanted them.
"""

import os
import select
from contextlib import suppress

from idemrun.core import failure_body, ids
from idemrun.core.errors import Refused, reason
from idemrun.engine.output import Output
from idemrun.engine.replies import Exchange, Reply
from idemrun.http import reply_file
from idemrun.http.judge import FORMAT, Judgement, judge
from idemrun.http.one_request import STDERR, STDOUT, CurlRequest
from idemrun.system import host, stdio

_READ_SIZE = 1024 * 1024  # one read of this size empties the pipe
_HEADERS_LIMIT = 8 * 1024 * 1024
_ACCOUNT_LIMIT = 8192  # room for a path
_BEFORE_NAME = b"\x1d"  # in an account, it parts the figures from the name of the body's file
_END = b"\x1f"


class AccountFilter:
    """Removes curl's accounts (each from `mark` to _END) from its stdout, and collects them."""

    def __init__(self, mark: bytes) -> None:
        self.accounts: list[bytes] = []
        self.before: int | None = None  # how many bytes came before the last account
        self._mark, self._held, self._kept = mark, b"", 0

    def sift(self, chunk: bytes | memoryview) -> bytes:
        """Take a chunk of stdout and return the bytes to pass on now. An empty chunk ends the
        stream.
        """
        data, self._held = self._held + chunk, b""
        offset, self._kept = self._kept - len(data) + len(chunk), self._kept + len(chunk)
        if not chunk:
            return b"" if data.startswith(self._mark) else data
        while (start := data.find(self._mark)) >= 0:
            end = data.find(_END, start, start + _ACCOUNT_LIMIT)
            if end < 0:
                break
            self.accounts.append(data[start + len(self._mark) : end])
            self.before, self._kept = offset + start, self._kept - (end + 1 - start)
            data = data[:start] + data[end + 1 :]
        if start < 0:
            start = data.rfind(self._mark[:1], -len(self._mark))
            if start < 0 or not self._mark.startswith(data[start:]):
                return data
        if len(data) - start < _ACCOUNT_LIMIT:
            data, self._held = data[:start], data[start:]
        return data


class _CurlOutput:
    """curl's stdout, in which an id is also looked for in the body alone.

    The caller's own --write-out text follows the body, and would keep it from being read as JSON.
    With -o the body is not on stdout at all, and is given as `saved`.
    """

    def __init__(
        self, stdout: Output, accounts: AccountFilter, saved: Output | None = None
    ) -> None:
        self._stdout, self._accounts, self._saved = stdout, accounts, saved

    @property
    def is_intact(self) -> bool:
        return self._stdout.is_intact and (self._saved is None or self._saved.is_intact)

    def fits(self, limit: int) -> bool:
        return self._stdout.fits(limit)

    def body(self) -> bytes:
        """The reply without the caller's --write-out text, or nothing if it is too long."""
        if self._saved:
            return self._saved.whole(ids.WINDOW) or b""
        return (self._stdout.whole(ids.WINDOW) or b"")[: self._accounts.before]

    def texts(self) -> list[bytes]:
        texts, body = self._stdout.texts(), self.body()
        return texts if body in texts else [*texts, body]

    def find(self, finder: ids.Finder) -> str | None:
        def in_all_or_in_body(text: bytes) -> str | None:
            try:
                return finder(text)
            except ValueError:
                return finder(text[: self._accounts.before])

        found = self._stdout.find(in_all_or_in_body)
        return self._saved.find(finder) if self._saved and not found else found

    def last_line(self) -> str | None:
        return self._stdout.last_line()

    def whole(self, limit: int) -> bytes | None:
        return self._stdout.whole(limit)


class CurlWatch:
    """Collects what `judge` needs from one run of curl.

    Start `command` with the descriptor `writer` open. While it runs, pass its stdout through
    `sift`, and call `drain` whenever the descriptor `reader` is readable. Then call `judge` and
    `close`.
    """

    def __init__(self, request: CurlRequest) -> None:
        self._request = request
        self._reply_file = reply_file.ReplyFile(request.arguments)
        self._headers, self._passed_on = bytearray(), 0
        self.drained = False  # nothing more can come through the pipe
        mark = f"\x1e{host.token()}:"
        self._account_filter = AccountFilter(mark.encode())
        try:
            self.reader, self.writer = os.pipe()
        except OSError as error:
            raise Refused(f"cannot make a pipe: {reason(error)}") from None
        os.set_blocking(self.reader, False)
        pipe = f"/dev/fd/{self.writer}"
        # Headers that the caller wants on stdout must keep their place there, before the body.
        self._on_stdout = request.headers_to in STDOUT
        piped = not self._on_stdout and os.path.exists(pipe)
        try:
            self._copy = _open_header_destination(request) if piped else None
        except BaseException:
            os.close(self.reader)
            os.close(self.writer)
            raise
        theirs = request.write_out
        picks_name = reply_file.may_pick_name(request.arguments)
        name = f"{_BEFORE_NAME.decode()}%{{filename_effective}}" if picks_name else ""
        added = (
            *(("--dump-header", pipe) if piped else ()),
            "--expand-write-out" if theirs.expands else "--write-out",
            f"{mark}{FORMAT}{name}{_END.decode()}{theirs.value}",
            *("--retry", "0"),  # overrides a --retry in a config file
        )
        end = request.arguments.end
        self.command = (*request.command[:end], *added, *request.command[end:])

    def sift(self, chunk: bytes | memoryview) -> bytes:
        data = self._account_filter.sift(chunk)
        if self._on_stdout:
            self._keep_headers(data)
        return data

    def output(self, stdout: Output) -> Output:
        """curl's sifted `stdout`, in a form in which the id of a JSON body can be found."""
        return _CurlOutput(stdout, self._account_filter)

    def _keep_headers(self, data: bytes) -> None:
        self._headers += data[: _HEADERS_LIMIT - len(self._headers)]

    def _read_headers(self) -> None:
        with suppress(BlockingIOError):
            self._keep_headers(data := os.read(self.reader, _READ_SIZE))
            self.drained = not data

    def drain(self) -> None:
        """Read the headers that have come, and pass on what can be written without blocking."""
        self._read_headers()
        if self._copy is None:
            return
        poller = select.poll()
        poller.register(self._copy, select.POLLOUT)
        with suppress(OSError):  # `close` tries again, and reports the error
            while self._passed_on < len(self._headers) and poller.poll(0):
                piece = self._headers[self._passed_on : self._passed_on + select.PIPE_BUF]
                self._passed_on += os.write(self._copy, piece)

    def judge(self, exit: int) -> Judgement:
        """Judge the request, once curl has ended by itself and all its stdout is sifted."""
        self._read_headers()
        figures = [each.partition(_BEFORE_NAME)[0] for each in self._account_filter.accounts]
        return judge(self._request.arguments, exit, figures, bytes(self._headers))

    def reply(self, judgement: Judgement, stdout: Output) -> Reply:
        """What the server said, wherever curl has put it. `stdout` is curl's, once sifted."""
        saved = self._saved_body(judgement)
        output = _CurlOutput(stdout, self._account_filter, saved)
        given, body = self._request.arguments, output.body()
        is_mixed = reply_file.is_mixed(given)
        # The trace of a long request can make stdout too long for a body, however short the reply.
        texts = output.texts() if is_mixed and not body else [body]
        is_post = given.method.upper() == "POST"
        failed = is_post and any(failure_body.says_failed(text, is_mixed) for text in texts)
        exchange = Exchange(judgement.http_status, judgement.redirected, failed)
        # The saved body is also given by itself, so that it counts even if stdout holds a trace.
        return Reply(output, (saved,) if saved else (), exchange)

    def _saved_body(self, judgement: Judgement) -> Output | None:
        """The file of -o, unless curl had no body to save: then a change is another writer's."""
        status, given = judgement.http_status, self._request.arguments
        if not status or (status >= 400 and given.on("fail") and not given.on("fail-with-body")):
            return None
        picked_name = self._account_filter.accounts[0].partition(_BEFORE_NAME)[2]
        return self._reply_file.read(os.fsdecode(picked_name))

    def close(self) -> tuple[str, ...]:
        """Pass on the rest of the headers. Returns warnings. `writer` is the caller's to close."""
        self._read_headers()
        os.close(self.reader)
        if self._copy is None:
            return ()
        try:
            error = stdio.try_write(self._copy, bytes(self._headers[self._passed_on :]))
        finally:
            os.close(self._copy)
        path = self._request.headers_to
        return (f"the headers did not reach {path}: {reason(error)}",) if error else ()


def _open_header_destination(request: CurlRequest) -> int | None:
    """Where the caller's own --dump-header points, opened as curl would."""
    if (path := request.headers_to) is None:
        return None
    try:
        if path in STDERR:
            return os.dup(2)
        if request.arguments.on("create-dirs") and (directory := os.path.dirname(path)):
            os.makedirs(directory, 0o750, exist_ok=True)
        # Signals are put off by now, so a named pipe with no reader must not be waited for.
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOCTTY | os.O_NONBLOCK
        os.set_blocking(descriptor := os.open(path, flags, 0o666), True)
        return descriptor
    except OSError as error:
        raise Refused(f"cannot write {path}, for curl's --dump-header: {reason(error)}") from None
