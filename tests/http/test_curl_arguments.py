"""Reading curl's command line and config files, and what --http refuses in them."""

import os
import re
import shlex
import subprocess

import pytest

from idemrun.core.errors import Refused
from idemrun.http import curl_arguments, curl_options, one_request

from support.programs import need


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"HOME": str(tmp_path)}


def curl(line):
    return ["curl", *shlex.split(line)]


def spelt(given):
    return [f"{'' if o.on else 'no-'}{o.name}={o.value}".rstrip("=") for o in given.options]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("-sSfdx u", "silent show-error fail data=x url=u"),
        ("-sXPUT -Lo out u", "silent request=PUT location output=out url=u"),
        ("-d --retry -H -: u", "data=--retry header=-: url=u"),
        ("-d -- -f -- -u", "data=-- fail url=-u"),
        ("--dump-h h --FAIL --fail-w --url u", "dump-header=h fail fail-with-body url=u"),
        ("--no-fail -N --noproxy x", "no-fail no-buffer noproxy=x"),
        ("--json=a=b --show-headers -i", "json=a=b include include"),
        ("--expand-data {{v}} -d '' u", "data={{v}} data url=u"),
    ],
)
def test_options_come_by_their_long_names_in_order(home, line, wanted):
    assert spelt(curl_arguments.read(curl(line), home)) == wanted.split()


@pytest.mark.parametrize(
    ("line", "method"),
    [
        ("", "GET"),
        ("-I", "HEAD"),
        ("-Fa=b", "POST"),
        ("-Gdx", "GET"),
        ("-Tf", "PUT"),
        ("-dx -XY", "Y"),
    ],
)
def test_the_method(home, line, method):
    assert curl_arguments.read(curl(f"{line} u"), home).method == method


def test_config_files(home, tmp_path):
    (tmp_path / ".curlrc").write_bytes(
        b'# url x\r\n-sS\r\n write-out = "a\\"\\n b" c\r\nnovel 1\r\n'
    )
    (tmp_path / "more").write_text("header: A:b rest\n--data =x\n\nlocation\n-K /dev/null")
    assert spelt(curl_arguments.read(curl("-f -K more u"), home)) == [
        *("silent", "show-error", 'write-out=a"\n b', "fail", "config=more", "header=A:b"),
        *("data==x", "location", "config=/dev/null", "url=u"),
    ]
    assert spelt(curl_arguments.read(curl("-q u"), home)) == ["disable", "url=u"]
    (tmp_path / "curlrc").write_text("fail")
    elsewhere = home | {"XDG_CONFIG_HOME": str(tmp_path)}
    assert spelt(curl_arguments.read(curl("u"), elsewhere)) == ["fail", "url=u"]


def test_the_table_agrees_with_the_installed_curl():
    text = subprocess.run([need("curl"), "-q", "--help", "all"], capture_output=True).stdout
    listed = re.findall(r"^ (?:-(.),|   ) --(?:no-)?([\w.-]+)( <)?", text.decode(), re.M)
    known = [row for row in listed if row[1] in curl_options.ALL]  # a newer curl has more
    assert len(known) > 200
    for letter, name, value in known:
        assert not value or name in curl_options.WITH_VALUE or name == "help"
        if letter:
            assert curl_options.BY_LETTER[letter].removeprefix("no-") == curl_options.RENAMED.get(
                name, name
            )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-d x", "needs a URL"),
        ("a b", "2 URLs"),
        ("--url a -d x y", "2 URLs"),
        ("-K url a", "2 URLs, counting url"),
        ("--url @list", "a list"),
        ("-T a -T b u", "a list"),
        ("u/{a,b}", "give curl -g"),
        ("u/[1-3]", "give curl -g"),
        ("u/[1-9:2]", "give curl -g"),
        ("-g --no-globoff u/{a,b}", "give curl -g"),
        ("-T {a,b} u", "name of the upload"),
        ("--expand-url {{u}}", "give curl -g"),
        ("a --next b", "--next"),
        ("-s: a", "--next"),
        ("-K next a", "--next"),
        ("--retry 3 u", "--tries"),
        ("--retry=3 u", "--tries"),
        ("smtp://u", "speak smtp"),
        ("ftp.example.invalid", "speak ftp"),
        ("--proto-default FILE u", "speak file"),
        ("-V u", "--version"),
        ("u -d", "--data needs a value"),
        ("--novel u", "option --novel"),
        ("--dat x u", "option --dat"),
        ("-K - u", "not a plain file"),
        ("-K pipe u", "not a plain file"),
        ("-w @- u", "not a plain file"),
        ("-K missing u", "cannot read missing"),
        ("-d @missing u", "cannot read missing"),
        ("--data-urlencode text@missing u", "cannot read missing"),
        ("-H @missing u", "cannot read missing"),
        ("-d @. u", "is a directory"),
        ("--json @. u", "is a directory"),
        ("-T .. u", "is a directory"),
        ("-F 'f=@.;type=text/plain' u", "is a directory"),
        ("-K loop u", "name itself"),
    ],
)
def test_what_is_refused(home, tmp_path, line, cause):
    for name, text in {"url": "url = b", "next": "next", "loop": "config loop"}.items():
        (tmp_path / name).write_text(text)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Refused) as refusal:
        one_request.vet(curl(line), home)
    assert cause in " ".join((str(refusal.value), *refusal.value.advice))


@pytest.mark.parametrize(
    "line",
    [
        "-d '{\"a\": [1]}' HTTPS://u",
        "-d --next -H --retry u:8080/x",
        "-g u/{a,b}",
        "--data-raw @ann -d to@x -d @- --data-urlencode to=a@b u",
        r"'u/\{a\}?b[]=1'",
        "http://[::1]:80/",
        "-T . u",
        "-F f=. --form-string g=@. u",
        "--retry 0 --retry-delay 1 u",
    ],
)
def test_what_only_looks_refusable(home, line):
    assert one_request.vet(curl(line), home).command == tuple(curl(line))


def test_an_id_needs_something_on_stdout(home):
    for line in "-o body u", "-O u", "--remote-name-all u", "-o body -D headers u":
        with pytest.raises(Refused, match="--need-id"):
            one_request.vet(curl(line), home, need_id=True)
    for line in "-o - u", "-o body -D - u", "-o body -w %header{location} u", "-D headers u":
        assert one_request.vet(curl(line), home, need_id=True)


@pytest.mark.parametrize(
    ("line", "hides"),
    [
        ("-s u", True),
        ("-d -f u", True),
        ("--fail-early u", True),
        ("-f --no-fail u", True),
        ("-sSf u", False),
        ("--fail-with-body u", False),
        ("-K fails u", False),
        ("smtp://u", False),
        ("--version", False),
    ],
)
def test_which_curl_hides_an_error_page(home, tmp_path, line, hides):
    (tmp_path / "fails").write_text("fail\n")
    assert one_request.hides_errors(curl(line), home) is hides
