"""The real curl, watched and judged in this process. Put another curl on PATH to try that one."""

import os
import shlex
import subprocess
from typing import NamedTuple

import pytest

from idemrun.http import retry_after
from idemrun.http.judge import judge
from idemrun.http.one_request import vet
from idemrun.http.watch import AccountFilter, CurlWatch

from support.programs import need
from support.web import CREATED, DROP, HANG, Deaf, Reply, Tunnel, Web

DIGEST = "--digest -u user:dummy"
CHALLENGE = Reply(401, {"WWW-Authenticate": 'Digest realm="r", nonce="n"'})
LOST = Reply(DROP, commits=True)


def moved(status, commits=False):
    return Reply(status, {"Location": "/elsewhere"}, commits=commits)


class Seen(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


@pytest.fixture
def curl(tmp_path, monkeypatch):
    """Runs curl and gives the judgement, with what the caller saw in `curl.seen`."""
    monkeypatch.chdir(tmp_path)
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    program = need("curl")

    def run(*words, watched=True):
        command = (program, *words)
        if not watched:
            done = subprocess.run(command, capture_output=True, env=environment)
            return Seen(done.returncode, done.stdout, done.stderr)
        watch = CurlWatch(vet(command, environment))
        done = subprocess.run(
            watch.command, capture_output=True, env=environment, pass_fds=[watch.writer]
        )
        os.close(watch.writer)
        run.seen = Seen(done.returncode, watch.sift(done.stdout) + watch.sift(b""), done.stderr)
        judgement = watch.judge(done.returncode)
        assert watch.close() == ()
        return judgement

    return run


# curl's options beyond the data, the server's replies, the record, and the exit status.
ROWS = [
    ("", [CREATED], "done", 0),
    ("", [Reply(204, body=b"", commits=True)], "done", 0),
    *(("", [Reply(status)], "cleared", 22) for status in (400, 401, 404, 417, 422, 429)),
    *(("", [moved(status)], "cleared", 22) for status in (301, 307, 308)),
    *(("", [Reply(status, commits=True)], "failed", 22) for status in (408, 409, 500, 503)),
    *(("", [moved(status, commits=True)], "failed", 22) for status in (302, 303)),
    ("", [LOST], "failed", None),
    ("", [Reply(201, {"Content-Length": 99, "Connection": "close"}, commits=True)], "failed", None),
    ("-L", [moved(307), CREATED], "done", 0),
    ("-L", [moved(303, commits=True), moved(302), Reply(200)], "done", 0),
    ("-L --post302", [moved(302), CREATED], "done", 0),
    ("-L", [moved(301), Reply(200)], "failed", 22),
    ("-L", [moved(308), moved(302), moved(303), Reply(200)], "failed", 22),
    ("-L -X PUT", [moved(302), Reply(200)], "failed", 22),
    ("-L -G", [moved(302), CREATED], "done", 0),
    ("-L", [moved(303, commits=True), Reply(404)], "failed", 22),
    ("-L", [moved(307), LOST, Reply(429)], "failed", None),
    ("-L --max-redirs 0", [moved(308)], "cleared", 22),
    (DIGEST, [CHALLENGE, CREATED], "done", 0),
    (DIGEST, [CHALLENGE, Reply(429)], "cleared", 22),
    (DIGEST, [CHALLENGE, LOST, Reply(422)], "failed", None),
    (DIGEST, [CHALLENGE, LOST, Reply(DROP)], "failed", None),
    (DIGEST, [Reply(200, commits=True), Reply(422)], "failed", 22),
]
WAYS = {
    "plain": (False, False, ""),
    "tls": (True, False, "-f -o body -w %{http_code} -D headers"),
    "continue": (False, False, "-H 'Expect: 100-continue' -D - -i -v"),
    "tunnel": (False, True, ""),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_table(curl, tmp_path, way):
    tls, tunnelled, beside = WAYS[way]
    with Web(tls_in=tmp_path if tls else None) as web, Tunnel() as tunnel:
        route = (*web.trust, *(tunnel.options if tunnelled else ()), web.url)
        for options, script, state, status in ROWS:
            if way == "continue" and script[0].status == 417:
                continue  # curl may ask again without the header
            web.script[:], web.effects[:] = script, []
            judged = curl("-d", "x", *shlex.split(f"{options} {beside}"), *route)
            wanted = (state, (curl.seen.status or 22) if status is None else status)
            assert (judged.state, judged.exit) == wanted, (options, script, judged)
            assert len(web.effects) in {"done": [1], "cleared": [0], "failed": [0, 1]}[state]


def test_nothing_was_sent(curl, tmp_path):
    with (
        Web(tls_in=tmp_path) as web,
        Deaf() as closed,
        Deaf(listens=True) as silent,
        Tunnel() as tunnel,
        Tunnel(403) as barred,
    ):
        for words in [
            [closed.address],
            ["--proxy", closed.address, web.url],
            [web.url],  # an unknown authority
            [*tunnel.options, web.url],
            [*barred.options, *web.trust, web.url],
            ["-f", *barred.options, f"http://{closed.address}"],
            ["--connect-timeout", "0.1", f"https://{silent.address}"],
            ["http://127.0.0.1:port/"],
            ["-F", "a=b", *web.trust, web.url],
        ]:
            judged = curl("-d", "x", *words)
            assert curl.seen.status
            assert judged[:2] == ("cleared", curl.seen.status), (words, judged)
        assert web.requests == []


@pytest.mark.parametrize("method", [["-d", "x"], ["-X", "DELETE"]])
def test_silence_after_the_request_is_doubt(curl, method):
    with Web(Reply(HANG), Reply(DROP)) as web, Deaf() as closed:
        web.script.append(Reply(307, {"Location": f"http://{closed.address}"}))
        assert curl(*method, "-m", "0.5", web.url)[:2] == ("failed", 28)
        assert curl(*method, web.url)[:2] == ("failed", 52)
        assert curl(*method, "-L", web.url)[:2] == ("failed", 7)


@pytest.mark.parametrize("status", [301, 302])
@pytest.mark.parametrize("method", [["-X", "DELETE"], ["-X", "PUT"], ["-T", __file__]])
def test_a_login_page_is_no_success_for_any_method_that_writes(curl, method, status):
    with Web(moved(status), Reply(200), moved(307), CREATED) as web:
        assert curl(*method, "-L", web.url)[:2] == ("failed", 22)
        assert curl(*method, "-L", web.url)[:2] == ("done", 0)


@pytest.mark.parametrize("status", [0, 7, 22, 28])
@pytest.mark.parametrize("accounts", [[], [b"garbled"], [b"http 429 0 0 1 9 1 0.1 0.0 0.1"] * 2])
def test_missing_evidence_proves_nothing(status, accounts):
    given = vet(["curl", "-q", "u"], {}).arguments
    assert judge(given, status, accounts, b"")[:2] == ("failed", status or 22)


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [
        (" 7 ", 7, 7),
        ("1.5", 1.5, 1.5),
        ("Fri, 01 Jan 2100 00:00:00 GMT", 1e8, 1e10),
        ("Sun Nov  6 08:49:37 1994", 0, 0),
        ("soon", 0, 0),
        ("-1", 0, 0),
    ],
)
def test_retry_after(curl, header, least, most):
    with Web(Reply(429, {"retry-after": header})) as web:
        assert least <= retry_after.asked_for(curl("-d", "x", web.url).details) <= most


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-fS",
        "-i -L",
        "-L -D - -i",
        "-D /dev/stdout",
        "-L -o body -D headers",
        r"-w '%{http_code}\n%{stderr}%{num_redirects} 100%'",
        "-w first -w @format",
        "-K config",
        "-o /dev/stdout -w done --",
    ],
)
def test_the_caller_sees_what_bare_curl_shows(curl, tmp_path, options):
    (tmp_path / "format").write_text("a\r\n%{http_code}\\n\n")
    (tmp_path / "config").write_text('write-out = "\\t%{size_download}"\ndump-header = headers\n')
    views = []
    for watched in (True, False):
        with Web(moved(307), Reply(404, body=bytes(range(256)) + b"\x1e")) as web:
            result = curl("-sdx", *shlex.split(options), web.url, watched=watched)
        files = [path for path in (tmp_path / "body", tmp_path / "headers") if path.exists()]
        views.append((curl.seen if watched else result, [path.read_bytes() for path in files]))
        assert len(list(tmp_path.iterdir())) == 2 + len(files)
        for path in files:
            path.unlink()
    assert views[0] == views[1]


def test_a_retry_in_a_config_file_is_overridden(curl, tmp_path):
    (tmp_path / ".curlrc").write_text("retry = 3\n")
    with Web(Reply(503, commits=True)) as web:
        assert curl("-d", "x", web.url).state == "failed"
    assert web.effects == [b"x"]


def test_the_account_is_found_wherever_the_stream_is_cut():
    stream = b"a\x1emar\x1e\x1emark:201\x1fb\x1em"
    for size in range(1, len(stream) + 1):
        account_filter = AccountFilter(b"\x1emark:")
        chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
        assert b"".join(map(account_filter.sift, [*chunks, b""])) == b"a\x1emar\x1eb\x1em"
        assert account_filter.accounts == [b"201"]
