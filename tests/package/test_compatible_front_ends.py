"""Every front end shares a ledger with that of 0.2.0, whichever of the two comes first.

`strict` refuses a key whose fingerprint differs, so a skip under it shows that the two agree on
the key and on the fingerprint.
"""

import json
import sys

import pytest

from support import released
from support.front_ends import (
    ABSENT,
    DONE,
    EVERY,
    IN_DOUBT,
    LOOK,
    GuardedOnce,
    GuardedSerially,
    McpCall,
    McpOnce,
)
from support.mcp_puppets import Proxy, text, texts
from support.sandbox import IDEMRUN


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return released.install(tmp_path_factory.mktemp("released"), "0.2.0")


@pytest.fixture(params=["today first", "release first"])
def pair(request, release):
    return (IDEMRUN, release) if request.param == "today first" else (release, IDEMRUN)


@pytest.fixture
def fronts(request, box, pair):
    return [request.param(box, program) for program in pair]


def through_both(*front_ends):
    cases = [
        pytest.param(each, id=each.__name__, marks=pytest.mark.thorough) for each in front_ends
    ]
    return pytest.mark.parametrize("fronts", cases, indirect=True)


@through_both(*EVERY)
def test_each_replays_what_the_other_did(box, fronts):
    for front in fronts:
        assert "id-1" in front.run(strict=True).expect(DONE).value
    assert box.effects() == 1


@through_both(*EVERY)
def test_each_doubts_the_others_crash_and_believes_its_check(box, fronts):
    one, other = fronts
    one.crash(after_effect=False, check=LOOK)
    other.run().expect(IN_DOUBT)
    other.crash(check=LOOK, settle=0)
    one.run(check=LOOK, settle=0).expect(DONE)
    assert (box.effects(), box.record(one.key())["attempt"]) == (1, 2)


# Rosters


@through_both(GuardedSerially, GuardedOnce, McpCall, McpOnce)
def test_each_finds_the_others_doubt_through_a_roster_that_both_have_written(box, fronts):
    one, other = fronts
    other.behave(first="exit 3")
    other.run("eve")
    box.run("resolve", cleared := other.key(), "--not-done").expect(0)
    one.crash("ann")
    (in_doubt,) = set(one.keys()) - {cleared}
    assert in_doubt in other.run("bob").expect(IN_DOUBT).said
    assert box.lines() == ["ann hello"]


@through_both(GuardedOnce, McpOnce)
def test_each_counts_the_others_call_as_the_one_that_once_allows(box, fronts):
    one, other = fronts
    one.run("ann").expect(DONE)
    assert "id-1" in other.run("bob").expect(DONE).value
    assert box.effects() == 1


# Python

FUNCTIONS = """
import functools, os, idemrun

def effect(value):
    with open(os.environ["TARGET"], "a") as target:
        print("effect", file=target)
    return value

ledger = idemrun.Ledger()

@ledger.once(task="t", step="derived", strict=True)
def derived(value, channel="general", *more, **named):
    return effect(value)

@ledger.once(task="t", step="content", content=lambda client, text: text, keep=lambda it: it["ts"])
def by_content(client, text):
    return effect({"ts": "17.10", "token": "secret"})

@ledger.once("invoice/{number:03}-{to}", strict=True)
def filled(number, to, lines=()):
    return effect(number)

values = [None, True, 1, 2**70, 2.5, 1e100, "", "007", "é\\n😀", "x" * 5000]
values += [(1, [2]), {"b": 1, "a": {}}]
print(idemrun.__file__)
print(ascii([
    *(derived(value) for value in values),
    derived("a", "general"), derived("a", "dev", 1, 2, named=None),
    by_content(object(), "é"), filled(7, "Café", lines=[1.0]),
    ledger.run("partial", functools.partial(effect, ["p"]), strict=True),
    ledger.run("found", effect, check=lambda: {"id": 4}),
]))
"""


def test_each_derives_the_others_keys_and_gives_back_its_values(box, pair):
    def call(program):
        result = box.call(
            sys.executable, "-Werror", "-c", FUNCTIONS, env=released.importing(program)
        )
        return (*result.expect(0).stdout.splitlines(), box.effects())

    (one_package, *first), (other_package, *second) = map(call, pair)
    assert one_package != other_package
    assert second == first and box.effects() == 17


# MCP

TOOL = {
    "name": "post",
    "inputSchema": {
        "properties": {"channel": {"default": "general"}, "to": {"$ref": "#/$defs/To"}},
        "$defs": {"To": {"properties": {"kind": {"default": "user"}}}},
    },
    "outputSchema": {"type": "object", "required": ["ts"]},
}
SPELLINGS = [
    ({"text": "é\n😀", "n": 1}, {"n": 1.0, "channel": "general", "text": "é\n😀"}),
    ({"to": {"kind": "user", "id": 2**70}}, {"to": {"id": 2**70}}),
    ({"big": 1e100, "list": [None, True, 2.5]},) * 2,
]


def test_each_derives_the_others_tool_keys_and_replays_its_results(box, pair):
    one, other = (Proxy(box, tools=[TOOL], program=program) for program in pair)
    for number, (spelling, respelling) in enumerate(SPELLINGS):
        one.made(spelling, text(f"posted-{number}", structuredContent={"ts": number}))
        replay = other.unmade(respelling)
        assert not replay.get("isError") and replay["structuredContent"] == {"ts": number}
        assert texts(replay)[0] == f"posted-{number}"


def test_each_takes_up_the_others_paused_call_and_is_not_stopped_by_its_errors(box, pair):
    one, other = (Proxy(box, program=program) for program in pair)
    one.made({"text": "refused"}, text("no", isError=True))
    one.made(result={"resultType": "input_required", "requestState": "half"})
    assert other.unmade()["isError"] and other.unmade({"text": "refused"})["isError"]
    assert other.made(requestState="half") == text("posted-1")
    assert texts(one.unmade())[0] == "posted-1"


# Rows and plans

ROWS = {
    "rows.csv": '\ufeffE-mail;Amount (EUR)\r\nann@example.org; 12,50\r\nZoë;"1\n2"\r\n',
    "rows.jsonl": '{"e_mail": "ann", "amount_eur": 12.50}\n{"e_mail": "Zoë", "amount_eur": "07"}\n',
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("naming", ["--key pay-{e_mail}", "--task t --step pay --content {e_mail}"])
def test_each_skips_the_others_rows_and_sees_a_changed_cell(box, pair, name, naming):
    line = ("batch", "--rows", name, *naming.split(), "--strict", *box.effect(), "{amount_eur}")
    (box.work / name).write_text(ROWS[name])
    for program in pair:
        box.call(program, *line).expect(0)
    (box.work / name).write_text(ROWS[name].replace("12", "13"))
    box.call(pair[1], *line).expect(125)
    assert box.effects() == 2


def test_each_distrusts_absent_for_a_row_that_changed_since_the_others_attempt(box, pair):
    line = ("batch", "--rows", "-", "--key", "pay-{to}", "--check", ABSENT, "--settle", 0)
    one, other = pair
    box.call(one, *line, *box.effect("exit 3"), input="to,sum\nann,1").expect(3)
    box.call(other, *line, *box.effect("exit 3"), input="to,sum\nann,2").expect(122)
    assert box.effects() == 1


PLAN = {
    "vars": {"version": "", "channel": "stable"},
    "defaults": {"task": "release", "strict": True, "settle": 0},
    "steps": [
        {"name": "commit", "always": True, "run": ["cat", "commit"]},
        {"name": "upload", "step": "upload", "input": "notes", "run": ["post", "{version}"]},
        {
            "key": "announce-{version}",
            "run": "test -e online && "
            'post "$IDEMRUN_VAR_CHANNEL $IDEMRUN_ID_UPLOAD $IDEMRUN_ID_COMMIT"',
            "check": 'grep -q "$IDEMRUN_ID_COMMIT" "$TARGET"',
        },
    ],
}


def test_each_finishes_the_others_plan(box, pair):
    box.script("post", 'echo "$1" >> "$TARGET"; echo "id-$(grep -c . "$TARGET")"')
    for name, content in (("plan.yaml", json.dumps(PLAN)), ("notes", "new"), ("commit", "c0ffee")):
        (box.work / name).write_text(content)
    one, other = (
        (program, "batch", "--plan", "plan.yaml", "--var=version=1.4") for program in pair
    )
    box.call(*one).expect(1)
    (box.work / "online").touch()
    (box.work / "commit").write_text("decade")
    box.call(*other).expect(122)  # the check would look for another commit than was announced
    (box.work / "commit").write_text("c0ffee")
    box.call(*other).expect(0)
    box.call(*one).expect(0)
    box.call(*other, "--var=channel=beta").expect(125)
    assert box.lines() == ["1.4", "stable id-1 c0ffee"]
