"""--http, through the real program and the real curl, counting effects in the server."""

import json
import random
import shlex

import pytest

from support.pages import examples
from support.programs import need
from support.web import CREATED, DROP, HANG, Deaf, Reply, Web

LOST = Reply(DROP, commits=True)
ELSEWHERE = {"Location": "/elsewhere"}


@pytest.fixture
def web():
    need("curl")
    with Web() as server:
        yield server


def post(box, web, *options, key="k", curl="", **process):
    line = ("curl", "-sS", "-d", "x", *shlex.split(curl), *web.trust, web.url)
    return box.run("--key", key, "--http", *options, "--", *line, **process)


# curl's options, the replies, the exit status, the record, and the HTTP status that it keeps.
ROWS = [
    ("", [CREATED], 0, "done", "201"),
    ("", [Reply(429)], 22, "cleared", "429"),
    ("", [Reply(403)], 22, "cleared", "403"),
    ("", [Reply(308, ELSEWHERE)], 22, "cleared", "308"),
    ("", [Reply(409, commits=True)], 22, "failed", "409"),
    ("", [Reply(500, commits=True)], 22, "failed", "500"),
    ("", [Reply(303, ELSEWHERE, commits=True)], 22, "failed", "303"),
    ("", [LOST], 52, "failed", None),
    ("-L", [Reply(307, ELSEWHERE), CREATED], 0, "done", "201"),
    ("-L", [Reply(303, ELSEWHERE, commits=True), Reply(404)], 22, "failed", "404"),
    ("-L", [Reply(302, ELSEWHERE, commits=True), Reply(200)], 22, "failed", "200"),
]


@pytest.mark.thorough
@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(
    "beside", ["", "-f -o body -w %{http_code} -D headers -H 'Expect: 100-continue'"]
)
def test_each_row_and_a_second_run_make_one_effect(box, tls, beside):
    need("curl")
    with Web(tls_in=box.root if tls else None) as web:
        for number, (options, script, status, state, http) in enumerate(ROWS):
            web.script[:], web.effects[:], key = script, [], f"k{number}"
            first = post(box, web, key=key, curl=f"{options} {beside}")
            # Some curls give 56 for TLS that ends without a goodbye.
            first.expect(56 if (status, first.status) == (52, 56) else status)
            record = box.record(key)
            assert record["state"] == state
            assert record.get("attemptDetails", {}).get("httpStatus") == http
            if beside:
                assert first.stdout == (http or "100")
                assert (box.work / "headers").read_text().startswith("HTTP/1.1 100")
            again = post(box, web, key=key, curl=f"{options} {beside}")
            again.expect(122 if state == "failed" else 0)
            assert state != "done" or again.raw == first.raw
            assert web.effects == [b"x"]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_refused_connection_is_cleared_and_tried_again(box, web, scheme):
    with Deaf() as closed:
        line = ("curl", "-sdx", f"{scheme}://{closed.address}")
        box.run("--key", "k", "--http", "--tries", 1 + (scheme == "http"), "--", *line).expect(7)
    assert box.record("k")["attempt"] == 1 + (scheme == "http")
    post(box, web).expect(0)
    assert web.effects == [b"x"]


def test_a_time_out_is_doubt(box, web):
    web.script += [Reply(HANG)] * 2
    post(box, web, key="ours", curl="-m 0.5").expect(28)
    post(box, web, "--timeout", "0.5", key="theirs").expect(124)
    assert box.record("ours")["state"] == box.record("theirs")["state"] == "failed"


def test_a_429_is_tried_again_after_the_time_asked_for(box, web):
    web.script.append(Reply(429, {"Retry-After": "0.6"}))
    result = post(box, web, "--tries", 3, "--id-json", "id").expect(0)
    assert "got HTTP 429; deciding again in 0.6s" in result.stderr
    assert (result.raw, box.record("k")["remoteId"], web.effects) == (CREATED.body, "7", [b"x"])


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(429, {"Retry-After": 301}), "no further try"),
        (Reply(404), "safe to run again"),
        *((Reply(status, ELSEWHERE), "the URL has moved") for status in (301, 307, 308)),
        (Reply(503), "IN DOUBT"),
    ],
)
def test_what_is_not_tried_again(box, web, reply, said):
    web.script.append(reply)
    result = post(box, web, "--tries", 3).expect(22)
    assert (result.raw, len(web.requests)) == (reply.body, 1)
    assert said in result.stderr


def test_an_error_page_is_never_the_id(box, web):
    web.script.append(Reply(500, body=b"try later\n", commits=True))
    assert "try later" in post(box, web, "--print-id").expect(22).stderr
    assert post(box, web, "--print-id", "--check", "true").expect(0).stdout == ""


def test_a_declared_status_clears_unless_a_redirect_was_followed(box, web):
    with Deaf() as closed:
        web.script += [Reply(DROP), Reply(303, {"Location": f"http://{closed.address}"})]
        post(box, web, "--no-effect-on", "7,52", curl="-L").expect(52)
        post(box, web, "--no-effect-on", "7,52", curl="-L").expect(7)
    assert box.record("k")["state"] == "failed"


def test_a_declared_status_is_tried_again(box, web):
    web.script.append(Reply(DROP))
    post(box, web, "--no-effect-on", "52", "--tries", 2).expect(0)
    assert web.effects == [b"x"]


@pytest.mark.parametrize("size", [0, 300_000])
def test_an_id_is_found_beside_the_caller_s_write_out(box, web, size):
    body = json.dumps({"padding": "x" * size, "id": 7})
    web.script.append(Reply(201, body=body.encode()))
    result = post(box, web, "--need-id", "--id-json", "id", curl="-w %{http_code}").expect(0)
    assert (result.stdout, box.record("k")["remoteId"]) == (f"{body}201", "7")


def test_more_headers_and_body_than_a_pipe_holds_and_none_on_disk(box, web):
    cookies = {f"X-{number}": "secret" * 1000 for number in range(30)}
    body = random.Random(0).randbytes(3_000_000)
    web.script += [Reply(201, cookies, body)] * 2
    assert post(box, web, curl="-H 'Authorization: secret'").expect(0).raw == body
    files = [path for path in box.root.rglob("*") if path.is_file()]
    assert [path for path in files if b"secret" in path.read_bytes()] == []
    assert (
        post(box, web, key="k2", curl="-D /dev/stderr").expect(0).stderr.count("secret") == 30_000
    )


@pytest.mark.parametrize("mode", [(), ("--dry-run",)])
def test_a_refusal_sends_and_records_nothing(box, web, mode):
    assert "--tries" in post(box, web, *mode, curl="--retry 2").expect(125).stderr
    assert "cannot read" in post(box, web, *mode, curl="-K missing").expect(125).stderr
    assert "500" in post(box, web, *mode, "--no-effect-on", "7,22").expect(125).stderr
    with_id = ("--need-id", "--id-json", "id")
    assert "stdout" in post(box, web, *mode, *with_id, curl="-o body").expect(125).stderr
    assert "curl itself" in box.run("--key", "k", "--http", *mode, *box.effect()).expect(125).stderr
    assert (web.requests, box.effects(), box.path("k").exists()) == ([], 0, False)


def test_a_batch_is_refused_before_its_first_item(box, web):
    line = ("batch", "--key", "{item}", "--http", "1", "[1-9]", "--", "curl", f"{web.url}/{{item}}")
    assert "give curl -g" in box.run(*line).expect(125).stderr
    assert web.requests == []


def test_headers_that_cannot_be_written_stop_it_before_it_sends(box, web):
    assert "cannot write no/where" in post(box, web, curl="-D no/where").expect(125).stderr
    post(box, web).expect(0)
    assert web.effects == [b"x"]


def test_a_plan_whose_step_makes_the_config_file(box, web):
    steps = [
        {"name": "login", "key": "login", "run": ["sh", "-c", "echo 'data = x' > config"]},
        {"name": "post", "key": "post", "http": True, "run": ["curl", "-sK", "config", web.url]},
    ]
    (box.work / "plan.yaml").write_text(json.dumps({"steps": steps}))
    web.script.append(Reply(429))
    box.run("batch", "--plan", "plan.yaml").expect(22)
    box.run("batch", "--plan", "plan.yaml").expect(0)
    (box.work / "config").unlink()
    box.run("batch", "--plan", "plan.yaml").expect(0)
    assert web.effects == [b"x"]


def test_the_example_in_the_manual(box, web):
    (line,) = examples("idemrun-http.7")["SEND A REQUEST ONCE"]
    box.sh(line, env={"url": web.url}).expect(125)
    (box.work / "invoice.json").write_text("{}")
    web.script.append(Reply(429))
    assert [box.sh(line, env={"url": web.url}).expect(0).json for _ in range(2)] == [{"id": 7}] * 2
    assert web.effects == [b"{}"]


def test_a_guard_rule(box, web):
    rules = {"rules": [{"name": "post", "match": ["curl"], "http": True}]}
    (box.work / "rules.yaml").write_text(json.dumps(rules))
    line = ("guard", "--task", "t", "--rules", "rules.yaml", "--", "sh", "-c")
    web.script.append(Reply(429))
    for status in (22, 0, 0):
        box.run(*line, f"curl -s -d x {web.url}").expect(status)
    assert web.effects == [b"x"]


def test_a_curl_that_hides_errors_gets_one_warning_when_it_runs(box, web):
    def warnings(*words):
        return box.run(*words, web.url).expect(0).stderr.count("error page")

    assert [warnings("--key", "k", "--", "curl", "-s") for _ in range(2)] == [1, 0]
    assert warnings("batch", "--key", "b{item}", "1", "2", "--", "curl", "-sd", "{item}") == 1
    assert warnings("--key", "f", "--", "curl", "-sf") == 0
    assert warnings("--key", "h", "--http", "--", "curl", "-s") == 0
    assert warnings("--key", "n", "--need-id", "--id-json", "id", "--", "curl", "-s") == 0


def test_a_200_that_says_no(box, web):
    web.script.append(Reply(200, body=b'{"ok": false, "error": "not_in_channel"}'))
    line = ("--need-id", "--id-json", "id")
    result = post(box, web, *line).expect(120)
    assert "not_in_channel" in result.stderr
    post(box, web, *line).expect(122)
    box.sh(result.pastes[1]).expect(0)
    post(box, web, *line).expect(0)
    assert web.effects == [b"x"]


@pytest.mark.long
def test_posts_to_an_unreliable_server(box, web, scale):
    """Each post that meets a fault pauses for half a second or more."""
    count, dice, faults = scale(6, full=200), random.Random(4), []
    troubles = [Reply(429), Reply(DROP), LOST, Reply(500, commits=True)]
    dealt = [
        each for trouble in troubles for each in (CREATED, trouble)
    ]  # so that the smallest run meets each

    def answer(request):
        if request.method == "GET":
            return Reply(200, body=b"\n".join(web.effects))
        reply = dice.choice(troubles) if dice.random() < 0.3 else CREATED
        reply = dealt.pop() if dealt else reply
        faults.extend([reply] if reply in troubles else [])
        return reply

    web.answer = answer
    items = [f"post-{number:03}" for number in range(count)]
    check = ("--check", f"curl -fsS {web.url}", "--contains", "{item}", "--settle", "0")
    batch = box.start(
        *("batch", "--key", "{item}", "--http", "--tries", 10, *check, *items),
        *("--", "curl", "-sS", "-d", "{item}", web.url),
    )
    _, stderr = batch.communicate(timeout=280)
    assert batch.returncode == 0, stderr.decode()
    assert web.effects == [item.encode() for item in items]
    assert all(trouble in faults for trouble in troubles)
    print(f"{len(web.effects)} effects after {len(faults)} faults")
