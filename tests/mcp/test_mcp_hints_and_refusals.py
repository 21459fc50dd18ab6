"""What a tool's hints, its schema's secrets and a user's "no" change about a call."""

import json

import pytest

from support.mcp_puppets import MODERN, POST, Proxy, text, texts

WRITE = {"name": "put_file", "inputSchema": {}, "annotations": {"idempotentHint": True}}
ASKING = {"resultType": "input_required", "requestState": "one"}


def rules(box, **fields):
    (box.work / "rules.yaml").write_text(json.dumps({"rules": [{"name": "chat", **fields}]}))
    return "--rules", "rules.yaml"


def answering(action, state="one"):
    return {"_meta": MODERN, "requestState": state, "inputResponses": {"q": {"action": action}}}


def is_in_doubt(result):
    return result.get("isError") and "IN DOUBT" in texts(result)[-1]


@pytest.mark.parametrize("how", ["--tool", "--once", "rule"])
def test_no_wildcard_matches_a_tool_that_is_safe_to_repeat(box, how):
    options = rules(box, tool="p*") if how == "rule" else (how, "p*")
    proxy = Proxy(box, *options, tools=[WRITE])
    for words in "ABA":
        assert proxy.made({"text": words}, name="put_file") == text("posted-1")
    assert not list(box.ledger.glob("*.yaml"))


def test_such_a_tool_is_guarded_by_its_exact_name(box):
    proxy = Proxy(box, "--tool", "put_file", "--once", "p*", tools=[WRITE])
    for words in "AB":
        proxy.made({"text": words}, name="put_file")
    assert "replay" in texts(proxy.unmade({"text": "A"}, name="put_file"))[-1]


def test_list_does_not_suggest_such_a_tool(box):
    listed = json.dumps({"tools": [WRITE, POST]})
    reply = f"""printf '{{"result":%s,"id":%s\\n' '{listed}' "${{line##*'"id":'}}" """
    box.script("server", f'while read -r line; do case $line in *\\"id\\"*) {reply};; esac; done')
    shown = box.run("mcp", "--list", "--", "server").expect(0)
    assert "put_file\tidempotentHint: true\tno: it is safe to repeat\n" in shown.stdout
    assert "  --tool post\n" in shown.stderr and "put_file" not in shown.stderr


@pytest.mark.parametrize("action", ["decline", "cancel"])
def test_a_declined_call_is_in_doubt_until_its_check_clears_it(box, action):
    proxy = Proxy(box)
    proxy.made(result=ASKING, _meta=MODERN)
    declined = proxy.made(result=text("not sent"), **answering(action))
    assert texts(declined)[0] == "not sent" and is_in_doubt(declined)
    assert is_in_doubt(proxy.unmade())
    proxy.close()
    assert Proxy(box, *rules(box, tool="post", check="false", settle=0)).made() == text("posted-1")


def test_a_declined_call_that_acted_is_not_said_to_be_unmade(box):
    proxy = Proxy(box, *rules(box, tool="post", once=True, check='test -s "$TARGET"'))
    proxy.call(**answering("decline"))
    call = proxy.arrival()
    box.target.write_text("posted\n")
    proxy.reply(call, text("not sent"))
    (said,) = texts(proxy.client.read()["result"])
    assert "was declined by the user, but the check found its effect" in said


def test_a_reply_that_says_so_clears_a_declined_call(box):
    proxy = Proxy(box, *rules(box, tool="post", **{"no-effect-if": "^not sent"}))
    proxy.made(result=ASKING, _meta=MODERN)
    declined = proxy.made(result=text("not sent"), **answering("decline"))
    assert "no effect" in texts(declined)[-1] and "safe to make it again" not in texts(declined)[-1]
    proxy.made(result=ASKING, _meta=MODERN)
    assert proxy.made(**answering("accept")) == text("posted-1")
    assert "replay" in texts(proxy.unmade())[-1]


def test_a_refusal_still_counts_after_a_further_question(box):
    proxy = Proxy(box)
    proxy.made(result=ASKING, _meta=MODERN)
    proxy.made(result=ASKING | {"requestState": "why"}, **answering("decline"))
    assert is_in_doubt(proxy.made(result=text("noted"), **answering("accept", "why")))


@pytest.mark.parametrize("action", ["accept", "decline"])
def test_a_question_that_the_server_sends_as_a_request(box, action):
    proxy = Proxy(box)
    proxy.call()
    call = proxy.arrival()
    proxy.server.write({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": {}})
    assert proxy.client.read()["id"] == "q"
    proxy.client.write(answer := {"jsonrpc": "2.0", "id": "q", "result": {"action": action}})
    assert proxy.arrival() == answer
    proxy.reply(call)
    assert bool(is_in_doubt(proxy.client.read()["result"])) == (action == "decline")
    assert proxy.made({"text": "next"}) == text("posted-1")


@pytest.mark.parametrize("code", [-32020, -32021, -32022])
def test_an_error_that_comes_before_the_tool_runs_leaves_no_doubt(box, code):
    proxy = Proxy(box)
    proxy.call()
    proxy.reply(proxy.arrival(), error={"code": code, "message": "no"})
    assert proxy.client.read()["error"]["code"] == code
    assert proxy.made() == text("posted-1")


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_secret_argument_is_not_kept_for_the_check(box, is_nested):
    def wrapped(token):
        return {"token": token} if is_nested else token

    secret = {"type": "string", "format": "password"}
    login = {"properties": wrapped(secret)} if is_nested else secret
    tool = {"name": "post", "inputSchema": {"properties": {"login": login}}}
    check = 'echo "$IDEMRUN_ARGUMENTS" >> asked; false'
    options = rules(box, tool="post", once=True, recheck=True, check=check, settle=0)
    first = Proxy(box, *options, tools=[tool])
    first.call({"text": "old", "login": wrapped("hunter1")})
    first.arrival()
    first.process.crash()
    (asked := box.work / "asked").unlink()
    assert not [path for path in box.root.rglob("evidence/*") if b"hunter1" in path.read_bytes()]
    second, reworded = Proxy(box, *options, tools=[tool]), {"text": "new", "login": wrapped("two")}
    if is_nested:
        assert is_in_doubt(second.unmade(reworded))
    else:
        assert second.made(reworded) == text("posted-1")
        assert '{"login":"two","text":"old"}' in asked.read_text().split()


def test_a_url_in_place_of_the_server_gets_the_line_to_use(box):
    box.script("npx", 'echo "$*" >> "$TARGET"')
    refused = box.run("mcp", "--task", "t", "--tool", "p*", "--", "http://127.0.0.1:9/mcp?a&b")
    (line,) = refused.expect(125).pastes
    box.sh(line).expect(0)
    assert box.lines() == ["-y mcp-remote http://127.0.0.1:9/mcp?a&b"]


SECRET = {"type": "string", "writeOnly": True}
LOGINS = [{"$ref": "#/$defs/token"}, {"$ref": "#/properties/login"}, {"type": "integer"}]


@pytest.mark.parametrize(
    ("schema", "login"),
    [
        (SECRET, 'hunter"1'),  # which the identity prints
        ({"anyOf": [{"oneOf": LOGINS}, {"type": "null"}]}, {"token": "hunter1"}),
        ({"prefixItems": [{}, SECRET]}, ["me", "hunter1"]),
    ],
)
def test_a_secret_is_not_kept_by_way_of_an_identity_or_a_choice_of_types(box, schema, login):
    defined = {"token": {"properties": {"token": SECRET}}}
    tool = {"name": "post", "inputSchema": {"$defs": defined, "properties": {"login": schema}}}
    identity, check = 'printf %s "$IDEMRUN_ARGUMENTS"', 'grep -F "$identity" "$TARGET"'
    options = rules(box, tool="post", recheck=True, identity=identity, check=check)
    proxy = Proxy(box, *options, tools=[tool])
    proxy.call({"login": login})
    proxy.arrival()
    assert not [path for path in box.root.rglob("evidence/*") if b"hunter" in path.read_bytes()]
