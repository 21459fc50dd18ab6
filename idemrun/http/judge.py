"""Deciding from what curl saw whether a request succeeded, had no effect, or is in doubt."""

import re
from typing import NamedTuple

from idemrun.core.record import CLEARED, DONE, FAILED
from idemrun.http.curl_arguments import CurlArguments

HTTP_ERROR = 22  # curl's exit status for an HTTP error under --fail
STATUS, RETRY_AFTER = "httpStatus", "retryAfter"  # among the details of a record

# curl's exit statuses for a failure to set up the protocol, URL, name lookup, connection or TLS.
_SETTING_UP = frozenset({1, 3, 5, 6, 7, 35, 58, 59, 60, 77, 82, 83, 90, 91, 97})
# With no transfer to report on, these are bad usage and a file that an option could not read.
_USAGE = frozenset({2, 26})
# The statuses whose definitions say that the request was not acted on: RFC 9110, 4918, 6585, 7725
# and 8470. Not among them are 408 and 409, which may be about a request that is still at work, and
# 424, which says only that some part failed. 499 and the like mean whatever a server likes.
_REFUSALS = frozenset(
    {301, 307, 308, *range(400, 408), *range(410, 418), 421, 422, 423, 425, 426, 428, 429, 431, 451}
)
# curl may answer these by itself: with credentials, or without its Expect header.
_CHALLENGES = frozenset({401, 407, 417})
_HEAD = re.compile(rb"HTTP/[\d.]+ +(\d{3})[^\n]*\n((?:[^\r\n][^\n]*\n)*)[\r\n]*")
_RETRY_AFTER = re.compile(rb"^retry-after:[ \t]*([ -~]{1,64})", re.I | re.M)


class Transfer(NamedTuple):
    """curl's account of one transfer. Each field is the --write-out variable of that name."""

    scheme: str
    http_code: int
    http_connect: int  # a proxy's answer to CONNECT
    num_redirects: int  # further requests that a reply led to, whether a redirect or a challenge
    num_connects: int
    size_request: int
    size_upload: int
    time_connect: int  # microseconds, and 0 for a stage that was never reached
    time_appconnect: int
    time_pretransfer: int


class Response(NamedTuple):
    status: int
    retry_after: str | None = None


class Judgement(NamedTuple):
    state: str
    exit: int
    how: str
    http_status: int | None = None
    retry_after: str | None = None
    redirected: bool = False

    @property
    def details(self) -> dict[str, str]:
        known = {STATUS: self.http_status, RETRY_AFTER: self.retry_after}
        return {name: str(value) for name, value in known.items() if value}


FORMAT = " ".join(f"%{{{name}}}" for name in Transfer._fields)
_ACCOUNT = re.compile(rb"(\S*)" + rb" (\d{1,20}(?:[.,]\d{1,9})?)" * (len(Transfer._fields) - 1))


def _transfer(account: bytes) -> Transfer | None:
    if not (match := _ACCOUNT.fullmatch(account)):
        return None
    scheme, *numbers = match.groups()
    return Transfer(
        scheme.decode("latin-1").lower(), *(int(n.translate(None, b".,")) for n in numbers)
    )


def _responses(dump: bytes) -> list[Response]:
    """The replies, apart from interim ones."""
    found, at = [], 0
    while head := _HEAD.match(dump, at):
        at, wait = head.end(), _RETRY_AFTER.search(head[2])
        if int(head[1]) >= 200:
            found.append(Response(int(head[1]), wait[1].decode().strip() if wait else None))
    return found


def judge(given: CurlArguments, exit: int, accounts: list[bytes], dump: bytes) -> Judgement:
    """Judge a run of curl that ended by itself.

    `accounts` holds what curl printed for FORMAT, and `dump` what it wrote for --dump-header.
    """
    failure, heads = exit or HTTP_ERROR, _responses(dump)
    seen = _transfer(accounts[0]) if len(accounts) == 1 else None
    if seen is None:
        if exit in _USAGE and not accounts and not dump:
            return Judgement(CLEARED, exit, f"exited {exit} before it sent anything")
        return Judgement(FAILED, failure, f"exited {exit} without an account of one request")
    if _sent_nothing(exit, seen):
        return Judgement(CLEARED, exit, f"exited {exit} before it sent anything")
    status = seen.http_code
    if status < 200 or seen.scheme not in ("http", "https", "", "(nil)"):
        how = f"exited {exit} with no HTTP reply"
        return Judgement(FAILED, failure, how, redirected=seen.num_redirects > 0)

    if seen.http_connect // 100 == 2 and not given.on("suppress-connect-headers"):
        opened = next((at for at, head in enumerate(heads) if head.status // 100 == 2), -1)
        heads = heads[opened + 1 :]
    wait = heads[-1].retry_after if heads and heads[-1].status == status else None
    earlier = [head.status for head in heads[: seen.num_redirects]]
    direct = len(earlier) == seen.num_redirects and _CHALLENGES.issuperset(earlier)
    how = f"got HTTP {status}" + ("" if direct else " after an earlier reply")
    if exit not in (0, HTTP_ERROR):
        how += f", and exited {exit}"
    doubt = Judgement(FAILED, failure, how, status, retry_after=wait, redirected=not direct)

    if status // 100 == 2 and exit == 0:
        if seen.num_redirects and not _answers_this_request(given, seen, heads):
            return doubt._replace(how=f"got HTTP {status} only after a redirect, as to a login")
        return Judgement(DONE, 0, how, status, redirected=not direct)
    # After a challenge, the status may be the challenge's own, or that of a request that curl
    # sent again because its connection dropped. Either way one request is unaccounted for.
    accounted = not earlier or (seen.num_connects == 1 and exit in (0, HTTP_ERROR))
    if is_refusal(status) and direct and accounted:
        return Judgement(CLEARED, HTTP_ERROR, how, status, wait)
    return doubt


def is_refusal(status: int) -> bool:
    """Does this reply say that the request was not acted on?"""
    return status in _REFUSALS


def _sent_nothing(exit: int, seen: Transfer) -> bool:
    """Whether curl failed before it sent any of the request.

    Several figures must agree, because some versions of curl count no request bytes, and some
    report a time even for a stage that they never reached.
    """
    if not exit or seen.http_code or seen.num_redirects or seen.size_upload:
        return False
    ready = seen.time_appconnect or (seen.scheme != "https" and seen.time_connect)
    unconnected = not ready or seen.http_connect >= 300 or exit in _SETTING_UP
    return unconnected and not (seen.size_request and seen.time_pretransfer)


def _answers_this_request(given: CurlArguments, seen: Transfer, heads: list[Response]) -> bool:
    """Whether a 2xx after a redirect answers our request, and is not from a login page."""
    if not given.posts and given.method.upper() in ("GET", "HEAD"):
        return True
    # Each new tunnel adds a proxy's reply to these, so only the redirects can be relied on.
    for status in (head.status for head in heads):
        if status in (301, 302, 303) and not given.on(f"post{status}"):
            return status == 303
    return len(heads) > seen.num_redirects
