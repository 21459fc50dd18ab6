"""The operator's commands: status, show, bare resolve, prune, doctor and help."""

import os
import re

import pytest

from idemrun.cli.parse.command_table import COMMANDS

from support.sandbox import IDEMRUN
from support.terminal import Terminal

HOSTILE = "[bold red]x[/] \x1b[2J\x1b]0;title\x07 end"


def backdate(box, slug):
    text = re.sub(r'"20\d\d-', '"2001-', box.path(slug).read_text())
    box.path(slug).write_text(text)


def keep_running(box, key):
    gate = box.gate()
    process = box.start("-k", key, *box.effect(gate.shell))
    gate.wait()
    return process, gate


@pytest.fixture
def mixed(box):
    """A ledger with one key in every condition but rescued."""
    box.run("-k", "fine", "--", "echo", "7").expect(0)
    box.run("-k", "harmless", "--no-effect-on", "1", "--", "false").expect(1)
    box.run("-k", "newer [b]doubt", "--note", HOSTILE, "--", "sh", "-c", "exit 28").expect(28)
    box.crash("-k", "older-doubt", "--note", "ask billing")
    backdate(box, "older-doubt")
    box.path("broken").write_text("state: [")
    keep_running(box, "working")
    return box


def test_status_piped_is_one_greppable_line_a_key_worst_first(mixed):
    listed = mixed.run("status", env={"COLUMNS": "20", "FORCE_COLOR": "1"}).expect(122)
    rows = [line.split("\t") for line in listed.stdout.splitlines() if "\t" in line]
    assert [row[:2] for row in rows] == [
        ["in doubt", "older-doubt"],
        ["in doubt", "newer [b]doubt"],
        ["unreadable", "broken"],
        ["running", "working"],
    ]
    assert rows[0][2].endswith("d")
    assert (rows[0][3], rows[0][5], rows[1][4]) == (os.uname().nodename, "ask billing", "exited 28")
    assert "\x1b" not in listed.stdout
    assert "2 in doubt, 1 unreadable, 1 running, 1 done, 1 cleared" in listed.stdout
    assert mixed.run("status", "--all").stdout.count("\t") == 6 * 5


def test_two_commands_from_trouble_to_repair(mixed):
    for line in mixed.run("status").expect(122).pastes:
        if "--not-done" not in line:
            mixed.sh(line).expect(0)
    assert "nothing needs attention" in mixed.run("status").expect(0).stdout


def test_status_json(mixed):
    found = mixed.run("status", "--json").expect(122).json
    assert found.keys() == {"totals", "records"}
    totals = {name: count for name, count in found["totals"].items() if count}
    assert totals == {"in_doubt": 2, "unreadable": 1, "running": 1, "done": 1, "cleared": 1}
    assert found["records"][1]["note"] == HOSTILE


@pytest.mark.parametrize("no_color", ["", "1"])
def test_status_on_a_terminal(mixed, no_color):
    terminal = Terminal(mixed, IDEMRUN, "status", env={"NO_COLOR": no_color})
    assert terminal.finish() == 122
    assert terminal.lines()[0].split()[:3] == ["STATUS", "KEY", "AGE"]
    assert "  note: ask billing" in terminal.lines()  # below its row, for want of room
    assert "[bold" in "".join(terminal.lines())
    assert set(re.findall(rb"\x1b\[[\d;]*(.)", terminal.raw)) == (set() if no_color else {b"m"})
    assert b"\x07" not in terminal.raw
    whole = f"idemrun resolve --ledger {mixed.ledger} --key older-doubt --done\r\n"
    assert whole.encode() in terminal.raw


def test_status_as_a_monitor(box):
    assert "no ledger at" in box.run("status").expect(125).stderr
    assert "no records" in box.run("status", env={"IDEMRUN_LEDGER": None}).expect(0).stdout
    keep_running(box, "working")
    box.run("status", "--max-age", "1h").expect(0)
    assert "overdue" in box.run("status", "--max-age", "0").expect(122).stdout


def test_show(mixed):
    shown = mixed.run("show", "newer [b]doubt").expect(0)
    for part in ("in doubt", "exited 28", "started", "[bold red]x[/] \\x1b[2J"):
        assert part in shown.stdout
    assert len(shown.pastes) == 2
    assert mixed.run("show", "--key", "fine", "--json").json == mixed.record("fine")
    assert "still running" in mixed.run("show", "working").expect(0).stdout
    mixed.run("show", "typo").expect(1)
    assert len(mixed.run("show", "broken").expect(125).pastes) == 2


def test_output_never_reaches_the_operators_terminal_as_codes(box):
    box.run("-k", "k", "--keep-command", "--", "sh", "-c", 'echo "$0"; exit 1', HOSTILE)
    for line in (("show", "k"), ("status",), ("-k", "k", "--", "true"), ("resolve", "k", "--done")):
        printed = box.run(*line)
        assert "\x1b" not in printed.stdout + printed.stderr


def test_bare_resolve_walks_through_the_doubts(box):
    for key in "abcd":
        box.run("-k", key, "--settle", "0", "--note", f"about {key}", "--", "false").expect(1)
    terminal = Terminal(box, IDEMRUN, "resolve")
    for prompt, answer in [
        ("about a", ""),
        ("[q]uit: ", "what\n"),
        ("[q]uit: ", "d\n"),
        ("Its id", "-77\n"),
        ("about b", ""),
        ("[q]uit: ", "not done\n"),
        ("[q]uit: ", "c\n"),
        ("shell line", "exit 9\n"),
        ("Text that", "\n"),
        ("exited 9", ""),
        ("[q]uit: ", "c\n"),
        ("shell line", "echo the post\n"),
        ("Text that", "Post\n"),
        ("about d", ""),
        ("[q]uit: ", "\n"),
        ("3 settled, 1 left", ""),
    ]:
        terminal.expect(prompt)
        terminal.send(answer)
    assert terminal.finish() == 122
    assert [box.record(key)["state"] for key in "abcd"] == ["done", "cleared", "done", "failed"]
    assert box.record("a")["remoteId"] == "-77"


def test_an_answer_applies_only_to_the_attempt_that_was_shown(box):
    box.run("-k", "k", "--", "false").expect(1)
    terminal = Terminal(box, IDEMRUN, "resolve")
    terminal.expect("[q]uit: ")
    box.run("-k", "k", "--settle", "0", *box.CHECK, *box.effect("exit 28")).expect(28)
    terminal.send("n\n")
    terminal.expect("another attempt")
    terminal.expect("[q]uit: ")
    terminal.send("\x04")
    assert terminal.finish() == 122
    assert box.record("k")["state"] == "failed"


def test_bare_resolve_never_prompts_without_a_terminal(box):
    box.run("-k", "k", "--", "false").expect(1)
    assert box.run("resolve", input="n\n").expect(125).stdout == ""
    assert box.record("k")["state"] == "failed"


def test_prune_removes_only_old_settled_records_and_debris(box):
    for key, script in {"old": ":", "new": ":", "cleared": "exit 7", "doubt": "exit 1"}.items():
        box.run("-k", key, "--no-effect-on", "7", "--", "sh", "-c", script)
        if key != "new":
            backdate(box, key)
    box.path("undated").write_text("remoteId: x")
    box.crash("-k", "crashed")
    running, gate = keep_running(box, "working")
    before = set(os.listdir(box.ledger))
    listed = box.run("prune", "--older-than", "90d").expect(0).stdout
    assert "2 records and 3 stale files" in listed  # one is the evidence of "cleared"
    assert "run again" in listed
    assert set(os.listdir(box.ledger)) == before
    box.run("prune", "--older-than", "90d", "--apply").expect(0)
    gone = before - set(os.listdir(box.ledger))
    assert sorted(name.strip(".").split(".")[0] for name in gone) == [
        *("cleared", "crashed", "crashed", "old")
    ]
    box.run("-k", "working", *box.effect()).expect(121)
    box.run("-k", "crashed", *box.effect()).expect(122)
    gate.open()
    running.finish().expect(0)
    box.run("prune", "--apply").expect(125)


def test_doctor_says_which_ledger_and_why(box):
    assert "IDEMRUN_LEDGER" in box.run("doctor").expect(0).stdout
    assert os.listdir(box.ledger) == [".idemrun-ledger"]
    assert "thrown away" in box.run("doctor", env={"CI": "true"}).stdout
    assert "XDG_STATE_HOME" not in box.run("doctor", env={"IDEMRUN_LEDGER": None}).stdout
    moved = box.run("doctor", env={"IDEMRUN_LEDGER": None, "XDG_STATE_HOME": box.root / "x"})
    assert "cron will not have your XDG_STATE_HOME" in moved.expect(0).stdout


def test_doctor_tests_the_disk(box, disk):
    assert "tmpfs" in box.run("doctor").expect(0).stdout or not disk.mounted
    disk.make_read_only()
    assert disk.refusal in box.run("doctor").expect(125).stderr


@pytest.mark.parametrize("name", [None, *COMMANDS])
def test_help_has_every_option_and_fits_80_columns(box, name):
    helped = box.run(*filter(None, [name]), "--help", env={"COLUMNS": "80"}).expect(0).stdout
    assert helped.startswith("Usage:\n  idemrun ")
    assert max(map(len, helped.splitlines())) <= 80
    for option in COMMANDS[name].options if name else ():
        assert option.usage in helped
    if name is None:
        assert len(helped.splitlines()) <= 40
        assert all(f"\n  {command} " in helped for command in COMMANDS)
