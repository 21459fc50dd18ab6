"""What makes a check say "there", "absent" or "can't tell"."""

import os
import re
import threading

import pytest

from support.programs import need
from support.sandbox import is_gone, quote, until

THERE, ABSENT, UNKNOWN = "already_existed", "created", "cannot_tell"
LIMITED = "(echo rate limit exceeded >&2; exit 1)"
BY_ID = ("--any-output", "--id-json", "id")


@pytest.mark.parametrize(
    ("check", "options", "status"),
    [
        ("true", (), THERE),
        ("false", (), ABSENT),
        ("exit 2", (), UNKNOWN),
        (LIMITED, (), UNKNOWN),
        (LIMITED, ("--absent-on", "1"), ABSENT),
        ("grep -q x not-made-yet", ("--absent-on", "2"), ABSENT),
        ("if then", ("--absent-on", "2"), UNKNOWN),
        ("no-such-lister", (), UNKNOWN),
        ("kill -TERM $$", ("--absent-on", "1-255"), UNKNOWN),
        ("read -r line", (), ABSENT),  # its stdin is empty
        ('[ "$IDEMRUN_KEY $IDEMRUN_ATTEMPT" = "k 1" ]', (), THERE),
        ("echo 12", ("--any-output",), THERE),
        ("echo '[{}]'", ("--any-output",), THERE),
        ("echo ' '", ("--any-output",), ABSENT),
        ("echo '[ ]'; echo '[]'", ("--any-output",), ABSENT),
        ("echo {}", ("--any-output",), ABSENT),
        ("echo null", ("--any-output",), ABSENT),
        ("""echo '{"data": []}'""", ("--any-output",), UNKNOWN),
        ("""echo '{"total": 0, "page": {"items": [], "next": null}}'""", BY_ID, UNKNOWN),
        ("""echo '{"object": "list", "data": []}'""", BY_ID, UNKNOWN),
        ("""echo '{"ok": false, "error": "ratelimited"}'""", BY_ID, UNKNOWN),
        ("""echo '{"data": null, "errors": ["busy"]}'""", ("--any-output",), UNKNOWN),
        ("""echo '{"data": [{"id": 7}], "errors": []}'""", BY_ID, THERE),
        ("""echo '{"id": 7, "labels": []}'""", BY_ID, THERE),
        ("""echo '{"number": 7, "labels": []}'""", ("--any-output",), THERE),
        ("""echo '{"number": 7}'""", BY_ID, THERE),
        ("""echo '{"data": []}'""", ("--id-json", "id"), THERE),  # only its status counts
        ("false", ("--any-output",), UNKNOWN),
        ("echo partial; exit 18", ("--any-output",), UNKNOWN),
        ("echo an invoice 12.", ("--contains", "invoice 12"), THERE),
        ("echo invoice 123", ("--contains", "invoice 12"), ABSENT),
        ("echo 'hello; world'", ("--contains", "hello, world"), UNKNOWN),
        ("false", ("--contains", "x"), UNKNOWN),
        ("echo x; exit 3", ("--contains", "x"), UNKNOWN),
        ("cat none", ("--contains", "x", "--absent-on", "1"), ABSENT),
        ("yes | head -c 17000000; echo needle", ("--contains", "needle"), THERE),
        ("yes | head -c 17000000; echo NEEDLE", ("--contains", "needle"), UNKNOWN),
    ],
)
def test_answers(box, check, options, status):
    ran = box.run("-k", "k", "--json", "--check", check, *options, *box.effect(), input="a\n")
    assert ran.expect(121 if status == UNKNOWN else 0).json["status"] == status
    assert box.effects() == (status == ABSENT)
    assert box.path("k").exists() == (status != UNKNOWN)


@pytest.mark.parametrize(
    ("check", "options", "status"),
    [
        ("echo a | grep -q x", (), ABSENT),
        ("echo a | grep b | grep -q x", (), ABSENT),
        (f"{LIMITED} | grep -q x", (), UNKNOWN),
        (f"{LIMITED} | grep -q x", ("--absent-on", "1"), UNKNOWN),
        ("(exit 7) | grep -q x", (), UNKNOWN),
        ("set -o pipefail; (exit 7) | grep -q x", (), UNKNOWN),
        ("set -e; true; (exit 7) | cat | grep -q x", (), UNKNOWN),
        ("(exit 7) | grep -q x", ("--absent-on", "7"), ABSENT),
        ("no-such-lister 2>/dev/null | grep -q x", (), UNKNOWN),
        ("(exit 7) | cat", ("--any-output",), UNKNOWN),
        ("(exit 7) | cat", ("--contains", "x"), UNKNOWN),
        ("(cd / && sh -c 'exit 7' | grep -q x)", (), UNKNOWN),
        ("f() { sh -c 'exit 7' | grep -q x; }; f", (), UNKNOWN),
        ("trap : EXIT; sh -c 'exit 7' | grep -q x", (), UNKNOWN),
        ("f() { echo a | grep -q x; }; (f)", (), ABSENT),
        ("no-such-lister | head -1", (), UNKNOWN),
        ("(echo x; exit 23) | grep -q x", (), THERE),  # curl, when its reader has left
        ("yes | head -1 | grep -q x", (), ABSENT),
        ("seq 9999999 | grep -q 1", (), THERE),
        ("set -o pipefail; seq 9999999 | grep -q 1", (), THERE),
    ],
)
def test_a_pipe_hides_no_failed_read(box, check, options, status):
    need("bash")
    assert (
        box.run("-k", "k", "--json", "--check", check, *options, *box.effect()).json["status"]
        == status
    )
    assert box.effects() == (status == ABSENT)


def test_a_program_missing_from_crons_path_is_not_absent(box):
    box.script("lister", 'cat "$TARGET"')
    box.crash("-k", "k")
    line = ("-k", "k", "--settle", "0", "--check", "lister | grep -q effect", *box.effect())
    assert "not found" in box.run(*line, env={"PATH": "/usr/bin:/bin"}).expect(122).stderr
    box.run(*line).expect(0)
    assert box.effects() == 1


def test_without_bash_the_check_runs_in_sh(box):
    line = ("-k", "k", "--check", "exit 1", "--", "/bin/echo", "ran")
    assert box.run(*line, env={"PATH": "/nonexistent"}).expect(0).stdout == "ran\n"


def test_cant_tell_gives_status_stderr_and_the_option(box):
    check = "echo no such thing >&2; echo private; exit 4"
    stopped = box.run("-k", "k", "-q", "--check", check, "--", "true").expect(121)
    for part in ("exited 4", "no such thing", "--absent-on is only for", "not run"):
        assert part in stopped.stderr
    assert stopped.stdout == ""


def test_a_check_that_hangs_is_ended(box):
    gate = box.gate()
    line = ("-k", "k", "--check", f"sh -c {quote(gate.shell)}; exit 1", "--check-timeout", "2")
    process = box.start(*line, *box.effect())
    hung = gate.wait()
    assert "--check-timeout" in process.finish().expect(121).stderr
    until(lambda: is_gone(hung))
    assert box.effects() == 0


def test_the_check_is_asked_with_the_key_held_and_not_when_done(box):
    gate = box.gate()
    first = box.start("-k", "k", "--check", f"{gate.shell}; exit 1", *box.effect())
    gate.wait()
    box.run("-k", "k", *box.effect()).expect(121)
    gate.open()
    first.finish().expect(0)
    box.run("-k", "k", "--check", box.EFFECT, *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(
    ("options", "remote_id"),
    [((), "id-1"), (("--any-output",), "#42"), (("--id-regex", r"#(\d+)"), "42")],
)
def test_the_id_of_an_effect_that_was_found(box, options, remote_id):
    box.run("-k", "k", *box.effect("exit 28")).expect(28)
    found = box.run("-k", "k", "--check", "echo '#42'", *options, *box.effect()).expect(0)
    assert found.stdout == f"{remote_id}\n"


def test_an_append_that_the_target_rewrote_is_not_repeated(box):
    text = "the web — the good parts"
    append = ("--", "sh", "-c", 'echo "$0" | sed "s/ — /—/" >> "$TARGET"', text)
    for key in ("first", "second"):
        box.run("-k", key, "--check", 'cat "$TARGET"', "--contains", text, *append).expect(0)
    assert box.lines() == ["the web—the good parts"]
    assert box.run("contains", "--count", text, input=box.target.read_text()).stdout == "1\n"


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        ("a - b", "a &#8211; b"),
        ("one\ntwo", "one\r\ntwo"),
        ("10 kg", "10\u00a0kg"),
        ("see https://x?a=1&b=2", "see <https://x?a=1&amp;b=2>"),
        ("shipped 🎉", "shipped :tada:"),
        ('say "hé"\nthen go', r'{"body": "say \"h\u00e9\"\nthen go"}'),
    ],
)
def test_rewritten_text_is_there(box, sent, stored):
    (box.work / "stored").write_bytes(stored.encode())
    (box.work / "sent").write_bytes(("\ufeff" + sent.replace("\n", "\r\n") + "\r\n").encode())
    line = ("-k", "k", "--check", "cat stored", "--contains-file", "sent")
    box.run(*line, *box.effect()).expect(0)
    assert box.effects() == 0


def test_contains(box):
    assert box.run("contains", "--count", "a b", input="A  b, a\nb").expect(0).stdout == "2\n"
    assert box.run("contains", "--count", "v1.2", input="v1.2.3").expect(1).stdout == "0\n"
    near = box.run("contains", "hello, world", input="hello; world").expect(122)
    assert "hello, world" in near.stderr
    assert "hello; world" in near.stderr
    box.run("contains", "--", "-5 degrees", input="at -5 degrees").expect(0)
    for blank in ("", " ", "\u200b"):
        box.run("contains", blank, input="x").expect(125)


@pytest.mark.parametrize("failure", ["502", "timeout"])
def test_an_item_that_appears_late_is_waited_for(box, api, failure):
    pending, over = [], threading.Event()

    def post(body, _key):
        pending.append(body)
        if failure == "timeout":
            over.wait()
        return 502, "bad gateway"

    def get(_path):  # the commit lands just after the first look that follows it
        listed = list(api.items)
        while pending:
            api.create(pending.pop())
        return 200, listed

    api.on_post, api.on_get = post, get
    check = ("--check", f"curl -fsS {api.url}", "--contains", "hello")
    line = ("-k", "k", *check, "--", "curl", "-fsS", "-m", "1", "-d", "hello", api.url)
    box.run("--settle", "1d", *line).expect(22 if failure == "502" else 28)
    over.set()
    waiting = box.start(*line)  # with the --settle that the record holds
    waiting.hear('says "absent"; waiting')
    waiting.terminate()
    waiting.finish()
    assert box.run("--json", *line).expect(0).json["status"] == THERE
    assert api.bodies == ["hello"]


def test_the_check_is_asked_again_after_settle(box):
    box.crash("-k", "k", after_effect=False)
    late = 'grep -q effect "$TARGET" || { echo effect >> "$TARGET"; exit 1; }'
    found = box.run("-k", "k", "--json", "--settle", "2", "--check", late, *box.effect())
    assert (found.json["status"], box.effects()) == (THERE, 1)


def test_settle_counts_from_the_end_of_the_attempt(box):
    box.run("-k", "k", "--", "false").expect(1)
    record, text = box.record("k"), box.path("k").read_text()
    uptime = record["attemptDetails"]["endedUptime"].split()[0]
    text = text.replace(record["endedAt"], "2020-01-01T00:00:00Z").replace(f'"{uptime} ', '"0 ')
    box.path("k").write_text(text)  # as if it had ended when this host started
    line = ("-k", "k", "--settle", uptime, *box.CHECK, *box.effect())
    assert box.run(*line).expect(0).stderr == ""
    assert box.effects() == 1


def test_verify_warns_of_a_blind_check_and_nothing_runs_again(box):
    line = ("-k", "k", "-q", "--check", "false", "--verify", "--settle", "10ms", *box.effect())
    assert "cannot see the effect" in box.run(*line).expect(0).stderr
    assert (box.record("k")["state"], box.record("k")["verified"]) == ("done", False)
    box.run(*line).expect(0)
    assert box.effects() == 1


def test_verify_is_silent_when_the_check_sees_it_at_once_or_after_settle(box):
    assert box.run("-k", "a", "--verify", *box.CHECK, *box.effect()).expect(0).stderr == ""
    third_time = "echo >> asked; [ $(wc -l < asked) -eq 3 ]"
    line = ("-qk", "b", "--verify", "--settle", "10ms", "--check", third_time, "--", "true")
    assert box.run(*line).expect(0).stderr == ""
    assert "verified" not in box.record("b")


def test_creates(box):
    made = box.work / "made"
    assert str(made) in box.run("-k", "a", "--creates", "made", *box.effect()).expect(125).stderr
    box.run("-k", "a", "--creates", made, *box.effect("touch made")).expect(0)
    box.run("-k", "b", "--creates", made, *box.effect()).expect(0)
    os.symlink("loop", box.work / "loop")
    box.run("-k", "c", "--creates", box.work / "loop", *box.effect()).expect(121)
    assert box.effects() == 1


def test_a_file_that_landed_in_another_directory_is_no_success(box):
    line = ("-k", "k", "--creates", box.root / "out", *box.effect("touch out"))
    failed = box.run(*line).expect(120)
    assert "elsewhere" in failed.stderr
    assert f"in {box.work} " in failed.stderr
    assert box.record("k")["state"] == "failed"
    box.run(*line).expect(122)
    assert box.effects() == 1


def test_a_file_in_doubt_may_be_partial(box):
    made = box.work / "made"
    box.run("-k", "k", "--creates", made, "--", "sh", "-c", "touch made; exit 1").expect(1)
    line = ("-k", "k", "--creates", made, *box.effect("touch made"))
    assert "half written" in box.run(*line).expect(122).stderr
    made.unlink()
    box.run(*line).expect(0)
    assert box.effects() == 1


def test_a_dry_run_shows_everything_and_makes_nothing(box):
    shown = box.run("-n", "-k", "a b", *box.CHECK, *box.effect()).expect(0).stdout
    facts = dict(map(str.strip, line.split(":", 1)) for line in shown.splitlines())
    assert facts["key"] == "a b"
    assert facts["record"].startswith(f"{box.ledger}/a-b@")
    assert (facts["executable"], facts["directory"]) == (need("sh"), str(box.work))
    assert (facts["check"], facts["decision"]) == ("absent", "would run")
    assert box.run("-nk", "k", "--json", *box.effect()).json["status"] == "would_run"
    assert box.run("-nk", "k", "--json", "--check", "true", "--", "x").json["status"] == THERE
    assert (box.effects(), box.ledger.exists(), os.listdir(box.home)) == (0, False, [])


def test_a_dry_run_exits_as_the_run_would_stop_and_never_waits(box):
    box.run("-nk", "k", "--", "no-such-program").expect(127)
    box.run("-nk", "k", "--check", "exit 9", "--", "true").expect(121)
    gate = box.gate()
    running = box.start("-k", "k", *box.effect(first=gate.shell))
    gate.wait()
    box.run("-nk", "k", "--wait", "1d", "--", "true").expect(121)
    running.crash()
    before = box.path("k").read_bytes()
    box.run("-nk", "k", "--", "true").expect(122)
    shown = box.run("-nk", "k", "--settle", "1d", *box.CHECK, "--", "true").expect(0).stdout
    assert "after --settle" in shown
    assert box.path("k").read_bytes() == before


@pytest.mark.parametrize(
    "check", ["exit 7", "echo refused >&2; exit 255", "(echo down >&2; exit 1) | grep x"]
)
def test_no_advice_would_turn_an_outage_into_absent(box, check):
    said = box.run("--key", "k", "--check", check, *box.effect()).expect(121).stderr
    assert not re.search(r"--absent-on \d", said) and box.effects() == 0


@pytest.mark.parametrize(
    ("reply", "status"),
    [('{"data": []}', ABSENT), ('{"data": [7]}', THERE), ('{"error": 1}', UNKNOWN), ("", UNKNOWN)],
)
def test_the_pipe_that_is_advised_for_a_wrapped_list(box, reply, status):
    need("jq")
    line = ("-k", "k", "--json", "--any-output", "--check")
    wrapped = box.run(*line, """echo '{"data": []}'""", *box.effect()).expect(121)
    (pipe,) = re.findall(r"`(\| jq .*?)`", wrapped.stderr)
    ran = box.run(*line, f"printf %s '{reply}' {pipe.replace('FIELD', 'data')}", *box.effect())
    assert ran.json["status"] == status
