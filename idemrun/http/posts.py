"""A POST that guard has caught: whether its URL is guarded, and what identifies the request.

Keys are derived from that identity, so a change to it would make finished requests go out again.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import NamedTuple

from idemrun.core import keys
from idemrun.http import graphql

_LONGEST_QUERY = 4 << 20
_URL = re.compile(r"(?:([a-z][a-z0-9+.-]*):/+)?(?:[^/?#]*@)?([^/?#]*)([^?#]*)([^#]*)", re.I)
_PORTS = {"http": ":80", "https": ":443"}
# Headers that say who sends the request, or when, and so differ when it is sent again. The end
# of a name says what it holds: X-Client-Secret is a secret, and X-Secret-Name is a name.
_INCIDENTAL = re.compile(
    r"""(?:^|-)(?:
        authorization | authentication | auth | cookie | password | secret | credentials? | jwt
      | (?<!device-)(?<!idempotency-)(?<!client-)token | csrf(?:token)? | xsrf | nonce
      | (?:api|access|app|application|auth|functions|insert|license|private|secret|subscription)
        -?key
      | signature(?:-input)? | sig | hmac | timestamp
      | trace(?:-?id|parent|state|-context)? | b3 | baggage | (?:request|correlation|span)-?id
    )(?:-(?:v|sha|md|ed)?\d+)?$  # a version, or an algorithm
    | ^(?:x-(?:amz-|goog-|ms-)?)?date$ | ^x-(?:datadog|b3)-""",
    re.X,
)
# More signatures, which 0.2.0 counted as part of a request. A bare "-sign" could be a call sign.
_SIGNATURES = re.compile(r"(?:^|^x-|access-|api-|auth-|request-)sign$|^dpop$|wsse$|api-expires$")


class Shape(NamedTuple):
    """Where and in what form the caller wants the reply, so that a skip can deliver it likewise."""

    to: str = "-"  # the file for its body
    form: tuple[str, ...] = ()  # the options that change what is printed, such as --include
    write_out: str = ""  # the text of curl's --write-out
    lost: str | None = None  # an option whose output is never kept
    makes_directories: bool = False


class Post(NamedTuple):
    url: str
    headers: Sequence[tuple[str, str]]
    body: Iterable[bytes]
    shape: Shape
    more: Sequence[str] = ()  # whatever else decides where it goes
    unexpanded: "Post | None" = None  # the same, before curl's {{variables}} were filled in


class Identity(NamedTuple):
    """The bytes from which a request's key is derived, and those that gave it other keys before."""

    content: bytes
    narrower: tuple[bytes, ...]  # these only counted more headers, so each is this very request
    former: bytes | None  # this one could not tell it from another request


def plain(url: str, scheme: str = "http") -> str:
    """The URL with its scheme and host in lower case, and no user, default port or fragment."""
    found = _URL.match(url)
    assert found
    scheme = (found[1] or scheme).lower()
    place = found[2].lower().removesuffix(_PORTS.get(scheme, ""))
    return f"{scheme}://{place}{found[3] or '/'}{found[4]}"


def matches(url: str, globs: Sequence[str]) -> bool:
    """Whether a glob matches the URL. A glob may leave out the scheme and the query.

    Matching is generous, because guarding one request too many does less harm than missing one.
    """
    spellings = {url.lower(), plain(url).lower()}
    spellings |= {each.partition("?")[0] for each in spellings}
    spellings |= {each.partition("://")[2] for each in spellings}
    spellings |= {each.removesuffix("/") for each in spellings}
    wanted = {each.lower() for glob in globs for each in (glob, plain(glob) * ("://" in glob))}
    return any(
        glob == each or fnmatchcase(each, glob) for glob in wanted - {""} for each in spellings
    )


def header(line: str) -> tuple[str, str]:
    name, _, value = line.partition(":")
    return name.strip().lower(), value.strip()


def identity(post: Post, ignored: Sequence[str] = ()) -> Identity | None:
    """None for a GraphQL query, which only reads. `ignored` has globs for the names of headers."""
    hasher, start = sha256(), b""
    for chunk in post.body:
        hasher.update(chunk)
        start += chunk[: _LONGEST_QUERY - len(start)]
    if graphql.is_query(start, dict(post.headers).get("content-type", "")):
        return None

    def content(of: Post, is_left_out: Callable[[str], object]) -> bytes:
        headers = sorted(of.headers, key=lambda each: each[0])
        said = (f"{name}: {value}" for name, value in headers if not is_left_out(name))
        return keys.content([of.url, *of.more, *said], [hasher.hexdigest()])

    def is_ignored(name: str) -> bool:
        return _is_incidental(name) or any(fnmatchcase(name, glob.lower()) for glob in ignored)

    written = post.unexpanded or post
    present, released = content(post, is_ignored), content(written, _was_incidental)
    was_right = content(written, is_ignored) == present
    narrower = {content(post, _is_incidental), *([released] if was_right else [])} - {present}
    return Identity(present, tuple(sorted(narrower)), None if was_right else released)


def _was_incidental(name: str) -> bool:
    """Whether 0.2.0 left this header out of a key."""
    return bool(_INCIDENTAL.search(name.replace("_", "-")))


def _is_incidental(name: str) -> bool:
    return _was_incidental(name) or bool(_SIGNATURES.search(name.replace("_", "-")))
