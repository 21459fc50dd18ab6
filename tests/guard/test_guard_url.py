"""`guard --url`, with the real curl and gh against test servers."""

import pytest

from idemrun.http import curl_posts, graphql, posts
from idemrun.system.rereading import RereadableInputs

from support.github import REPO, make_clone
from support.guarded import Guard
from support.programs import need
from support.web import CREATED, DROP, Reply, Web

pytest_plugins = ["support.outside"]

BODY = '{"id": 7}\n'
URL = "https://hooks.example.invalid/a"


@pytest.fixture
def web(box):
    need("curl")
    with Web() as server:
        box.env["URL"] = server.url
        yield server


@pytest.fixture
def guard(box, web):
    return Guard(box, options=f"--url http://127.0.0.1:{web.port}/items*")


def test_a_post_happens_once_with_a_rotated_token(box, web, guard):
    text = 'curl -s -H "Authorization: Bearer $T" -H "X-Request-Id: $T" -b s=$T -d one $URL'
    for token in ("first-token", "second-token"):
        assert guard.run(text, env={"T": token}).expect(0).stdout == BODY
    assert web.effects == [b"one"]
    assert not any(b"-token" in path.read_bytes() for path in box.ledger.iterdir())


def test_bodies_through_one_file_or_stdin(web, guard):
    need("bash")
    text = """
        for word in one two; do echo $word > body; curl -s -d @body $URL; done
        for word in one three; do echo $word | curl -s -d @- $URL; done
        curl -s --data-binary @<(printf four) -H @<(echo X-To: a) $URL
        echo "url = $URL" | curl -sK - -H 'x-to:a' -d four
    """
    guard.run(text, "bash").expect(0)
    assert web.effects == [b"one", b"two", b"three", b"four"]
    assert web.requests[-1].headers["X-To"] == "a"


def test_an_upload_to_a_directory_counts_by_its_name(web, guard):
    text = """
        for name in one two one; do echo x > $name; curl -s -X POST -T ./$name $URL/; done
        curl -s -X POST -T one $URL/two
    """
    guard.run(text).expect(0)
    assert len(web.requests) == 2


def test_a_429_can_be_retried_and_a_lost_reply_cannot(web, guard):
    web.script += [Reply(429), Reply(DROP, commits=True)]
    guard.run("curl -s -d one $URL").expect(22)
    guard.run("curl -s -d one $URL").expect(52)
    guard.run("curl -s -d one $URL").expect(122)
    guard.line.append("--serial")
    guard.run("curl -s -d reworded $URL").expect(122)
    assert web.effects == [b"one"]


def test_reads_and_other_urls_are_never_replayed(box, web, guard):
    text = """
        curl -s $URL; curl -sG -d q=1 $URL; curl -s -d one ${URL%items}other
        echo '{"query": "{ viewer { login } }"}' | curl -s --json @- $URL
    """
    guard.run(text * 2).expect(0)
    assert len(web.requests) == 8
    assert web.requests[-1].body.startswith(b'{"query"')
    assert not box.ledger.exists()


def test_a_skip_gives_the_reply_in_the_shape_that_is_asked_for(box, web, guard):
    def call(options, word="one"):
        return guard.run(f"curl -s -d {word} {options} $URL")

    for _ in range(2):
        assert call("-o reply -w '%{http_code}\\n'").expect(0).stdout == "201\n"
        assert (box.work / "reply").read_text() == BODY
        (box.work / "reply").unlink()
    assert call("").expect(0).stdout == BODY
    assert call("-w ' %{http_code}'", "two").expect(0).stdout == f"{BODY} 201"
    assert call("--create-dirs -o a/b", "two").expect(0).stdout == ""
    assert (box.work / "a/b").read_text() == BODY
    call("-o /dev/null", "three").expect(0)
    for options, word in [("-w %{time_total}", "one"), ("-D head", "one"), ("-o f", "three")]:
        assert "has succeeded before" in call(options, word).expect(125).stderr
    assert web.effects == [b"one", b"two", b"three"]


@pytest.mark.parametrize("options", ["--retry 2", "$URL", "--no-such-option", "-d @missing"])
def test_a_post_that_cannot_be_judged_is_not_sent(web, guard, options):
    guard.run(f"curl -s -d one {options} $URL").expect(125)
    assert web.requests == []


def test_a_list_in_the_url_does_not_escape_the_glob(web, guard):
    guard.run(f"curl -s -d one 'http://127.0.0.{{1}}:{web.port}/items'").expect(125)
    assert web.requests == []
    guard.run(f"curl -s -d one 'http://127.0.0.1:{web.port}/other[1-2]'").expect(0)
    assert len(web.requests) == 2


def test_gh_api(box, github):
    make_clone(box)
    issue, guard = github.add("Bug"), Guard(box, options="--url */repos/*/comments --url */graphql")
    path = "issues/1/comments"
    call = f"gh api repos/{REPO}/{path} -f body=Hi --jq .body"
    github.refusal = (429, "Slow down", {})
    for line in (call.removesuffix(" --jq .body"), f"{call} --silent".replace("--jq .body", "")):
        assert guard.run(line).expect(1).stdout == box.sh(line).expect(1).stdout
    assert guard.run(f"{call} -i").expect(1).stdout.startswith("HTTP/1.0 429")
    github.refusal = None
    text = f"""
        {call}
        GH_TOKEN=rotated gh api -XPOST '/repos/{{owner}}/{{repo}}/{path}' -q .body -F body=Hi
        for word in One Two One; do
            echo '{{"body": "'$word'"}}' | gh api repos/{REPO}/{path} --input - --silent
        done
        for _ in 1 2; do
            gh api graphql -q .data.node.comments.totalCount -f query='{{
                node(id: "1") {{ comments {{ totalCount }} }} }}'
            gh api graphql --silent -f query='mutation {{
                addComment(input: {{subjectId: "1", body: "Three"}}) {{ commentEdge }} }}'
        done
    """
    assert guard.run(text).expect(0).stdout.split() == ["Hi", "Hi", "3", "4"]
    assert issue.bodies == ["Hi", "One", "Two", "Three"]
    github.refusal = (422, "HTTP 429", {})
    guard.run(f"{call} -f more=1").expect(1)
    guard.run(f"{call} -f more=1").expect(122)


@pytest.mark.parametrize(
    ("status", "then", "exits"),
    [(302, Reply(200), (1, 122)), (303, Reply(429), (1, 122)), (307, CREATED, (0, 0))],
)
def test_gh_api_after_a_redirect(box, github, web, guard, status, then, exits):
    box.env["GH_CONFIG_DIR"] = str(box.root)  # with no socket in it, so that gh asks `web`
    box.env |= {"GH_HOST": f"127.0.0.1:{web.port}", "GH_ENTERPRISE_TOKEN": "dummy"}
    web.script += [Reply(status, {"Location": "/moved"}, commits=status == 303), then]
    first = guard.run("gh api $URL -f a=1").expect(exits[0])
    assert ("followed a redirect" in first.stderr) == bool(exits[0])
    assert "* Request" not in first.stderr
    guard.run("gh api $URL -f a=1").expect(exits[1])
    assert len(web.effects) == (status != 302)
    assert "* Request to" in guard.run("GH_DEBUG=1 gh api $URL -f a=2").expect(0).stderr


# The lines of a row are one request, and no two rows are.
REQUESTS = [
    ["-d a=1&b=2", "-d a=1 --data b=2", "-XPOST --data-raw a=1&b=2 -u me:secret", "-d @lines"],
    ["-d a", "-d a -H Content-Type:application/x-www-form-urlencoded -H Accept:*/*"],
    ["--data-binary @lines"],
    ["--data-raw @lines"],
    ["-d t=x%26y", "--data-urlencode t=x&y", "--data-urlencode t@x/text"],
    ["--json {}", "-d {} -H Content-Type:application/json"],
    ["-d {}", "-d {} -H X-Api-Key:1 -H Date:2 -H traceparent:3 -H X-Hub-Signature-256:4"],
    ["-d {} -H X-Author:1"],
    ["-d {} -H X-Secret-Name:1"],
    ["-d {} -H X-Auth-Request-User:1", "-d {} -H X-Auth-Request-User:1 -H X-Auth-Key:2"],
    ["-d {} -H X-Token-Id:1", "-d {} -H X-Token-Id:1 -H X-Amzn-Trace-Id:2 -H X-B3-Sampled:1"],
    ["-d {} --connect-to ::127.0.0.1:1"],
    ["-d {} --connect-to ::127.0.0.1:2"],
    ["-d {} --resolve hooks.example.invalid:443:127.0.0.1"],
    ["-d {} -H Idempotency-Key:1"],
    ["-d {} -H X-Delivery-Date:1"],
    ["-d {} --url-query a=1"],
    ["-F f=@x/text", "-F f=@y/text"],
    ["-F f=@z/text"],
    ["-F f=<x/text"],
    ["-F f=<z/text"],
    ["-F f=@x/text;type=a/b"],
    ["-F f=@lines,x/text"],
    ["-F f=@lines,z/text"],
    ["--form-string f=@x/text"],
    ["-XPOST -T x/text", "-d x&y"],
]


def test_which_lines_of_curl_are_one_request(tmp_path, monkeypatch):
    def content(line):
        command = ["curl", "-q", *line.split(), URL]
        identity = posts.identity(curl_posts.read(command, [URL], RereadableInputs()))
        return identity and identity.content

    monkeypatch.chdir(tmp_path)
    for name, text in {
        "lines": "a=1\n&b=2\n",
        "x/text": "x&y",
        "y/text": "x&y",
        "z/text": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    rows = [set(map(content, lines)) for lines in REQUESTS]
    assert [len(row) for row in rows] == [1] * len(rows)
    assert len(set().union(*rows)) == len(rows)
    assert content("-d {} -H To:a") == (  # frozen
        b"a31:https://hooks.example.invalid/a,a5:to: a,"
        b"i44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a,"
    )


@pytest.mark.parametrize(
    "glob", [URL, "https://hooks.example.invalid/*", "Hooks.example.invalid/a"]
)
def test_a_glob_matches_every_spelling_of_its_url(glob):
    for url in (URL, f"{URL}?wait=true", "HTTPS://me:pw@HOOKS.example.invalid:443/a#b"):
        assert posts.matches(url, [glob])
    assert not posts.matches("https://example.invalid/a", [glob])


@pytest.mark.parametrize(
    ("body", "reads"),
    [
        (r'{"query": "query Q($a: In = {b: \"mutation\"}) @x { a } # mutation"}', True),
        ('[{"query": "{ ...F } fragment F on T { mutation }", "variables": {}}]', True),
        ('{"query": "query A { a } mutation B { b }", "operationName": "A"}', True),
        ("query=%7Ba%7D", True),
        ('{"query": "query A { a } mutation B { b }", "operationName": "B"}', False),
        (r'{"query": "# query {\nmutation { a }"}', False),
        ('[{"query": "{ a }"}, {"query": "mutation { a }"}]', False),
        ('{"query": "query about my bill"}', False),
        ('{"query": "{ a }", "channel": "b"}', False),
        (r'{"query": "{\"a\": 1}"}', False),
        ("[]", False),
        ("", False),
    ],
)
def test_only_a_graphql_query_is_a_read(body, reads):
    assert graphql.is_query(body.encode(), "") == reads
