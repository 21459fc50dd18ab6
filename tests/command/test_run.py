"""The main job: run once, record, replay."""

import base64
import os
import stat
import sys

import pytest

from support.git import git, make_checkout


def test_a_git_push_happens_once(box):
    origin = make_checkout(box)
    hook = origin / "hooks" / "post-receive"
    hook.write_text('#!/bin/sh\necho pushed >> "$TARGET"\n')
    hook.chmod(0o755)
    git(box, "tag", "v1.4")
    check = ("--check", "git ls-remote --exit-code origin refs/tags/v1.4", "--absent-on", "2")
    line = ("--key", "release-1.4", *check, "--", "git", "push", "--porcelain", "origin", "v1.4")
    first = box.run(*line).expect(0)
    git(box, "-C", origin, "tag", "-d", "v1.4")  # so that a second push would show
    assert box.run(*line).expect(0).stdout == first.stdout
    assert "[new tag]" in first.stdout
    assert box.effects() == 1


def test_a_post_happens_once(box, api):
    line = ("--key", "post", "--id-json", "id", "--", "curl", "-fsS", "-d", "hello", api.url)
    assert box.run(*line).expect(0).stdout == box.run(*line).expect(0).stdout == '{"id": 1}\n'
    assert api.bodies == ["hello"]
    assert box.record("post")["remoteId"] == "1"


def test_python_m_and_version(box):
    from idemrun import __version__

    assert box.run("--version").expect(0).stdout == f"idemrun {__version__}\n"
    box.call(sys.executable, "-m", "idemrun", "run", "-k", "k", *box.effect()).expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


def test_a_first_run_says_nothing_and_a_skip_says_so(box):
    assert box.run("-k", "k", *box.effect()).stderr == ""
    assert box.run("-k", "k", *box.effect()).stderr.startswith("idemrun: k: already done")
    silent = box.run("-k", "k", "-q", "--no-replay", *box.effect()).expect(0)
    assert (silent.stdout, silent.stderr) == ("", "")


def test_the_record(box):
    box.run("-k", "k", "--note", "why", "--", "/bin/echo", "s3cret", env={"TOKEN": "t0ken"})
    record = box.record("k")
    wanted = {"version": 1, "slug": "k", "key": "k", "state": "done", "remoteId": "s3cret"}
    assert record.items() >= {**wanted, "attempt": 1, "program": "echo", "note": "why"}.items()
    assert [event["what"] for event in record["history"]] == ["started", "exited 0"]
    assert "command" not in record
    assert "t0ken" not in box.path("k").read_text()
    assert stat.S_IMODE(box.path("k").stat().st_mode) == 0o600
    assert stat.S_IMODE(box.ledger.stat().st_mode) == 0o700
    assert os.listdir(box.ledger) == ["k.ledger.yaml"]


def test_keep_command_and_keep_no_output(box):
    box.run("-k", "kept", "--keep-command", "--", "echo", "a b").expect(0)
    assert box.record("kept")["command"] == ["echo", "a b"]
    secret = ("-k", "secret", "--keep-output", "0", "--", "echo", "s3cret")
    assert box.run(*secret).stdout == "s3cret\n"
    assert "s3cret" not in box.path("secret").read_text()
    assert box.run(*secret).expect(0).stdout == ""


def test_a_group_writable_ledger_gets_group_writable_files(box):
    box.ledger.mkdir()
    box.ledger.chmod(0o770)
    box.run("-k", "k", "--", "true").expect(0)
    assert stat.S_IMODE(box.path("k").stat().st_mode) == 0o660


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_files_that_root_writes_belong_to_the_ledgers_owner(box):
    box.ledger.mkdir()
    os.chown(box.ledger, 4242, 4242)
    box.run("-k", "k", "--", "true").expect(0)
    assert box.path("k").stat().st_uid == 4242


def test_the_default_ledger(box):
    env = {"IDEMRUN_LEDGER": None, "XDG_STATE_HOME": box.home / "state"}
    found = box.run("-k", "k", "--json", "--", "true", env=env).json["record"]
    assert found == f"{box.home}/state/idemrun/ledger/k.ledger.yaml"
    assert os.path.exists(found)


def test_the_command_gets_arguments_stdin_and_variables(box):
    script = 'printf "%s|" "$IDEMRUN_KEY" "$IDEMRUN_ATTEMPT" "$MINE" "$@"; cat; exit $CODE'
    line = ("-k", "a key", "--no-effect-on", "7", "--", "sh", "-c", script, "-", "--", "$x *", "")
    first = box.run(*line, input="in", env={"MINE": "m", "CODE": 7}).expect(7)
    assert first.stdout == "a key|1|m|--|$x *||in"
    assert box.run(*line, env={"CODE": 0}).expect(0).stdout.startswith("a key|2|")


def test_a_skip_does_not_read_stdin(box):
    box.run("-k", "k", "--", "true").expect(0)
    assert box.sh("idemrun -k k -- true; cat", input="left").stdout == "left"


@pytest.mark.parametrize(
    ("script", "options", "status", "state", "effects"),
    [
        ("exit 0", (), 0, "done", 1),
        ("exit 28", (), 28, "failed", 1),
        ("exit 7", ("--no-effect-on", "6,7"), 7, "cleared", 2),
        ("exit 66", ("--no-effect-on", "64-69"), 66, "cleared", 2),
        ("exit 8", ("--no-effect-on", "6,7"), 8, "failed", 1),
        ("kill -TERM $$", ("--no-effect-on", "143"), -15, "failed", 1),
        ("kill -KILL $$", (), -9, "failed", 1),
    ],
)
def test_how_the_command_ends(box, script, options, status, state, effects):
    first = box.run("-k", "k", *options, *box.effect(script)).expect(status)
    assert box.record("k")["state"] == state
    assert ("IN DOUBT" in first.stderr) == (state == "failed")
    second = box.run("-k", "k", *options, *box.effect(script))
    second.expect({"done": 0, "failed": 122, "cleared": status}[state])
    assert box.effects() == effects


def test_a_command_that_cannot_start_leaves_no_doubt(box):
    assert "not found" in box.run("-k", "k", "--", "./tool").expect(127).stderr
    tool = box.work / "tool"
    tool.write_text(box.EFFECT)  # and with no #! line
    assert "Permission denied" in box.run("-k", "k", "--", "./tool").expect(126).stderr
    assert box.record("k")["state"] == "cleared"
    tool.chmod(0o755)
    assert box.run("-k", "k", "--", "./tool").expect(0).stdout == "id-1\n"


@pytest.mark.parametrize(
    ("output", "options", "remote_id"),
    [
        ("a\n  last \n\n", (), "last"),
        ("x" * 200, (), "x" * 200),
        ("x" * 201, (), ""),
        ("0089", (), "0089"),
        ("made #12 ok\nbye", ("--id-regex", r"#(\d+)"), "12"),
        ("made #12 ok", ("--id-regex", r"#\d+"), "#12"),
        ("nothing", ("--id-regex", r"#\d+"), ""),
        ("a" * 60 + "!", ("--id-regex", "(a+)+$"), ""),  # would backtrack for years
        ('{"a": [{"id": 7}]}', ("--id-json", "a[0].id"), "7"),
        ('{"a": 1e999}', ("--id-json", "ceil(a)"), ""),
        ("not json", ("--id-json", "id"), ""),
    ],
)
def test_ids(box, output, options, remote_id):
    line = ("-k", "k", *options, "--print-id", "--", "printf", "%s", output)
    printed = remote_id and f"{remote_id}\n"
    assert box.run(*line).expect(0).stdout == box.run(*line).expect(0).stdout == printed
    assert box.record("k")["remoteId"] == remote_id


def test_output_too_large_is_never_replayed_in_part(box):
    line = ("-k", "k", "--keep-output", "1K", "--", "seq", "1000")
    assert box.run(*line).expect(0).stdout.endswith("999\n1000\n")
    again = box.run(*line).expect(0)
    assert again.stdout == ""
    assert "too large to keep" in again.stderr
    assert "too large to keep" in box.run("--json", *line).stderr
    assert box.record("k")["remoteId"] == "1000"


def test_binary_output_is_replayed_exactly(box):
    data = bytes(range(256)) * 16384  # the largest that can be kept
    (box.work / "data").write_bytes(data)
    line = ("-k", "k", "--keep-output", "4M", "--", "cat", "data")
    assert box.run(*line).raw == box.run(*line).raw == data
    assert base64.b64decode(box.run("--json", *line).json["outputBase64"]) == data


def test_long_text_is_text_in_json(box):
    text = 'é"\n🎉\0' * 300_000
    (box.work / "data").write_text(text)
    line = ("-k", "k", "--json", "--keep-output", "4M", "--", "cat", "data")
    assert box.run(*line).json["output"] == box.run(*line).json["output"] == text


def test_different_arguments_warn_or_are_refused_but_never_run(box):
    box.run("-k", "k", *box.effect()).expect(0)
    assert "different arguments" in box.run("-qk", "k", *box.effect("true")).expect(0).stderr
    assert box.run("-k", "k", "--strict", *box.effect("true")).expect(125).stdout == ""
    box.run("-k", "k", "--strict", *box.effect()).expect(0)
    assert box.effects() == 1


def test_skip_exit(box):
    box.run("-k", "k", "--skip-exit", "9", *box.effect()).expect(0)
    skipped = box.run("-k", "k", "--skip-exit", "9", "--json", *box.effect()).expect(9)
    assert skipped.json["exit"] == 9
    box.run("-k", "other", "--skip-exit", "9", *box.CHECK, *box.effect()).expect(9)


def test_json(box):
    created = {"status": "created", "key": "k", "id": "id-1", "exit": 0, "output": "id-1\n"}
    created["record"] = str(box.path("k"))
    assert box.run("-k", "k", "--json", *box.effect()).json == created
    assert box.run("-k", "k", "--json", *box.effect()).json == {**created, "status": "skipped"}
    found = box.run("-k", "j", "--json", *box.CHECK, *box.effect()).json
    assert (found["status"], found["id"], found["output"]) == ("already_existed", None, None)


def test_json_tells_the_commands_status_from_ours(box):
    failed = box.run("-k", "k", "--json", *box.effect("exit 122")).expect(122).json
    assert (failed["status"], failed["exit"], failed["output"]) == ("failed", 122, "id-1\n")
    doubt = box.run("-k", "k", "--json", *box.effect()).expect(122).json
    assert doubt["status"] == "in_doubt"
    assert "exited 122" in doubt["message"]
    box.sh(doubt["recovery"][0]).expect(0)
    assert box.run("-k", "k", "--json", *box.effect("exit 122")).json["status"] == "skipped"
    assert box.run("--json", "--nonsense", "--", "true").expect(125).json["status"] == "refused"


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("remoteId: 4e81aa3c", "4e81aa3c\n"),
        ('remoteId: ""', ""),
        ("remoteId: x\nversion: 1.4", "x\n"),
        ("remoteId: 12e34567\n", "12e34567\n"),
        ("\ufeff# by hand\r\n\r\nremoteId: no\r\nticket: [1, 2]\r\n", "no\n"),
        ("slug: k\nremoteId: 0089\ncreatedAt: 2026-01-01T00:00:00Z\n", "0089\n"),
    ],
)
def test_a_record_that_a_person_wrote_is_done(box, text, printed):
    box.ledger.mkdir()
    box.path("k").write_bytes(text.encode())
    assert box.run("-k", "k", "--strict", *box.effect()).expect(0).stdout == printed
    assert box.effects() == 0
