"""Reading the files of a project from a Python package index, in the format that pip reads."""

import http.client
import os
import re
import ssl
import time
import urllib.request
from base64 import b64encode
from collections.abc import Mapping
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from idemrun.core.quoting import excerpt
from idemrun.core.units import span
from idemrun.rules.registries.twine_settings import PackageRepository
from idemrun.rules.registries.upload import CannotAsk

# These indexes are public, and have their own addresses.
_PUBLIC = {
    "upload.pypi.org": "https://pypi.org/simple/",
    "test.pypi.org": "https://test.pypi.org/simple/",
}
_MAX_PAGE, _START_OF_PAGE, _MAX_REDIRECTS = 64 << 20, 64 << 10, 5


class NeedsLogin(CannotAsk):
    """The index has answered 401 or 403."""


class _Reply(NamedTuple):
    status: int
    url: str  # the last one that was asked
    body: bytes
    elsewhere: str | None = None  # a redirect to another server, which was not followed


class _Page(HTMLParser):
    """The links of a page, and whether it has a form, as a login page does and no index."""

    def __init__(self, body: bytes) -> None:
        super().__init__()
        self.links: list[str] = []
        self.has_form = False
        self.feed(body.decode(errors="replace"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.has_form |= tag in ("form", "input")
        if tag == "a" and (link := dict(attrs).get("href")):
            self.links.append(link)


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


class Index:
    """The index that belongs to an upload URL. All of its requests share one time limit."""

    def __init__(
        self, repository: PackageRepository, environment: Mapping[str, str], timeout: float
    ):
        self._repository, self._environment, self._timeout = repository, environment, timeout
        self._deadline = time.monotonic() + timeout
        self._public = _PUBLIC.get(urlsplit(repository.url).hostname or "")

    def files(self, project: str) -> dict[str, str]:
        """The project's file names, each with its digest, as in "sha256=...", or else ""."""
        tried = []
        for root in self._roots():
            reply = self._get(f"{root}{normalized(project)}/", _MAX_PAGE)
            if reply.status == 200:
                return _files_on(reply, project)
            # Some servers send a client to PyPI for a project that they do not have.
            last = normalized(
                urlsplit(reply.elsewhere or reply.url).path.rstrip("/").split("/")[-1]
            )
            if last != normalized(project) or not (reply.status == 404 or reply.elsewhere):
                raise _unexpected(reply)
            if self._public or self._is_index(root):  # a wrong path gives 404 too
                return {}
            tried.append(root)
        raise CannotAsk(
            f"found no package index at {' or '.join(tried)}",
            'mend the repository\'s URL, or give idemrun a --check that looks for "$identity"',
        )

    def _roots(self) -> list[str]:
        """No standard says where the index of an upload URL is. These are the usual places."""
        if self._public:
            return [self._public]
        url = urlsplit(self._repository.url)._replace(query="", fragment="").geturl().rstrip("/")
        base = re.sub(r"(?<!/)/(legacy|upload|simple)$", "", url)
        return list(dict.fromkeys([f"{url}/simple/", f"{base}/simple/", f"{url}/+simple/"]))

    def _is_index(self, root: str) -> bool:
        reply = self._get(root, _START_OF_PAGE)
        if reply.status not in (200, 404):
            raise _unexpected(reply)
        is_here = urlsplit(reply.url).path.rstrip("/") == urlsplit(root).path.rstrip("/")
        return reply.status == 200 and is_here and not _Page(reply.body).has_form

    def _get(self, url: str, limit: int) -> _Reply:
        """Follow redirects only on this server, since the requests carry its credentials."""
        for _ in range(_MAX_REDIRECTS):
            try:
                status, location, body = self._request(url, limit)
                target = urljoin(url, location) if 300 <= status < 400 and location else None
                is_own = target is not None and _is_same_server(url, target)
            except (OSError, http.client.HTTPException, ValueError) as error:
                cause = excerpt(str(getattr(error, "reason", error)))
                raise CannotAsk(f"cannot reach {url}: {cause}") from None
            if not (target and is_own):
                return _Reply(status, url, body, target)
            url = target
        raise CannotAsk(f"{url} redirects too often")

    def _request(self, url: str, limit: int) -> tuple[int, str | None, bytes]:
        opener = urllib.request.OpenerDirector()  # with no handler for redirects or for errors
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        if url.startswith("https:"):
            opener.add_handler(urllib.request.HTTPSHandler(context=self._tls()))
        request = urllib.request.Request(url, headers=self._headers())
        with opener.open(request, timeout=self._seconds_left()) as response:
            body = bytearray()
            while len(body) < limit and self._seconds_left() and (chunk := response.read1(1 << 16)):
                body += chunk
            # A part of a project's page would make the files after it look absent.
            if limit == _MAX_PAGE and (response.length or len(body) >= limit):
                raise CannotAsk(f"the page {url} is cut short, or is over {_MAX_PAGE >> 20} MiB")
            return response.status, response.headers.get("Location"), bytes(body)

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise CannotAsk(f"the index did not answer within {span(self._timeout)}")
        return left

    def _headers(self) -> dict[str, str]:
        headers = {"Accept": "text/html", "Cache-Control": "max-age=0"}
        username, password = self._repository.username, self._repository.password
        if username and password is not None and not self._public:
            login = b64encode(os.fsencode(f"{username}:{password}")).decode()
            headers["Authorization"] = f"Basic {login}"
        return headers

    def _tls(self) -> ssl.SSLContext:
        """Trust what twine would: its --cert, or the bundle that a variable of requests names."""
        named = map(self._environment.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
        bundle = self._repository.ca_cert or next(filter(None, named), None)
        if bundle and os.path.isdir(bundle):
            context = ssl.create_default_context(capath=bundle)
        else:
            context = ssl.create_default_context(cafile=bundle)
        if self._repository.client_cert:
            context.load_cert_chain(self._repository.client_cert)
        return context


def _is_same_server(url: str, target: str) -> bool:
    old, new = urlsplit(url), urlsplit(target)
    is_upgrade = (old.scheme, new.scheme) == ("http", "https") and old.hostname == new.hostname
    return is_upgrade or (old.scheme, old.netloc) == (new.scheme, new.netloc)


def _unexpected(reply: _Reply) -> CannotAsk:
    said = f"{reply.url} answered HTTP {reply.status}"
    if reply.status in (401, 403):
        return NeedsLogin(f"{said}: it does not accept these credentials")
    return CannotAsk(
        f"{said}, and points to {excerpt(reply.elsewhere)}" if reply.elsewhere else said
    )


def _files_on(reply: _Reply, project: str) -> dict[str, str]:
    page, files = _Page(reply.body), {}
    for link in page.links:
        path, _, digest = link.partition("#")
        name = unquote(path.partition("?")[0].rpartition("/")[2])
        if normalized(name).startswith(f"{normalized(project)}-"):
            files[name] = digest
    is_empty_list = not page.has_form and b"links for" in reply.body.lower()
    if not (files or is_empty_list):
        raise CannotAsk(f"{reply.url} is not a list of files; is it a login page?")
    return files
