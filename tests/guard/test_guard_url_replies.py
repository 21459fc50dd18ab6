"""What a rules file says about the rule `url`, and the keys that changed after 0.2.0."""

import pytest

from idemrun.http import curl_posts, posts
from idemrun.system.rereading import RereadableInputs

from support import released
from support.guarded import Guard
from support.programs import need
from support.web import DROP, Reply, Web

NOT_OK = b'{"ok": false, "error": "not_in_channel"}'
RULES = """
    rules:
      - name: url
        no-effect-if: not_in_channel
        exists-if: ^HTTP 409$
        ignore-headers: [idempotency-key, "X-Stamp-*"]
"""


@pytest.fixture
def web(box):
    need("curl")
    with Web() as server:
        box.env["URL"] = server.url
        yield server


@pytest.fixture(
    params=["curl -s -d a=1 $URL", pytest.param("gh api $URL -f a=1", marks=pytest.mark.thorough)]
)
def post(request, box, web):
    if request.param.startswith("gh"):
        need("gh")
        box.env |= {"GH_HOST": f"127.0.0.1:{web.port}", "GH_ENTERPRISE_TOKEN": "dummy"}
    return request.param


def guard(box, rules=None, **more):
    return Guard(box, rules, options="--url 127.0.0.1*", **more)


def test_a_200_that_says_it_failed_is_not_done(box, web, post):
    web.script.append(Reply(200, body=NOT_OK))
    guard(box).run(post).expect(120)
    guard(box).run(post).expect(122)
    assert len(web.requests) == 1


def test_declared_replies(box, web, post):
    web.script += [Reply(200, body=NOT_OK), Reply(409, body=b"taken\n")]
    ruled = guard(box, RULES)
    ruled.run(post).expect(1)
    assert [ruled.run(post).expect(0).stdout for _ in range(2)] == ["taken\n"] * 2
    assert len(web.requests) == 2


def test_a_reply_that_a_rule_searches_may_not_be_thrown_away(box, web):
    guard(box, RULES).run("curl -s -d a -o /dev/null $URL").expect(125)
    assert web.requests == []


def test_the_body_of_a_500_clears_nothing(box, web, post):
    web.script.append(Reply(500, body=NOT_OK, commits=True))
    ruled = guard(box, RULES)
    assert ruled.run(post).status != 0
    ruled.run(post).expect(122)
    assert len(web.effects) == 1


@pytest.mark.thorough
def test_a_needed_id_is_found_in_a_saved_reply_and_may_not_be_thrown_away(box, web):
    ruled = guard(box, "rules: [{name: url, need-id: true, id-json: id}]")
    ruled.run("curl -s -d a -o /dev/null $URL").expect(125)
    ruled.run("curl -s -d a -o saved $URL").expect(0)
    web.script.append(Reply(200, body=b"{}"))
    ruled.run("curl -s -d b $URL").expect(120)
    assert len(web.requests) == 2


@pytest.mark.thorough
def test_ignored_headers_and_signatures_do_not_count(box, web):
    text = 'curl -s -d a -H "Idempotency-Key: $N" -H "x-stamp-a: $N" -H "CB-ACCESS-SIGN: $N" $URL'
    guard(box).run(text, env={"N": 1}).expect(0)
    guard(box, RULES).run(text, env={"N": 1}).expect(0)
    assert len(web.effects) == 1  # the key from before they were ignored still counts
    guard(box, RULES, task="new").run(f"for N in 1 2; do {text}; done").expect(0)
    assert len(web.effects) == 2


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("first", "then"), [(Reply(201, commits=True), 0), (Reply(DROP, commits=True), 122)]
)
def test_a_signed_request_that_0_2_0_sent_is_not_sent_again(box, web, tmp_path, first, then):
    (tmp_path / "old").mkdir()
    text = "curl -s -d a -H 'API-Sign: 1' $URL"
    web.script.append(first)
    guard(box, program=released.install(tmp_path / "old", "0.2.0")).run(text)
    guard(box).run(text).expect(then)
    assert len(web.effects) == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("name: url, check: ls", "takes no check"),
        ("name: url, need-id: true", "need-id needs id-json"),
        ("name: url, ignore-headers: 'A, B'", "use a list"),
        ("name: a, match: a, ignore-headers: A", "is for the rule url"),
    ],
)
def test_a_mistake_in_the_rule_is_refused(box, fields, cause):
    assert cause in guard(box, f"rules: [{{{fields}}}]").run("true").expect(125).stderr


def identity(*words):
    url = "https://hooks.example.invalid/a"
    command = ["curl", "-q", "-d", "a", *words, url]
    return posts.identity(curl_posts.read(command, [url], RereadableInputs()))


def test_only_a_signature_is_left_out():
    for name in ("OK-ACCESS-SIGN", "API-Sign", "X-BAPI-SIGN", "DPoP"):
        assert identity("-H", f"{name}: 1").content == identity().content
    assert identity("-H", "X-Call-Sign: 1").content != identity().content


def test_an_expanded_header_counts_by_its_value(tmp_path):
    def expanded(variable, header="Title: {{m:trim}}"):
        return identity("--variable", variable, "--expand-header", header)

    (tmp_path / "m").write_text("one\n")
    one, two = expanded(f"m@{tmp_path}/m"), expanded("%m=two")
    assert one.content == identity("-H", "Title: one").content != two.content
    # The released key could not tell the two apart, so only its doubt may count.
    assert one.former == two.former == identity("-H", "Title: {{m:trim}}").content
    assert one.narrower == ()
    assert expanded("m=1", "To: {{m:url}}").content != expanded("m=2", "To: {{m:url}}").content
    assert expanded("m=1", "Authorization: {{m}}") == identity()
