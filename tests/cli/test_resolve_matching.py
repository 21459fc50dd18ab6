"""`idemrun resolve --match`, and the short form of `status` that leads to it."""

import pytest

from support.front_ends import GuardedCall

IS_LISTED = ("--check", 'grep -qx "$IDEMRUN_KEY" "$TARGET"')


def fail(box, *keys):
    for key in keys:
        box.run("--key", key, "--", "false").expect(1)


def states(box, *keys):
    return [box.record(key)["state"] for key in keys]


@pytest.mark.parametrize(("ruling", "state"), [("--done", "done"), ("--not-done", "cleared")])
def test_it_lists_until_it_is_applied_and_takes_only_matching_doubt(box, ruling, state):
    fail(box, "a-1", "a-2", "b-1")
    box.run("--key", "a-3", "--", "true").expect(0)
    listed = box.run("resolve", "--match", "a-*", ruling).expect(0).stdout
    assert [key in listed for key in ("a-1", "a-2", "a-3", "b-1")] == [True, True, False, False]
    assert states(box, "a-1", "a-2") == ["failed", "failed"]
    box.run("resolve", "--match", "a-*", ruling, "--apply", "--note", "outage").expect(0)
    assert states(box, "a-1", "a-2", "a-3", "b-1") == [state, state, "done", "failed"]
    assert box.record("a-2")["history"][-1]["note"] == "outage"


def test_a_check_answers_for_each_key_and_they_settle_together(box):
    fail(box, "a-1", "a-2", "a-3", "a-4")
    box.target.write_text("a-2\n")
    for key in ("a-1", "a-3", "a-4"):  # as if they had ended on another host
        path = box.path(key)
        path.write_text(path.read_text().replace("endedUptime", "other"))
    check = f'test "$IDEMRUN_KEY" = a-4 && exit 3; {IS_LISTED[1]}'
    line = ("resolve", "--match", "a-*", "--check", check, "--settle", "1s", "--apply")
    said = box.run(*line).expect(122).stderr
    assert states(box, "a-1", "a-2", "a-3", "a-4") == ["cleared", "done", "cleared", "failed"]
    assert "a-3: the check says" not in said and "3 settled, 1 left" in said


def test_live_and_silent_attempts_are_left_alone(box):
    gate = box.gate()
    alive = box.start("--key", "a-alive", *box.effect(gate.shell))
    gate.wait()
    box.crash("--key", "a-silent")
    path = box.path("a-silent")  # with a lease, it counts as copied from a shared ledger
    path.write_text(path.read_text().replace("\nstate:", "\nlease: 60\nstate:"))
    fail(box, "a-dead")
    for ruling in (("--not-done",), (*IS_LISTED, "--settle", "0")):
        box.run("resolve", "--match", "a-*", *ruling, "--apply").expect(122)
    assert states(box, "a-alive", "a-silent", "a-dead") == ["attempting", "attempting", "cleared"]
    gate.open()
    alive.finish().expect(0)


@pytest.mark.parametrize("ruling", ["--done", "--not-done"])
def test_a_guarded_program_leaves_its_own_task_alone(box, ruling):
    front = GuardedCall(box)
    front.crash()
    own = front.key()
    fail(box, "other")
    guard = ("guard", "--task", "t", "--rules", "rules.yaml", "--", "idemrun")
    box.run(*guard, "resolve", "--match", "*", ruling, "--apply").expect(122)
    assert states(box, own) == ["attempting"] and states(box, "other") != ["failed"]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (("--done", "--id", "7"), "--id"),
        (("--not-done", "--force"), "--force"),
        (("--check", "exit 1"), "$IDEMRUN_KEY"),
        (("--check", "# $IDEMRUN_KEY\nexit 1"), "$IDEMRUN_KEY"),
        (("--check", 'grep "$IDEMRUN_KEY$IDEMRUN_ROW_TO" f'), "--reconcile"),
        (("--creates", "/none"), "--creates"),
        (("--done", "a-1"), "not both"),
        (("--done", "--not-done"), "one of"),
        ((), "one of"),
    ],
)
def test_what_would_give_every_key_one_answer_is_refused(box, more, cause):
    fail(box, "a-1")
    assert cause in box.run("resolve", "--match", "a-*", "--apply", *more).expect(125).stderr
    assert states(box, "a-1") == ["failed"]


def test_status_gives_one_harmless_line_for_many_keys(box):
    keys = [f"pay[1]-{number}" for number in range(6)]
    fail(box, *keys[:5])
    assert len(box.run("status").expect(122).pastes) == 10
    fail(box, keys[5])
    (line,) = box.run("status").expect(122).pastes
    listed = box.sh(line).expect(0).stdout
    assert all(key in listed for key in keys)
    assert "'*-[0-5]'" in box.run("status", "--match", "*-[0-5]").expect(122).pastes[0]
    box.sh(f"{line} --done --apply").expect(0)
    box.run("status").expect(0)


def test_status_offers_no_pattern_that_spans_two_jobs(box):
    fail(box, *(f"pay-{number}" for number in range(6)), "payroll-1")
    together, *alone = box.run("status").expect(122).pastes
    assert together.endswith("'pay-*'")
    assert ["payroll-1" in line for line in alone] == [True, True]
    fail(box, *"abcde")
    listed = box.run("status").expect(122)
    assert (listed.pastes, "6 keys may belong" in listed.stdout) == ([together], True)
    assert "Keep a pattern to the keys of one job" in listed.stdout


def test_work_by_hand_that_was_undone_and_is_found_again_keeps_its_id(box):
    box.run("resolve", "k", "--done", "--force", "--id", "by-hand").expect(0)
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    assert box.run("--key", "k", "--check", "true", *box.effect()).expect(0).stdout == "by-hand\n"


@pytest.mark.parametrize(("found", "kept"), [("", "id-1"), ("id-1", "id-1"), ("id-9", "id-9")])
def test_a_success_that_was_undone_and_is_found_again_keeps_its_id(box, found, kept):
    box.run("--key", "k", *box.effect()).expect(0)
    assert "check" in box.run("resolve", "k", "--not-done", "--force").expect(0).stderr
    check = ("--check", f"echo {found}", "--id-regex", r"id-\d")
    again = box.run("--key", "k", *check, *box.effect("true")).expect(0)
    assert (again.stdout, box.effects()) == (f"{kept}\n", 1)
    assert ("different arguments" in again.stderr) == (kept == "id-1")
