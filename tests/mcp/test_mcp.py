"""`idemrun mcp`, line by line. test_mcp_sdks.py has the real clients and server."""

import json
import os
import select
import signal
import time

import pytest

from support import programs
from support.mcp_puppets import MODERN, POST, READ, Proxy, text, texts
from support.sandbox import is_gone, until

TYPED = {**POST, "outputSchema": {"type": "object", "required": ["ts"]}}
OTHER = {"text": "hello"}


def rules(box, fields, tool="post"):
    (box.work / "rules.yaml").write_text(f"rules:\n  - {{name: chat, tool: {tool}, {fields}}}\n")
    return "--rules", "rules.yaml"


def records(box):
    names = (path.name.removesuffix(".ledger.yaml") for path in box.ledger.glob("*.ledger.yaml"))
    return {name: box.record(name) for name in names if not name.endswith("-roster")}


def states(box):
    return sorted(record["state"] for record in records(box).values())


def is_replay(result, first="posted-1"):
    return not result.get("isError") and texts(result)[0] == first and "replay" in texts(result)[1]


def is_stop(result, word="IN DOUBT"):
    (said,) = texts(result)
    return result["isError"] and word in said and "operator" in said and "resolve" not in said


def test_a_repeat_gets_the_stored_result_also_after_a_restart(box):
    proxy = Proxy(box)
    result = text("posted-1", structuredContent={"ts": 1})
    assert proxy.made({"text": "hi", "n": 1}, result) == result
    assert states(box) == ["done"]
    again = proxy.unmade({"n": 1.0, "channel": "general", "text": "hi"})
    assert is_replay(again) and again["structuredContent"] == {"ts": 1}
    assert proxy.made({"text": "hi", "n": True}) == text("posted-1")
    proxy.close().expect(0)
    again = Proxy(box).unmade({"text": "hi", "n": 1}, _meta=MODERN)
    assert is_replay(again) and again["resultType"] == "complete"
    assert Proxy(box, task="next").made({"text": "hi", "n": 1}) == text("posted-1")


def test_all_other_lines_pass_byte_for_byte(box):
    proxy = Proxy(box)
    proxy.made(name="peek")
    call = b'{ "id":1.50, "method":"tools/call","params":{"name":"%b","arguments":{"a":"%b"}}}\r\n'
    for line in (
        call % (b"unnamed", b"\\u00e9 \xff"),
        call % (b"peek", b"x" * 3_000_000),
        call % (b"peek", b""),
        call % (b"peek", b""),
        b'[{"id": 1, "method": "tools/list"}, {"method": "x"}]\n',
        b'{"method": "notifications/cancelled", "params": {"requestId": 1}}\n',
        b'{"method": "tools/call", "id": 2, "params": 7}\n',
        b"no JSON, about tools\n",
        b"\n",
    ):
        proxy.client.write(line)
        assert proxy.server.line() == line
        proxy.server.write(line)
        assert proxy.client.line() == line
    assert not box.ledger.exists()


@pytest.mark.parametrize(
    "line",
    [
        b'{"id":1,"method":"\\u0074ools\\/call","params":{"name":"p\\u006fst","arguments":%b}}\n',
        b'\xef\xbb\xbf{"id":1,"method":"tools/call","params":{"name":"post","arguments":%b}}\r\n',
        b'{"id":1,"method":"tools/call","params":{"name":"x","name":"post","arguments":%b}}\n',
    ],
)
def test_a_call_is_seen_however_it_is_spelled(box, line):
    proxy = Proxy(box)
    proxy.made()
    proxy.client.write(line % b'{"text": "no", "text": "hi"}')
    assert is_replay(proxy.answer()["result"])


def test_what_the_server_might_read_as_a_call_is_not_passed_on(box):
    proxy = Proxy(box)
    call = b'{"method":"tools/call","params":{"name":"post"}%b}'
    proxy.client.write(call % b"" + b"\n")
    proxy.client.write(call % b',"id":1' + call % b',"id":2' + b"\n")
    assert proxy.answer()["error"]["code"] == -32700
    proxy.client.write(call % b',"id":1,"x":%b' % (b"[" * 100_000 + b"]" * 100_000) + b"\n")
    assert proxy.answer()["error"]["code"] == -32700
    deep = json.loads("[" * 600 + "]" * 600)
    assert is_stop(proxy.unmade({"deep": deep}), "nested too deeply")
    proxy.client.write(b'{"id":3,"method":"tools/call","params":{"name":"post","name":"x"}}\n')
    assert b"post" not in proxy.server.line()
    assert "has no id" in proxy.close().expect(0).stderr


def test_ids_and_numbers_come_through_and_no_reply_is_taken_for_another(box):
    proxy = Proxy(box)
    for at, id in enumerate((b"0", b'"\\\\1"', b"null", b"1.50", b"9" * 30)):
        numbers = b"[%d,0.10000000000000000001,1E+400]" % at
        call = b'{"id":%b,"method":"tools/call","params":{"name":"post","arguments":{"n":%b}}}\n'
        proxy.client.write(call % (id, numbers))
        while b"tools/list" in (line := proxy.server.line()):
            proxy.reply(json.loads(line), {"tools": [POST]})
        assert numbers in line
        reply = b'{"id":%b,"result":{"content":[],"structuredContent":{"n":%b}}}\n'
        for stray in (line, reply % (id, b"0")):  # an echo, and a reply to a namesake
            proxy.server.write(stray)
            assert proxy.client.line() == stray
        assert "attempting" in states(box)
        proxy.server.write(reply % (json.dumps(json.loads(line)["id"]).encode(), numbers))
        assert proxy.client.line() == reply % (id, numbers)
        proxy.client.write(call % (id, numbers))
        assert numbers in proxy.client.line()


def test_a_batch_is_guarded_and_answered_as_one(box):
    proxy = Proxy(box)
    post = {"method": "tools/call", "params": {"name": "post"}}
    batch = [{**post, "id": 1}, {**post, "id": 2}, {"id": 3, "method": "ping"}, {"method": "note"}]
    proxy.client.write(batch)
    arrived = {message["method"]: message for message in (proxy.arrival() for _ in range(3))}
    proxy.reply(arrived["tools/call"])
    proxy.reply(arrived["ping"], {"pong": 1})
    answers = {answer["id"]: answer["result"] for answer in proxy.answer()}
    assert answers.pop(3) == {"pong": 1}
    assert sorted(map(len, map(texts, answers.values()))) == [1, 2]
    proxy.sync()


def test_concurrent_identical_calls_make_one(box, scale):
    proxies = [Proxy(box) for _ in range(scale(2, full=8))]
    proxies[0].call()
    first = proxies[0].arrival()
    for proxy in proxies:
        for _ in range(4):
            proxy.call()
        if proxy is not proxies[0]:
            proxy.reply(proxy.server.read(), {"tools": [POST]})
    proxies[0].reply(first)
    results = [proxy.answer()["result"] for proxy in [proxies[0], *proxies * 4]]
    assert [texts(result)[0] for result in results] == ["posted-1"] * len(results)
    for proxy in proxies:
        proxy.close().expect(0)


def test_only_new_calls_of_its_own_tool_wait_behind_a_slow_write(box):
    proxy = Proxy(box, tools=(POST, READ, {"name": "pin"}))
    proxy.made()
    proxy.call(OTHER)
    slow = proxy.arrival()
    proxy.call({"text": "queued"})
    assert proxy.made(name="peek") == proxy.made(name="pin")
    assert is_replay(proxy.unmade())
    proxy.reply(slow)
    assert proxy.arrival()["params"]["arguments"] == {"text": "queued"}


def test_a_cancellation_is_withheld_and_the_result_recorded(box):
    proxy = Proxy(box)
    sent = proxy.call()
    request = proxy.arrival()
    for id in (proxy.call(OTHER), sent):
        proxy.client.write({"method": "notifications/cancelled", "params": {"requestId": id}})
    proxy.sync()
    proxy.reply(request)
    assert is_replay(proxy.unmade())
    proxy.close().expect(0)
    assert states(box) == ["done"]


@pytest.mark.parametrize("how", ["eof", "TERM", "KILL", "group TERM", "group KILL"])
def test_a_call_in_flight_is_recorded_when_the_client_goes(box, how):
    proxy = Proxy(box)
    proxy.call()
    request = proxy.arrival()
    if how == "eof":
        proxy.process.stdin.close()
        assert not select.select([proxy.server.reader], [], [], 0.3)[0], "it hung up too soon"
    else:
        kill = os.killpg if "group" in how else os.kill
        kill(proxy.process.pid, signal.Signals[f"SIG{how[-4:]}"])
        assert "closing" in texts(proxy.unmade(OTHER))[0]
    proxy.process.stdout.close()
    proxy.reply(request)
    assert proxy.server.line() == b""
    if how == "eof":  # after a signal, a server that stays is ended
        proxy.server.writer.close()
    until(lambda: not proxy.process.members())
    assert proxy.process.wait() == {"eof": 0, "TERM": -15, "KILL": -9}[how[-4:]]
    assert states(box) == ["done"]


def test_a_client_that_does_not_read_delays_no_record(box):
    proxy = Proxy(box)
    proxy.call()
    request = proxy.arrival()
    proxy.server.write({"method": "notifications/message", "params": {"data": "x" * 1_000_000}})
    proxy.reply(request)
    until(lambda: states(box) == ["done"])


def test_with_no_reply_the_whole_tool_stops_until_the_operator_has_ruled(box):
    proxy = Proxy(box)
    proxy.call()
    proxy.arrival()
    proxy.kill_server()
    assert is_stop(proxy.client.read()["result"])
    _, not_done = proxy.end().expect(-9).pastes
    (key,) = records(box)
    proxy = Proxy(box, tools=(POST, {"name": "pin"}))
    assert is_stop(proxy.unmade()) and is_stop(proxy.unmade(OTHER), key)
    proxy.made(name="pin")
    box.sh(not_done).expect(0)
    assert proxy.made() == text("posted-1")


@pytest.mark.parametrize("ledger", ["local", "git"])
def test_absent_frees_no_key_while_the_server_of_a_killed_proxy_lives(box, ledger):
    if ledger == "git":
        box.call(programs.need("git"), "init", "--bare", box.root / "l.git").expect(0)
        box.env["IDEMRUN_LEDGER"] = f"git+file://{box.root}/l.git"
    options = rules(box, "check: 'false', settle: 0s, wait: 0s, lease: 1s")
    old = Proxy(box, *options)
    old.made({"text": "before"})
    old.call()
    old.arrival()
    server = old.server_process()
    old.recorder.kill()
    until(lambda: is_gone(old.recorder.pid))
    new = Proxy(box, *options)
    assert is_stop(new.unmade(), "busy") and is_stop(new.unmade(OTHER), "busy")
    old.end()
    until(lambda: is_gone(server.pid))
    assert new.made() == text("posted-1")
    assert f"pid {server.pid}" in new.close().stderr


def test_what_a_killed_server_leaves_at_work_keeps_its_call_alive(box):
    options = rules(box, "check: 'false', settle: 0s, wait: 0s")
    old = Proxy(box, *options)
    old.call()
    old.arrival()
    server = old.server_process()
    server.kill()
    assert is_stop(old.client.read()["result"])
    assert old.process.wait() == -9
    new = Proxy(box, *options)
    assert is_stop(new.unmade(), "busy")
    old.end()
    until(lambda: not old.process.members())
    assert new.made() == text("posted-1")


def test_the_time_to_settle_does_not_run_while_a_call_with_no_reply_may_be_at_work(box):
    """The server gave up on its task without saying what came of it, and holds no lock for it."""
    old = Proxy(box)
    handle = {"resultType": "task", "taskId": "7", "status": "working", "pollIntervalMs": 1}
    old.made(result=handle, _meta=MODERN)
    old.reply(old.arrival(), {**handle, "status": "cancelled"})
    old.close()
    time.sleep(0.3)  # longer than the time to settle
    lands_just_after = "test -e landed || ! touch landed"
    new = Proxy(box, *rules(box, f"check: '{lands_just_after}', settle: 0.2s"))
    assert not new.unmade().get("isError")
    assert states(box) == ["done"]


def test_an_error_that_comes_after_the_hang_up_counts_as_no_reply(box):
    """Such an error may only say that the server cut the call short, and its work may go on."""
    (box.root / "sitecustomize.py").write_text(
        "import os, time\n"
        "real = time.monotonic\n"
        "time.monotonic = lambda: real() * (1000 if os.path.exists('hurry') else 1)\n"
    )
    box.env["PYTHONPATH"] = str(box.root)
    old = Proxy(box)
    del box.env["PYTHONPATH"]
    old.call()
    request = old.arrival()
    (box.work / "hurry").touch()  # the minute that idemrun waits for a call in flight passes fast
    old.process.stdin.close()
    assert old.server.line() == b""
    old.reply(request, text("cancelled", isError=True))
    assert old.client.read()["result"]["isError"]
    old.end()
    (key,) = records(box)
    assert is_stop(Proxy(box).unmade(OTHER), key)


def test_a_call_with_no_reply_has_its_check_asked_at_once(box):
    proxy = Proxy(box, *rules(box, "check: 'cat \"$TARGET\"', any-output: true"))
    proxy.call()
    proxy.arrival()
    box.target.write_text("msg-7\n")
    proxy.kill_server()
    result = proxy.client.read()["result"]
    assert not result.get("isError") and "msg-7" in texts(result)[0]
    assert states(box) == ["done"]


@pytest.mark.parametrize(
    "reply", [{"result": text("no", isError=True)}, {"error": {"code": -32602, "message": "no"}}]
)
def test_an_error_leaves_that_call_in_doubt_and_no_other(box, reply):
    proxy = Proxy(box)
    id = proxy.call()
    proxy.reply(proxy.arrival(), **reply)
    assert proxy.client.read() == {"jsonrpc": "2.0", "id": id, **reply}
    assert is_stop(proxy.unmade())
    assert proxy.made(OTHER) == text("posted-1")


@pytest.mark.parametrize("result", [{"resultType": "queued"}, "posted-1"])
def test_a_result_of_an_unknown_kind_is_not_done(box, result):
    proxy = Proxy(box)
    proxy.made(result=result)
    assert states(box) == ["failed"] and is_stop(proxy.unmade())


@pytest.mark.parametrize("landed", [False, True])
def test_under_once_an_error_has_its_check_asked_at_once(box, landed):
    proxy = Proxy(box, *rules(box, "once: true, check: test -e landed, settle: 0s"))
    proxy.call({"txet": "hi"})
    request = proxy.arrival()
    if landed:
        (box.work / "landed").touch()
    proxy.reply(request, refusal := text("no", isError=True))
    result = proxy.client.read()["result"]
    if landed:
        assert not result.get("isError") and "once" in texts(proxy.unmade())[-1]
    else:
        assert (result, proxy.made()) == (refusal, text("posted-1"))


def test_after_an_error_the_check_decides(box):
    proxy = Proxy(box, *rules(box, "check: 'false', settle: 0s"))
    proxy.made(result=text("no", isError=True))
    assert proxy.made() == text("posted-1")


def test_a_result_that_asks_for_more_input_is_not_done(box):
    proxy = Proxy(box)
    asking = {"resultType": "input_required", "inputRequests": {"a": {}}}
    assert proxy.made(result=asking) == asking
    assert states(box) == ["cleared"]
    proxy.made(result={**asking, "requestState": "one"})
    assert is_stop(proxy.unmade()) and is_stop(proxy.unmade(requestState="other"))
    proxy.made(result={**asking, "requestState": "two"}, requestState="one")
    assert is_stop(proxy.unmade(requestState="one"))
    proxy.close()
    proxy = Proxy(box, "--once", "post")
    assert proxy.made(requestState="two") == text("posted-1")
    assert is_replay(proxy.unmade(requestState="two"))


def test_a_task_of_the_servers_is_followed_to_its_result(box):
    proxy = Proxy(box)
    handle = {"resultType": "task", "taskId": "7", "status": "working", "pollIntervalMs": 1}
    assert proxy.made(result=handle, _meta=MODERN) == handle
    for more in ({}, {"status": "completed", "result": text("posted-1")}):
        poll = proxy.arrival()
        assert (poll["method"], poll["params"]) == ("tasks/get", {"taskId": "7", "_meta": MODERN})
        assert states(box) == ["attempting"]
        proxy.reply(poll, {**handle, "resultType": "complete", **more})
    assert is_replay(proxy.unmade(_meta=MODERN))
    proxy.made(OTHER, handle, _meta=MODERN)
    proxy.reply(proxy.arrival(), {**handle, "status": "cancelled"})
    assert is_stop(proxy.unmade({"text": "reworded"}))


def test_a_client_that_asks_for_a_task_gets_one_for_a_repeat_too(box):
    proxy = Proxy(box)
    proxy.made(result={"task": {"taskId": "7", "status": "working"}}, task={})
    proxy.reply(proxy.arrival(), {"taskId": "7", "status": "completed"})
    fetch = proxy.arrival()
    assert fetch["method"] == "tasks/result"
    proxy.reply(fetch)
    params = {"taskId": proxy.unmade(task={})["task"]["taskId"]}
    proxy.client.write({"id": 8, "method": "tasks/get", "params": params})
    assert proxy.answer()["result"]["status"] == "completed"
    proxy.client.write({"id": 9, "method": "tasks/result", "params": params})
    assert is_replay(proxy.answer()["result"])


def test_the_tools_are_listed_whole_and_again_when_they_change(box):
    proxy = Proxy(box)
    proxy.call(name="peek", _meta={**MODERN, "progressToken": 1})
    first = proxy.server.read()
    assert first["params"] == {"_meta": MODERN}
    proxy.reply(first, {"tools": [POST], "nextCursor": "2"})
    second = proxy.server.read()
    assert second["params"] == {"_meta": MODERN, "cursor": "2"}
    proxy.reply(second, {"tools": [READ]})
    assert proxy.server.read()["id"] == 1
    proxy.tools = [{"name": "peek"}]
    proxy.server.write({"method": "notifications/tools/list_changed"})
    proxy.client.read()
    proxy.made(name="peek")
    assert is_replay(proxy.unmade(name="peek"))


def test_without_the_tools_schema_no_key_is_guessed(box):
    proxy = Proxy(box)
    arguments = {"text": "hi", "channel": "general"}
    proxy.made(arguments)
    proxy = Proxy(box)
    for reply in ({"error": {"code": -32603, "message": "down"}}, {"result": {"tools": [READ]}}):
        proxy.call(arguments)
        proxy.reply(proxy.server.read(), **reply)
        assert is_stop(proxy.answer()["result"], "not made")
    id = proxy.call(arguments)
    proxy.reply(proxy.server.read(), error={"code": -32022})
    assert proxy.answer() == {"jsonrpc": "2.0", "id": id, "error": {"code": -32022}}
    assert is_replay(proxy.unmade(arguments))


def test_a_replay_that_might_not_fit_the_output_schema_is_an_error(box):
    proxy = Proxy(box, tools=[TYPED])
    proxy.made(result=text("posted-1", structuredContent={"ts": 1}))
    assert is_replay(proxy.unmade())
    large = text("x" * 70_000, structuredContent={"ts": 2})
    assert proxy.made(OTHER, large) == large
    changed = Proxy(box, tools=[{**POST, "outputSchema": {"required": ["id"]}}])
    for result in (proxy.unmade(OTHER), changed.unmade()):
        assert result["isError"] and "SUCCEEDED" in texts(result)[-1]
        assert "structuredContent" not in result
    untyped = Proxy(box).unmade(OTHER)
    assert not untyped.get("isError") and "not on record" in texts(untyped)[0]


def test_a_git_ledger_keeps_a_result_only_where_a_rule_says_so(box):
    box.call(programs.need("git"), "init", "--bare", box.root / "l.git").expect(0)
    options = ("--ledger", f"git+file://{box.root}/l.git", "--tool", "post")
    tools = (POST, {"name": "pin"})
    proxy = Proxy(box, *options, *rules(box, "keep-output: 1K", "pin"), tools=tools)
    for name in ("post", "pin"):
        proxy.made(name=name)
    (said,) = texts(proxy.unmade())
    assert "id posted-1" in said and "not on record" in said
    assert is_replay(proxy.unmade(name="pin"))


def test_once_is_one_call_however_it_is_worded(box):
    proxy = Proxy(box, "--once", "post")
    proxy.made()
    again = proxy.unmade(OTHER)
    assert is_replay(again) and "other arguments" in texts(again)[1]
    proxy = Proxy(box, *rules(box, "once: true"), task="next")
    proxy.made(result=text("no", isError=True))
    assert is_stop(proxy.unmade(OTHER))


def test_a_rule_sees_the_arguments_with_their_defaults(box):
    identity = """'echo "$IDEMRUN_ARGUMENTS" | cut -d, -f1'"""
    check = """'echo "$IDEMRUN_TOOL $identity $IDEMRUN_ARGUMENTS" >> "$TARGET"; false'"""
    proxy = Proxy(box, *rules(box, f"identity: {identity}, check: {check}, id-json: ts"))
    proxy.made({"text": "$(no) é"}, text("posted-1", structuredContent={"ts": "17.1"}))
    assert box.lines() == ['post {"channel":"general" {"channel":"general","text":"$(no) é"}']
    assert "id 17.1" in texts(proxy.unmade({"text": "reworded", "channel": "general"}))[1]
    proxy.made({"text": "hi", "channel": "random"})


@pytest.mark.parametrize("length", [60, 100_000])
def test_a_runaway_id_pattern_does_not_hold_up_the_record(box, length):
    """With no time limit, this pattern would search either text for years."""
    proxy = Proxy(box, *rules(box, "id-regex: '(a+)+b'"))
    endless = text("a" * length, structuredContent={"also": "a" * length})
    assert proxy.made(result=endless) == endless
    assert states(box) == ["done"]
    proxy.made(OTHER, text("aab"))
    assert "id aa" in texts(proxy.unmade(OTHER))[1]


def test_adding_a_rule_changes_no_key(box):
    Proxy(box).made()
    assert is_replay(Proxy(box, *rules(box, "check: 'false'")).unmade())


@pytest.mark.parametrize(
    ("fields", "word"), [("check: 'exit 3'", "can't tell"), ("identity: 'exit 3'", "status 3")]
)
def test_a_rule_that_fails_stops_the_call(box, fields, word):
    assert is_stop(Proxy(box, *rules(box, fields)).unmade(), word)


def test_a_success_that_cannot_be_recorded_is_passed_on_with_a_warning(box):
    proxy = Proxy(box)
    proxy.call()
    request = proxy.arrival()
    box.ledger.rename(box.root / "elsewhere")
    proxy.reply(request)
    first, warning = texts(proxy.client.read()["result"])
    assert first == "posted-1" and "COULD NOT BE RECORDED" in warning
    assert is_replay(proxy.unmade()) and is_stop(proxy.unmade(OTHER), "not made")
    assert "--done" in proxy.close().pastes[0]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--task t --tool p", 125, "no server"),
        ("--tool p -- true", 125, "no task"),
        ("--task ${TASK} --tool p -- true", 125, "nothing has expanded"),
        ("--task t -- true", 125, "no tool is named"),
        ("--task t --tool p --ledger here -- true", 125, "relative path"),
        ("--task t --rules rules.yaml -- true", 125, "rules.yaml:2: timeout"),
        ("--task t --tool p -- no-such-server", 127, "was not found"),
        ("--task t --tool p -- false", 1, ""),
        ("--list -- true", 125, "ended before"),
    ],
)
def test_trouble_at_the_start(box, words, status, cause):
    rules(box, "timeout: 1s")
    result = box.run("mcp", *words.split()).expect(status)
    assert cause in result.stderr and not result.raw


def test_list_speaks_to_a_server_that_knows_no_initialize(box):
    box.script(
        "stateless",
        r"""while read -r line; do
            case $line in
                *tools/list*2026-07-28*) answer='"result":{"tools":[{"name":"a b\u001b"}]}';;
                *) answer='"error":{"code":-32601}';;
            esac
            printf '{%s,"id":%s\n' "$answer" "${line##*'"id":'}"
        done""",
    )
    assert box.run("mcp", "--list", "--", "stateless").expect(0).stdout == "a b\\x1b\t-\tno\n"
