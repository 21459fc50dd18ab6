"""An effect is tried again only after a check, a declared reply or an operator has ruled out the
earlier attempt."""

import json

import pytest

from support.front_ends import (
    ABSENT,
    BUSY,
    CANNOT_TELL,
    DONE,
    EVERY,
    IN_DOUBT,
    LOOK,
    NOT_DONE,
    BatchItem,
    PythonFunction,
    SingleRun,
    through,
)
from support.mcp_puppets import Proxy, text

# The effect of the earlier attempt lands just after this check has first looked.
LANDS_JUST_AFTER = f'{LOOK} || {{ echo "$1 $2" >> "$TARGET"; exit 1; }}'


@through(*EVERY)
def test_a_done_action_gives_its_first_result_whatever_a_check_says(box, front):
    assert "id-1" in front.run().expect(DONE).value
    assert "id-1" in front.run(check=ABSENT, settle=0).expect(DONE).value
    assert box.effects() == 1


@through(*EVERY)
def test_a_crash_stays_in_doubt_until_a_check_can_tell(box, front):
    front.crash(settle=0)
    front.run(settle=0).expect(IN_DOUBT)  # the time to settle is over, and that proves nothing
    front.run(check=CANNOT_TELL, settle=0).expect(IN_DOUBT)
    front.run(check=LOOK, settle=0).expect(DONE)
    assert (box.effects(), front.state()) == (1, "done")


@through(*EVERY)
def test_a_failure_stays_in_doubt_until_an_operator_rules(box, front):
    front.behave(first="exit 3")
    front.run(settle=0).expect(NOT_DONE)
    front.behave()
    front.run(settle=0).expect(IN_DOUBT)
    assert box.effects() == 0
    box.run("resolve", front.key(), "--not-done").expect(0)
    front.run().expect(DONE)
    assert box.effects() == 1


@through(*EVERY)
def test_absent_lets_a_crashed_action_run(box, front):
    front.crash(after_effect=False)
    front.run(check=LOOK, settle=0).expect(DONE)
    assert box.lines() == ["ann hello"]


@through(*EVERY)
def test_absent_is_asked_again_after_the_time_to_settle(box, front):
    front.crash(after_effect=False)
    front.run(check=LANDS_JUST_AFTER, settle="0.1s").expect(DONE)
    assert box.effects() == 1


@through(SingleRun)
def test_time_that_another_host_measured_is_not_taken_off_the_time_to_settle(box, front):
    front.behave(first="exit 3")
    front.run().expect(NOT_DONE)
    record = box.record(front.key()) | {"endedAt": "2001-01-01T00:00:00Z"}
    record["attemptDetails"]["endedUptime"] = "0.00 another-host"
    box.path(front.key()).write_text(json.dumps(record))
    front.behave()
    front.run(check=LANDS_JUST_AFTER, settle="0.1s").expect(DONE)
    assert box.effects() == 1


@through(*EVERY, needing=["no-effect-on"])
def test_only_the_declared_failure_lets_an_action_run_again(box, front):
    front.behave(first="exit 7")
    front.run(no_effect_on=7).expect(NOT_DONE)
    assert front.state() == "cleared"
    front.behave(then="exit 8")
    front.run(no_effect_on=7).expect(NOT_DONE)
    assert (box.effects(), front.state()) == (1, "failed")


@through(*EVERY)
def test_nothing_frees_a_key_while_its_attempt_is_alive(box, front):
    gate = box.gate()
    front.behave(first=gate.shell)
    first = front.start()
    gate.wait()
    front.behave()
    front.run(check=ABSENT, settle=0).expect(BUSY)
    box.run("resolve", front.key(), "--not-done").expect(BUSY)
    gate.open()
    front.finish(first).expect(DONE)
    assert box.effects() == 1


@through(*EVERY, needing=["input"])
@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"check": 'grep -qFf message "$TARGET"'}, id="the check names the file"),
        pytest.param({"check": "find-message", "strict": True}, id="strict"),
    ],
)
def test_absent_is_not_believed_after_an_input_has_changed(box, front, options):
    """The check looks for the new text, and the attempt in doubt posted the old one."""
    box.script("find-message", 'grep -qFf message "$TARGET"')
    message, options = box.work / "message", {"input": "message", "settle": 0, **options}
    message.write_text("hello")
    front.crash(**options)
    message.write_text("goodbye")
    front.run(**options).expect(IN_DOUBT)
    message.write_text("hello")
    front.run(**options).expect(DONE)
    assert box.effects() == 1


@through(SingleRun, BatchItem, PythonFunction)
def test_absent_is_not_believed_after_a_cell_or_an_argument_has_changed(box, front):
    options = {"check": LOOK, "settle": 0, "strict": True}
    front.crash(**options)
    front.run(text="goodbye", **options).expect(IN_DOUBT)
    assert box.lines() == ["ann hello"]


def test_a_paused_tool_call_stays_in_doubt_if_its_follow_up_is_stopped(box):
    """Only MCP can pause a call. Its first half may already have had the effect."""
    pausing, other = Proxy(box), Proxy(box)
    pausing.made(result={"resultType": "input_required", "requestState": "half"})
    (paused,) = box.run("status", "--json").json["records"]
    other.call({"text": "other"})
    other.arrival()
    other.kill_server()
    other.end()
    assert pausing.unmade(requestState="half")["isError"]  # by the doubt about the other call
    for record in box.run("status", "--json").json["records"]:
        if record["key"] != paused["key"]:
            box.run("resolve", record["key"], "--done").expect(0)
    assert pausing.unmade()["isError"]
    assert pausing.made(requestState="half") == text("posted-1")


def test_a_follow_up_that_had_no_effect_does_not_clear_the_half_before_the_pause(box):
    proxy = Proxy(box)
    proxy.made(result={"resultType": "input_required", "requestState": "half"})
    proxy.made(result={"resultType": "input_required"}, requestState="half")
    assert proxy.unmade()["isError"]


def test_a_follow_up_that_got_no_reply_is_not_made_again(box):
    rule = "rules: [{name: post, tool: post, check: 'test -e asked && exit 3; ! touch asked'}]"
    (box.work / "rules.yaml").write_text(rule)
    proxy = Proxy(box, "--rules", "rules.yaml")
    proxy.made(result={"resultType": "input_required", "requestState": "half"})
    proxy.call(requestState="half")
    proxy.arrival()
    proxy.kill_server()
    proxy.end()
    assert Proxy(box).unmade(requestState="half")["isError"]


def test_taking_up_a_paused_tool_call_speaks_of_no_check(box):
    proxy = Proxy(box)
    proxy.made(result={"resultType": "input_required", "requestState": "half"})
    assert proxy.made(requestState="half") == text("posted-1")
    assert proxy.close().expect(0).stderr == ""
