"""--no-effect-if and --exists-if on a process's streams. tests/promise has what they mean."""

import os

import pytest

from support.sandbox import IDEMRUN, until
from support.terminal import Terminal

LINE = ("--key", "k", "--no-effect-if", "^refused$")
SAY = "echo refused >&2; exit 3"


def state(box):
    return box.record("k")["state"]


@pytest.mark.parametrize(
    ("script", "status", "expected"),
    [
        (SAY, 3, "cleared"),
        (r"printf '\033[31mrefused\033[0m\r\n'", 1, "cleared"),
        ("echo not refused; exit 3", 3, "failed"),
        ("echo refused; kill -KILL $$", -9, "failed"),
        ("echo refused; sh -c 'kill -KILL $$'; exit $?", 137, "failed"),
        ("echo refused; exit 124", 124, "failed"),
        ("(sleep 0.02; echo refused >&2) &", 1, "cleared"),
        ("yes | head -c 5000000; echo refused", 1, "cleared"),
    ],
)
def test_what_is_searched(box, script, status, expected):
    box.run(*LINE, "--no-evidence", "--", "sh", "-c", script).expect(status)
    assert state(box) == expected


def test_the_unsearched_middle_of_an_output_may_hold_an_id(box):
    script = "yes | head -c 3000000; echo id-1; yes | head -c 3000000; echo refused"
    box.run(*LINE, "--id-regex", "id-1", "--", "sh", "-c", script).expect(120)
    assert state(box) == "failed"


def test_a_command_that_timed_out_is_not_believed(box):
    line = (*LINE, "--timeout", "0.2", "--", "sh", "-c", "echo refused; exec sleep 60")
    box.run(*line).expect(124)
    assert state(box) == "failed"


def test_what_another_writer_adds_to_the_same_log_is_not_searched(box):
    with open(box.work / "log", "ab") as log:
        script = "echo refused >> log; echo own >&2; exit 3"
        box.run(*LINE, "--", "sh", "-c", script, stderr=log).expect(3)
    assert state(box) == "failed" and "own\n" in (box.work / "log").read_text()


def test_stderr_is_searched_and_shown_at_a_terminal(box):
    terminal = Terminal(box, IDEMRUN, *LINE, "--", "sh", "-c", SAY)
    assert (terminal.finish(), state(box), terminal.lines()[0]) == (3, "cleared", "refused")


def test_a_reader_of_stderr_that_has_stalled_does_not_hold_up_the_record(box):

    reader, writer = os.pipe()
    script = f"yes | head -c 100000 >&2; {SAY}"
    process = box.start(*LINE, "--", "sh", "-c", script, stderr=writer)
    os.close(writer)
    until(lambda: box.path("k").exists() and state(box) == "cleared")
    with open(reader, "rb") as pipe:
        assert pipe.read().startswith(b"y\n" * 50000 + b"refused\n")
    assert process.finish().status == 3


@pytest.mark.parametrize("pattern", ["", "a*", "refused|", "(", "{item} exists"])
def test_a_pattern_that_says_nothing_is_refused(box, pattern):
    assert (
        "--exists-if"
        in box.run("-k", "k", f"--exists-if={pattern}", *box.effect()).expect(125).stderr
    )
    assert box.effects() == 0


def test_a_message_starts_on_a_line_of_its_own(box):
    for script, word in (("printf partial", "partial"), ("echo whole", "whole")):
        terminal = Terminal(box, IDEMRUN, "-k", word, "--", "sh", "-c", f"{script}; exit 3")
        terminal.finish()
        first, second, *_ = terminal.lines()
        assert first == word and second.startswith("idemrun: ")
