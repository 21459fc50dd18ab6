"""--tries on a single run, and --need-id."""

import signal

import pytest

from support.programs import need
from support.sandbox import IDEMRUN

LINE = ("--key", "k", "--no-effect-on", "3", "--tries", "2")
SECOND_TIME = 'echo "try $IDEMRUN_ATTEMPT"; [ "$IDEMRUN_ATTEMPT" = 2 ] || exit 3'
READER = ("--", "sh", "-c", f'cat >> "$TARGET"; {SECOND_TIME}')
NEED_ID = ("--key", "k", "--need-id", "--id-regex", r"id-\d+")


def test_only_the_last_tries_stdout_is_printed(box):
    line = (*LINE[:-1], "3", *box.effect(first=SECOND_TIME))
    assert box.run(*line).expect(0).stdout == box.run(*line).expect(0).stdout == "try 2\nid-1\n"
    assert box.effects() == 1


def test_the_last_failure_is_the_result(box):
    result = box.run(*LINE, "--", "sh", "-c", 'echo "try $IDEMRUN_ATTEMPT"; exit 3').expect(3)
    assert result.stdout == "try 2\n"


def test_doubt_is_not_tried_again_without_a_check(box):
    result = box.run(*LINE, *box.effect("exit 1")).expect(1)
    assert (result.stdout, box.effects()) == ("id-1\n", 1)
    assert "IN DOUBT" in result.stderr


def test_a_failure_that_the_check_finds_prints_only_its_id(box):
    result = box.run(*LINE, *box.CHECK, *box.effect("exit 1", first="echo noise")).expect(0)
    assert (result.stdout, box.effects()) == ("id-1\n", 1)


@pytest.mark.parametrize("status", [0, 1])
def test_output_that_is_held_back_comes_out_whole(box, status):
    script = f"head -c 20000000 /dev/zero; echo end; exit {status}"
    assert (
        box.run(*LINE, "--", "sh", "-c", script).expect(status).raw == bytes(20_000_000) + b"end\n"
    )


def test_a_file_is_rewound_to_where_it_was(box):
    (box.work / "input").write_text("read before\nbody\n")
    with open(box.work / "input", "rb", buffering=0) as file:
        file.seek(12)
        box.run(*LINE, *READER, stdin=file).expect(0)
    assert box.lines() == ["body", "body"]


def test_a_pipe_gets_no_second_try(box):
    result = box.run(*LINE, *READER, input="body\n").expect(3)
    assert (result.stdout, box.lines()) == ("try 1\n", ["body"])
    assert "--input -" in result.stderr


def test_a_pipe_that_is_kept_is_read_again(box):
    box.run(*LINE, "--input", "-", *READER, input="body\n").expect(0)
    assert box.lines() == ["body", "body"]


def test_a_pipe_among_the_arguments_gets_no_second_try(box):
    command = ("sh", "-c", f'cat "$0" >> "$TARGET"; {SECOND_TIME}')
    result = box.call(need("bash"), "-c", '"$@" <(echo body)', "-", IDEMRUN, *LINE, "--", *command)
    assert "use a file" in result.expect(3).stderr
    assert box.record("k")["attempt"] == 1


def test_a_signal_ends_the_pause(box):
    process = box.start(*LINE[:-1], "1000", "--", "sh", "-c", "echo no; exit 3")
    process.hear("deciding again")
    process.terminate()
    assert process.finish().status == -signal.SIGTERM


def test_exit_0_without_an_id_is_doubt(box):
    result = box.run(*NEED_ID, "--json", "--", "echo", "turned down").expect(120)
    assert (result.json["status"], box.record("k")["state"]) == ("unrecorded", "failed")
    assert "turned down" in result.stderr
    box.run(*NEED_ID, *box.effect()).expect(122)
    assert box.effects() == 0


def test_a_check_may_allow_another_try_for_an_id(box):
    first = '[ "$IDEMRUN_ATTEMPT" = 2 ] || { echo busy; exit 0; }'
    line = (*NEED_ID, "--tries", 2, *box.CHECK, "--settle", 0, *box.effect(first=first))
    assert (box.run(*line).expect(0).stdout, box.effects()) == ("id-1\n", 1)
