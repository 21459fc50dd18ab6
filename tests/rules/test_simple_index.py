"""Reading a Python package index: only an index's own word counts as "absent"."""

import ssl
from contextlib import closing

import pytest

from idemrun.rules.registries.simple_index import Index
from idemrun.rules.registries.twine_settings import PackageRepository
from idemrun.rules.registries.upload import CannotAsk

from support.programs import need
from support.proxy import Proxy, Reply

LISTING = Reply(200, (), b'<a href="../../f/my_pkg-1%2Bx.tar.gz?t=1#md5=ab">my_pkg-1+x.tar.gz</a>')
FILES = {"my_pkg-1+x.tar.gz": "md5=ab"}
ROOT = Reply(200, (), b'<a href="other/">other</a>')
LOGIN = Reply(200, (), b'<a href="/help">Help</a><form><input type=password></form>')
PROJECT = "/simple/my-pkg/"


def moved(to):
    return Reply(303, (("Location", to),))


def serving(pages):
    return closing(Proxy(lambda request: pages.get(request.path, Reply(404))))


def files(url, ca_cert=None):
    return Index(PackageRepository(url, "user", "password", ca_cert, None), {}, 30).files("My_Pkg")


@pytest.mark.parametrize(
    ("path", "pages", "found"),
    [
        ("", {PROJECT: LISTING}, FILES),
        ("/legacy/", {PROJECT: LISTING}, FILES),
        ("/team/dev", {"/team/dev/+simple/my-pkg/": LISTING}, FILES),
        ("/", {PROJECT: moved("/new/my-pkg/"), "/new/my-pkg/": LISTING}, FILES),
        ("/", {"/simple/": ROOT}, {}),
        ("/", {PROJECT: Reply(200, (), b"<h1>Links for my-pkg</h1>")}, {}),
    ],
)
def test_where_an_index_may_be(path, pages, found):
    with serving(pages) as server:
        assert files(f"http://{server.address}{path}") == found


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        ({}, "found no package index"),
        ({"/simple/": LOGIN}, "found no package index"),
        ({"/simple/": moved("/"), "/": ROOT}, "found no package index"),
        ({PROJECT: moved("/login"), "/login": LOGIN}, "login page"),
        ({PROJECT: moved("/login"), "/simple/": ROOT}, "HTTP 404"),
        ({PROJECT: moved(PROJECT)}, "redirects too often"),
        ({PROJECT: LISTING._replace(headers=(("Content-Length", "999"),))}, "cut short"),
    ],
)
def test_what_is_no_answer(pages, cause):
    with serving(pages) as server, pytest.raises(CannotAsk, match=cause):
        files(f"http://{server.address}/")


def test_a_redirect_to_another_server_is_not_followed():
    with serving({PROJECT: LISTING}) as other:
        pages = {PROJECT: moved(f"http://{other.address}{PROJECT}"), "/simple/": ROOT}
        with serving(pages) as server:
            assert files(f"http://{server.address}/") == {}
    assert other.log == []


def test_the_certificate_that_twine_was_given_is_trusted(box):
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key")
    box.call(need("openssl"), "req", "-x509", *key, *subject, "-out", "cert").expect(0)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(box.work / "cert", box.work / "key")
    with closing(Proxy(lambda _: LISTING, context)) as server:
        assert files(f"https://{server.address}/", str(box.work / "cert")) == FILES
        with pytest.raises(CannotAsk, match="certificate"):
            files(f"https://{server.address}/")
