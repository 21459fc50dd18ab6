"""From `git+REMOTE` to a URL, and to the settings with which the checkout reaches it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from idemrun.core.errors import Refused
from idemrun.core.redact import redacted
from idemrun.ledger.git import program
from idemrun.ledger.shared.backend import Fault

PREFIX = "refs/idemrun"
# The name that git gets in place of the URL. Only idemrun's settings expand it, so the user's
# `insteadOf` settings cannot redirect a request.
ALIAS = "idemrun-ledger:"
_PREFIX_PART = r"/[A-Za-z0-9_][A-Za-z0-9_-]*"
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.:-]*://)(?:([^/]*)@)?([^/]*)(.*)", re.DOTALL)
_FOR_TRANSPORT = (
    *("http.", "credential.", "ssh.", "protocol."),
    *("core.sshcommand", "core.askpass", "core.gitproxy"),
)

Setting = tuple[str, str]


class Remote(NamedTuple):
    shown: str  # for people and for pasting
    prefix: str
    settings: list[Setting]  # where ALIAS leads, and what a scratch repository would lack
    secrets: list[str]


def resolve(place: str) -> Remote:
    """The remote that `git+REMOTE` names.

    A refusal never repeats a URL that could not be parsed, because the URL may hold a password.
    """
    given, mark, prefix = place.removeprefix("git+").partition("#")
    prefix = prefix.rstrip("/") if mark else PREFIX
    if not re.fullmatch(f"refs(?:{_PREFIX_PART})+", prefix):
        raise Refused(
            "what follows # must be a prefix for refs, as in git+origin#refs/ledgers/deploy; "
            "in a password or a path, write # as %23"
        )
    if not given.strip() or given.startswith("-"):
        raise Refused("git+ must be followed by a remote's name or a URL, as in git+origin")
    try:
        return _resolve(given, prefix)
    except Fault as fault:
        raise Refused(f"cannot use a git ledger: {redacted(str(fault), ())}") from None


def _resolve(given: str, prefix: str) -> Remote:
    settings = _settings(program.environment())
    remotes = [(name, url) for name, url in settings if re.fullmatch(r"remote\..+\.url", name)]
    if _is_relative(given):
        url = _url_of_remote(given, remotes)
    else:
        # A pasted line has lost its credentials, which the checkout or the variable may still have.
        variable = os.environ.get("IDEMRUN_LEDGER", "").removeprefix("git+").partition("#")[0]
        known = (variable, *(url for _, url in remotes))
        url = next((url for url in known if url != given == _without_credentials(url)), given)
    expanded = _expanded(url)
    pushed = _for_pushing(url, settings)
    if _is_relative(expanded):
        top = _ask("rev-parse", "--show-cdup")
        url = expanded = os.path.abspath(os.path.join(top, os.path.expanduser(expanded)))
    shown, pushed = _shown(expanded), pushed or expanded
    if not _is_one_repository(shown, _shown(pushed)):
        raise Refused(
            f"git would read {shown} but push to {_shown(pushed)} (url.*.pushInsteadOf)",
            "Name the one that holds the records, by a URL that no pushInsteadOf setting matches.",
        )
    if url != expanded and (again := _shown(_expanded(shown))) != shown:
        raise Refused(
            f"git rewrites the URL to {shown}, and in a pasted line that to {again}",
            "Name the ledger by a URL that no url.*.insteadOf setting matches.",
        )
    pins = [(f"url.{expanded}.insteadOf", ALIAS), (f"url.{pushed}.pushInsteadOf", ALIAS)]
    secrets = [*_secrets((url, expanded, pushed), settings)]
    return Remote(shown, prefix, _checkout_only_settings(settings) + pins, secrets)


def _expanded(url: str) -> str:
    return _ask("ls-remote", "--get-url", "--", url)  # applies url.*.insteadOf


def _for_pushing(url: str, settings: list[Setting]) -> str | None:
    """The URL as `pushInsteadOf` rewrites it, or None.

    The longest match wins, as in git-config(1).
    """
    matches = [
        (start, found[1])
        for name, start in settings
        if (found := re.fullmatch(r"url\.(.*)\.pushinsteadof", name)) and url.startswith(start)
    ]
    if not matches:
        return None
    start, base = max(matches, key=lambda match: len(match[0]))
    return base + url.removeprefix(start)


def _is_one_repository(read: str, written: str) -> bool:
    """Whether two URLs seem to name one repository.

    Many people fetch by HTTPS and push by ssh. The backend confirms the guess by reading back its
    first write.
    """

    def address(url: str) -> tuple[str, str, str]:
        if parts := _URL.fullmatch(url):
            scheme, host, path = parts[1], parts[3].partition(":")[0], parts[4]
        else:
            scheme, (host, _, path) = "ssh://", url.partition(":")
        return scheme, host.rpartition("@")[2].lower(), path.strip("/").removesuffix(".git")

    one, other = address(read), address(written)
    return read == written or (one[0] != other[0] and one[1:] == other[1:])


def _shown(url: str) -> str:
    if (parts := _URL.fullmatch(url)) and not parts[2] and ":" in parts[3] and "@" in parts[4]:
        raise Refused("the git URL is ambiguous; write / in a password as %2F, @ in a path as %40")
    return f"file://{quote(os.fsencode(url))}" if url.startswith("/") else _without_credentials(url)


def _ask(*arguments: str) -> str:
    return os.fsdecode(program.run(arguments, program.environment())).removesuffix("\n")


def _is_relative(url: str) -> bool:
    """Whether the remote is a relative path: not a URL, HOST:PATH or an absolute path."""
    return not url.startswith("/") and ":" not in url.partition("/")[0]


def _url_of_remote(name: str, remotes: list[Setting]) -> str:
    """The URL that the named remote fetches from.

    Its `pushurl` is ignored, because a ledger must be read where it is written.
    """
    for setting, url in remotes:
        if setting == f"remote.{name}.url":
            return url
    shown = name.rpartition("@")[2]
    try:
        _ask("rev-parse", "--git-dir")
    except Fault as fault:
        cause = f"git+{shown} names a remote, which needs a checkout: {fault}"
    else:
        others = ", ".join(dict.fromkeys(setting[7:-4] for setting, _ in remotes)) or "none"
        cause = f"this checkout has no remote named {shown} (it has: {others})"
    raise Refused(cause, "From any directory, use git+URL or git+file:///ABSOLUTE/PATH.")


def _without_credentials(url: str) -> str:
    if not (parts := _URL.fullmatch(url)):
        return url
    scheme, user_info, host, path = parts.groups()
    # For ssh the user is part of the address. Anywhere else it may be a token.
    user = user_info.partition(":")[0] + "@" if user_info and "ssh" in scheme else ""
    return f"{scheme}{user}{host}{path}"


def _secrets(urls: Iterable[str], settings: list[Setting]) -> Iterator[str]:
    for url in urls:
        if (parts := _URL.fullmatch(url)) and parts[2] and url != _without_credentials(url):
            secret = parts[2].partition(":")[2] or parts[2]
            yield from (secret, unquote(secret))
    for name, value in settings:
        if name.endswith(".extraheader"):
            yield from value.split()[-1:]


def _settings(env: Mapping[str, str]) -> list[Setting]:
    listing = os.fsdecode(program.run(("config", "--list", "--null"), env))
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return [(name, value if has_value else "true") for name, has_value, value in entries]


def _checkout_only_settings(settings: list[Setting]) -> list[Setting]:
    """The transport settings that the checkout has and a scratch repository lacks.

    They come from the checkout's own file, or from `includeIf.gitdir`. Other settings must not be
    given again: a header that is set twice is sent twice, and the server refuses it.
    """
    with program.scratch() as env:
        everywhere = Counter(_settings(env))
    lacking = []
    for setting in settings:
        if everywhere[setting]:
            everywhere[setting] -= 1
        elif setting[0].startswith(_FOR_TRANSPORT):
            lacking.append(setting)
    return lacking
