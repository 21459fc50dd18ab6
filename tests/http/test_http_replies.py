"""What a reply's text adds to its HTTP status, with the real curl, counting effects in a server."""

import shlex

import pytest

from idemrun.core import failure_body

from support.programs import need
from support.web import CREATED, DROP, HANG, Deaf, Reply, Web

REFUSED = b'{"state": "refused"}'
NOT_OK = b'{"ok": false, "id": null}'
SEE_OTHER = Reply(303, {"Location": "/elsewhere"}, commits=True)
CUT_OFF = Reply(200, {"Content-Length": 99, "Connection": "close"}, REFUSED, commits=True)
CUT_OFF_AT_ONCE = Reply(DROP, commits=True)
CHALLENGE = Reply(401, {"WWW-Authenticate": 'Digest realm="r", nonce="n"', "Connection": "close"})
IN_CHUNKS = b"%x\r\n%s\r\n0\r\nTook: 1\r\n\r\n" % (len(NOT_OK), NOT_OK)
WITH_TRAILER = Reply(200, {"Transfer-Encoding": "chunked"}, IN_CHUNKS)
TRACED = "--trace-ascii - -d refused"
NO_EFFECT, EXISTS = "--no-effect-if refused", "--exists-if refused"


@pytest.fixture
def web():
    need("curl")
    with Web() as server:
        yield server


def post(box, url, options="", curl=""):
    line = ("curl", "-sS", "-d", "x", *shlex.split(curl), url)
    return box.run("--key", "k", "--http", *shlex.split(options), "--", *line)


# idemrun's options, curl's, the replies, the exit status and the record.
ROWS = [
    ("", "", [Reply(499)], 22, "failed"),
    ("", "", [Reply(424)], 22, "failed"),
    ("", "", [Reply(200, body=NOT_OK)], 120, "failed"),
    ("", "-i -w %{http_code}", [Reply(200, body=NOT_OK)], 120, "failed"),
    ("", "-o saved", [Reply(200, body=NOT_OK)], 120, "failed"),
    ("", "-X PUT", [Reply(200, body=NOT_OK)], 0, "done"),
    ("", "--trace -", [Reply(200, body=NOT_OK)], 120, "failed"),
    ("", "-v --stderr -", [Reply(200, body=NOT_OK)], 120, "failed"),
    ("", "--trace-ascii -", [Reply(200, body=b'{"ok": true}')], 0, "done"),
    ("", "--etag-save -", [Reply(200, {"ETag": 'W/"a"'}, NOT_OK)], 120, "failed"),
    ("", "-c /dev/stdout", [Reply(200, {"Set-Cookie": "a=b"}, NOT_OK)], 120, "failed"),
    ("", "--raw", [WITH_TRAILER], 120, "failed"),
    ("", "-i", [WITH_TRAILER], 120, "failed"),
    ("", "-i", [Reply(200, body=NOT_OK + b'\n{"ok": true}\n')], 0, "done"),
    ("--id-regex refused", TRACED, [Reply(200, body=NOT_OK)], 120, "failed"),
    ("--id-regex 'id=(.)'", f"{TRACED} -d id=u -o saved", [Reply(200, body=NOT_OK)], 120, "failed"),
    (EXISTS, f"{TRACED} -o saved", [Reply(400)], 22, "failed"),
    (EXISTS, f"{TRACED} -o saved", [Reply(200, body=NOT_OK)], 120, "failed"),
    (EXISTS, f"{TRACED} -o saved", [CREATED], 0, "done"),
    (EXISTS, "-v --stderr no/log -A refused", [Reply(500)], 22, "failed"),
    (NO_EFFECT, f"{TRACED} -o saved", [Reply(400)], 22, "cleared"),
    (NO_EFFECT, f"{TRACED} -o saved", [Reply(409, body=REFUSED)], 22, "cleared"),
    (NO_EFFECT, "-v -A refused", [Reply(200, body=REFUSED)], 1, "cleared"),
    (EXISTS, "-v -A refused", [Reply(400)], 22, "failed"),
    ("--exists-if 409", "-v --stderr log -w %{http_code}", [Reply(409)], 0, "done"),
    ("--exists-if 'error: 409'", "-f", [Reply(409)], 0, "done"),
    ("--exists-if '^HTTP 409$'", TRACED, [Reply(409)], 0, "done"),
    ("--id-json id", "", [Reply(200, body=NOT_OK)], 120, "failed"),
    ("--id-json id", "-w !", [Reply(200, body=b'{"ok": false, "id": 7}')], 0, "done"),
    ("--id-json id", "-o saved", [Reply(200, body=b'{"ok": false, "id": 7}')], 0, "done"),
    ("--no-effect-if false", "", [Reply(200, body=NOT_OK)], 1, "cleared"),
    ("--exists-if false", "", [Reply(200, body=NOT_OK)], 0, "done"),
    (NO_EFFECT, "-o saved", [Reply(200, body=REFUSED)], 1, "cleared"),
    (NO_EFFECT, "", [Reply(409, body=REFUSED)], 22, "cleared"),
    (NO_EFFECT, "", [Reply(500, body=REFUSED)], 22, "failed"),
    ("--no-effect-if '^HTTP 503$'", "", [Reply(503)], 22, "cleared"),
    ("--exists-if '^HTTP 409$'", "-f", [Reply(409)], 0, "done"),
    ("--exists-if '^HTTP (409|42\\d)$'", "-o /dev/null", [Reply(409)], 0, "done"),
    (NO_EFFECT, "--remote-name-all -o saved", [Reply(200, body=REFUSED)], 1, "cleared"),
    (EXISTS, "", [Reply(400, body=REFUSED)], 0, "done"),
    (NO_EFFECT, "-L", [SEE_OTHER, Reply(400, body=REFUSED)], 22, "failed"),
    (NO_EFFECT, "-L", [SEE_OTHER, Reply(200, body=REFUSED)], 120, "failed"),
    (EXISTS, "-L", [SEE_OTHER, Reply(400, body=REFUSED)], 22, "failed"),
    ("--no-effect-if timed", "-m 0.2", [Reply(HANG, commits=True)], 28, "failed"),
    (NO_EFFECT, "", [CUT_OFF], 18, "failed"),
    ("--no-effect-if '^HTTP 4'", "--digest -u a:b", [CHALLENGE, CUT_OFF_AT_ONCE], 52, "failed"),
]


@pytest.mark.parametrize(("options", "curl", "script", "status", "state"), ROWS)
def test_what_a_reply_comes_to(box, web, options, curl, script, status, state):
    web.script += script
    post(box, web.url, options, curl).expect(status)
    assert box.record("k")["state"] == state


REPEATING = [
    f"{TRACED} -o saved",
    "-v --stderr - -A refused -o saved",
    "-v -A refused",
    "-vvv --trace-time -A refused",
    "-v -H Host: -H User-Agent: -H X:refused",
    "-v --stderr no/log -A refused",  # with a file that it cannot open, curl uses stderr
    "--trace-ascii no/log -d refused",
    "--trace-ascii % -d refused",
    "--trace-ascii /dev/stderr -d refused -o saved",
    "--libcurl - -d refused -o saved",
]


@pytest.mark.parametrize("curl", REPEATING)
def test_the_traced_request_is_not_taken_for_a_refusal(box, web, curl):
    assert "curl's trace" in post(box, web.url, f"{NO_EFFECT} --tries 2", curl).expect(120).stderr
    post(box, web.url, NO_EFFECT, curl).expect(122)
    assert len(web.effects) == 1


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$@" 2>&1', "sh")])
@pytest.mark.parametrize(
    ("options", "reply", "status"), [(NO_EFFECT, CREATED, 120), (EXISTS, Reply(500), 22)]
)
def test_a_trace_settles_nothing_without_http_either(box, web, wrapper, options, reply, status):
    web.script.append(reply)
    line = ("--key", "k", *options.split(), "--", *wrapper, "curl", "-fsv", "-Arefused", "-dx")
    assert "curl's trace" in box.run(*line, web.url).expect(status).stderr
    box.run(*line, web.url).expect(122)
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    "script",
    [
        "curl -s --trace-ascii log -d refused {url}; sed '1,/Send data/d' log >&2",
        "curl -sv --http1.0 -H Host: -A refused -d x {url} 2>&1 | grep -v '^[*]'",
    ],
    ids=["its end", "its user agent"],
)
def test_a_trace_is_known_by_a_part_of_it(box, web, script):
    line = ("--key", "k", *NO_EFFECT.split(), "--", "sh", "-c", script.format(url=web.url))
    box.run(*line).expect(120)
    box.run(*line).expect(122)
    assert len(web.effects) == 1


def test_a_scripts_own_heading_is_not_taken_for_a_trace(box):
    script = "echo '==> Send invoice'; echo already exists; exit 1"
    box.run("--key", "k", "--exists-if", "already exists", "--", "sh", "-c", script).expect(0)
    assert box.record("k")["state"] == "done"


@pytest.mark.parametrize("trace", ["-v", "--trace-ascii %"])
def test_the_trace_of_a_failed_connection_does_not_say_that_anything_exists(box, trace):
    need("curl")
    with Deaf() as deaf:
        line = ("curl", "-s", *trace.split(), "-dx", f"http://{deaf.address}/")
        box.run("--key", "k", "--exists-if", "Trying", "--", *line).expect(7)
    assert box.record("k")["state"] == "failed"


def test_a_reply_is_judged_in_a_directory_that_is_gone(box, web):
    line = f"idemrun --key k --http -- curl -sS -D - -o {box.work}/saved -d x {web.url}"
    assert box.sh(f"mkdir gone; cd gone; rmdir ../gone; {line}").expect(0).stdout.startswith("HTTP")
    assert box.record("k")["state"] == "done"


@pytest.fixture
def no_clobber(box, web):
    if "--no-clobber" not in box.call("curl", "--help", "all").stdout:
        pytest.skip("this curl has no --no-clobber")
    return "--no-clobber -o saved"


@pytest.mark.parametrize("in_the_way", ["nothing", "a file", "a broken link"])
@pytest.mark.parametrize(
    ("options", "reply", "status", "state"),
    [
        ("", Reply(200, body=NOT_OK), 120, "failed"),
        (NO_EFFECT, Reply(200, body=REFUSED), 1, "cleared"),
        (NO_EFFECT, CREATED, 0, "done"),
    ],
)
def test_a_reply_is_read_under_the_name_that_curl_picks(
    box, web, no_clobber, in_the_way, options, reply, status, state
):
    if in_the_way == "a file":
        (box.work / "saved").write_bytes(REFUSED)
    elif in_the_way == "a broken link":
        (box.work / "saved").symlink_to("nowhere")
    web.script.append(reply)
    assert post(box, web.url, options, no_clobber).expect(status).stdout == ""
    assert box.record("k")["state"] == state


@pytest.mark.parametrize(
    ("curl", "reply", "status"),
    [("", CUT_OFF_AT_ONCE, 52), ("-f", Reply(409, body=b"busy", commits=True), 22)],
)
def test_what_another_writer_saves_is_not_taken_for_a_missing_reply(box, web, curl, reply, status):
    real = need("curl")
    box.script("curl", f'echo refused > saved; exec {real} "$@"')
    web.script.append(reply)
    post(box, web.url, NO_EFFECT, f"{curl} -o saved").expect(status)
    assert box.record("k")["state"] == "failed"


def test_a_failure_is_seen_after_the_trace_of_a_long_request(box, web):
    (box.work / "long").write_bytes(b"x" * 1_000_000)
    web.script.append(Reply(200, body=NOT_OK))
    post(box, web.url, curl="--trace - -d @long").expect(120)


def test_a_request_that_was_never_sent_does_not_exist(box):
    need("curl")
    with Deaf() as deaf:
        post(box, f"http://{deaf.address}/", "--exists-if curl").expect(7)
    assert box.record("k")["state"] == "cleared"


@pytest.mark.parametrize("options", [NO_EFFECT, EXISTS, "--no-effect-if '^HTTP 503$|refused'"])
@pytest.mark.parametrize(
    "curl", ["-o /dev/null", "-o /dev/stderr", "-O", "--remote-name-all -w %{http_code}"]
)
def test_a_pattern_that_could_not_see_the_body_is_refused(box, web, options, curl):
    web.script.append(Reply(200, body=REFUSED))
    assert "cannot read it" in post(box, f"{web.url}/name", options, curl).expect(125).stderr
    assert web.requests == []


MIXED = [TRACED, "--stderr -", "--raw", "-o saved --stderr ./saved", "-o saved -C -"]


@pytest.mark.parametrize("curl", MIXED)
def test_a_pattern_that_other_text_could_hide_is_refused(box, web, curl):
    web.script.append(Reply(200, body=REFUSED))
    assert (
        "other text" in post(box, web.url, "--no-effect-if '^..state.*}$'", curl).expect(125).stderr
    )
    assert web.requests == []


@pytest.mark.parametrize("name", ["{work}/saved", "link", "../{work.name}/saved"])
def test_a_log_in_the_file_of_the_reply_is_known_under_any_name(box, web, name):
    (box.work / "link").symlink_to("saved")
    curl = f"-o saved --stderr {name.format(work=box.work)}"
    assert "other text" in post(box, web.url, NO_EFFECT, curl).expect(125).stderr
    assert web.requests == []


@pytest.mark.parametrize("option", ["dump-header", "write-out", "output"])
def test_a_nul_byte_in_a_config_file_ends_its_line(box, web, option):
    (box.work / "config").write_text(f"{option} = a\0b\n")
    for _ in range(2):
        post(box, web.url, "", "-K config").expect(0)
    assert len(web.effects) == 1


def test_a_nul_byte_in_a_config_file_hides_no_request_from_guard(box, web):
    (box.work / "config").write_text(f"url = {web.url}\ndata = x\n\0")
    for _ in range(2):
        box.run("guard", "--task", "t", "--url", "127.0.0.1*", "--", "curl", "-sKconfig").expect(0)
    assert len(web.effects) == 1


def test_an_old_file_is_not_taken_for_the_reply(box, web):
    (box.work / "saved").write_bytes(REFUSED)
    web.script.append(Reply(409, commits=True))
    post(box, web.url, NO_EFFECT, "-f -o saved").expect(22)
    assert box.record("k")["state"] == "failed"


def test_a_declared_refusal_is_tried_again_even_as_a_400(box, web):
    web.script += [Reply(400, body=REFUSED), CREATED]
    assert post(box, web.url, f"{NO_EFFECT} --tries 2").expect(0).raw == CREATED.body
    assert web.effects == [b"x"]


def test_a_conflict_gives_the_id_of_what_exists(box, web):
    web.script.append(Reply(409, body=b'{"id": 3}'))
    answer = post(box, web.url, "--json --id-json id --exists-if '^HTTP 409$'").expect(0).json
    assert (answer["status"], answer["id"]) == ("already_existed", "3")


@pytest.mark.parametrize(
    ("body", "failed"),
    [
        ('\ufeff{"success": false}', True),
        ('{"errors": [1], "extensions": {}}', True),
        ('{"errors": [1], "data": null, "id": 1}', True),
        ('{"errors": [1], "data": {"a": null}}', False),
        ('{"errors": [1], "id": 1}', False),
        ('{"errors": [], "data": null}', False),
        ('{"errors": true}', False),
        ('{"ok": 0, "inner": {"ok": false}}', False),
        ('[{"ok": false}]', False),
        ('"ok": false', False),
        pytest.param('{"ok":' + "[" * 100_000, False, id="deep"),
    ],
)
def test_which_bodies_say_that_they_failed(body, failed):
    assert failure_body.says_failed(body.encode()) == failed
