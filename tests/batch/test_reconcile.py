"""--reconcile on whole batches and plans. tests/promise/ has the rules for one key."""

import json
import signal

import pytest

from support.front_ends import GuardedCall
from support.sheets import PAY, pay, report, save, statuses

OUT = ("--report", "out.csv")
IS_PAID = ("--check", 'grep -qx "$IDEMRUN_ROW_EMAIL $IDEMRUN_ROW_AMOUNT" "$TARGET"')
RECONCILE = ("--reconcile", *IS_PAID, *OUT)


def rows(*names):
    return "email,amount\n" + "".join(f"{name},1\n" for name in names)


def fail(box, *names):
    for name in names:
        box.run("--key", f"dec-{name}", "--", "false").expect(1)


def test_it_goes_through_to_the_end_past_every_kind_of_trouble(box):
    pay(box, rows("gone", "damaged", "there") + "changed,60\n").expect(0)
    box.path("dec-damaged").write_text("{")
    fail(box, "silent")
    path = box.path("dec-silent")  # an attempt with a lease counts as that of a silent host
    path.write_text(path.read_text().replace('state: "failed"', 'state: "attempting"\nlease: 60'))
    box.target.write_text("there 1\nby-hand 1\nchanged 60\n")
    names = ("gone", "damaged", "silent", "changed", "there", "by-hand", "new", "by-hand")
    said = pay(box, rows(*names), *RECONCILE).expect(122).stderr
    assert statuses(box) == [
        *("missing", "refused", "in_doubt", "cannot_tell"),
        *("skipped", "already_existed", "not_run", "already_existed"),
    ]
    gone, _, _, changed, *_ = report(box)
    assert (gone["idemrun_id"], gone["idemrun_exit"]) == ("id-gone", "122")
    assert gone["idemrun_done_at"] == box.record("dec-gone")["createdAt"]
    assert (changed["idemrun_changed"], gone["idemrun_changed"]) == ("true", "")
    assert "the row has changed" in changed["idemrun_detail"]
    assert "reconciled 7: " in said and box.effects() == 3


def test_a_new_command_does_not_hide_a_missing_row(box):
    pay(box, rows("ann")).expect(0)
    box.target.write_text("")
    pay(box, rows("ann"), *RECONCILE, words=("{email}", "--new")).expect(122)
    assert statuses(box) == ["missing"]


def test_a_missing_row_whose_change_was_accepted_says_so(box):
    pay(box, "email,amount\nann,60\n").expect(0)
    pay(box, rows("ann"), "--accept-changes").expect(0)
    assert "A change was accepted" in pay(box, rows("ann"), *RECONCILE).expect(122).stderr
    assert "A change was accepted" in report(box)[0]["idemrun_detail"]
    pay(box, rows("ann"), *RECONCILE, "--accept-changes").expect(125)


def test_rows_wait_out_settle_together_and_a_late_effect_is_found(box):
    names = ("a", "b", "late", "d")
    fail(box, *names)
    for name in names:  # as if they had ended on another host, whose clock proves nothing here
        path = box.path(f"dec-{name}")
        path.write_text(path.read_text().replace("endedUptime", "other"))
    save(box, "pay.csv", rows(*names))
    line = ("batch", "--rows", "pay.csv", "--key", "dec-{email}", "--settle", "1s", *RECONCILE)
    process = box.start(*line, *PAY)
    process.hear("dec-a: the check says")
    box.target.write_text("late 1\n")
    said = process.finish().expect(0).stderr
    assert statuses(box) == ["not_run", "not_run", "already_existed", "not_run"]
    assert "dec-d: the check says" not in said


def test_a_file_that_may_be_half_written_stays_in_doubt(box):
    made = box.work / "made"
    line = ("--key", "k", "--creates", made, "--settle", 0)
    box.run(*line, "--", "sh", "-c", "touch made; exit 1").expect(1)
    assert "half written" in box.run(*line, "--reconcile", *box.effect()).expect(122).stderr
    assert (box.record("k")["state"], box.effects()) == ("failed", 0)


def test_an_interrupted_report_claims_nothing_about_rows_that_were_not_reached(box):
    gate = box.gate()
    save(box, "pay.csv", rows("a", "b", "c"))
    check = ("--check", f'[ "$IDEMRUN_ROW_EMAIL" != b ] || {gate.shell}; exit 1')
    process = box.start(
        "batch", "--rows", "pay.csv", "-k", "{email}", "--reconcile", *check, *OUT, *PAY
    )
    gate.wait()
    process.terminate()
    process.finish().expect(-signal.SIGTERM)
    assert statuses(box) == ["not_run", "unknown", "unknown"]


def test_a_ledger_that_cannot_be_used_stops_it(box):
    pay(box, rows("a", "b"), *RECONCILE, "--need-ledger").expect(125)
    assert statuses(box) == ["refused", "unknown"]


def test_a_plan_hands_on_recorded_ids_and_runs_no_step(box):
    def step(key, check=None, **more):
        return {"key": key, "run": box.EFFECT, **({"check": check} if check else {}), **more}

    box.run("--key", "lost", "--", "bash", "-c", box.EFFECT).expect(0)
    steps = [
        {"name": "build", "always": True, "run": box.EFFECT},
        step("lost", "exit 1", name="lost"),
        step("found", "echo f-7", name="found", **{"any-output": True}),
        step("new", "exit 1", name="new"),
        step("reads-recorded", 'test "$IDEMRUN_ID_LOST $IDEMRUN_ID_FOUND" = "id-1 f-7"'),
        step("reads-built", 'echo "${IDEMRUN_ID_BUILD%x}"'),
        step("reads-new", 'echo "$IDEMRUN_ID_NEW"'),
        step("only-runs-with-it", "exit 1") | {"run": 'echo "$IDEMRUN_ID_NEW"'},
        step("unchecked"),
    ]
    save(box, "plan.yaml", json.dumps({"steps": steps}))
    said = box.run("batch", "--plan", "plan.yaml", "--reconcile", "--json").expect(122)
    assert [json.loads(line)["status"] for line in said.stdout.splitlines()] == [
        *("not_run", "missing", "already_existed", "not_run", "already_existed"),
        *("cannot_tell", "cannot_tell", "not_run", "cannot_tell"),
    ]
    assert "$IDEMRUN_ID_BUILD" in said.stderr and box.effects() == 1


def test_a_step_that_is_found_while_an_id_is_unknown_does_not_look_changed_later(box):
    steps = [
        {"name": "build", "always": True, "run": "echo b-1"},
        {"key": "tag", "run": f"{box.EFFECT} $IDEMRUN_ID_BUILD", "check": "true"},
    ]
    save(box, "plan.yaml", json.dumps({"steps": steps}))
    box.run("batch", "--plan", "plan.yaml", "--reconcile").expect(0)
    assert "warning" not in box.run("batch", "--plan", "plan.yaml").expect(0).stderr
    assert box.effects() == 0


def test_a_check_is_never_given_a_blank_for_an_id(box):
    steps = [
        {"key": "a", "name": "a", "run": "true"},
        {"key": "b", "run": box.EFFECT, "check": 'test -n "${IDEMRUN_ID_A%.tar}"'},
    ]
    save(box, "plan.yaml", json.dumps({"steps": steps}))
    assert "has no id" in box.run("batch", "--plan", "plan.yaml").expect(125).stderr
    assert box.effects() == 0


def test_a_later_steps_check_with_an_unset_variable_is_refused_before_the_first_runs(box):
    steps = [
        {"key": "a", "run": box.EFFECT},
        {"key": "b", "run": ":", "check": "echo $IDEMRUN_ITEM"},
    ]
    save(box, "plan.yaml", json.dumps({"steps": steps}))
    assert "$IDEMRUN_ITEM" in box.run("batch", "--plan", "plan.yaml").expect(125).stderr
    assert box.effects() == 0


@pytest.mark.parametrize("as_batch", [False, True], ids=["run", "batch"])
def test_a_rule_gives_the_key_and_the_check(box, as_batch):
    front = GuardedCall(box)
    rule = {"name": "post", "match": "post", "identity": 'echo "$1"'}
    rules = front.write("r.yaml", {"rules": [rule | {"check": 'grep -q "^$1 " "$TARGET"'}]})

    def post(name, text, *more):
        line = ("--rules", rules, "--task", "t", "--json", *more)
        words = (
            ("batch", *line, name, "--", "post", "{item}")
            if as_batch
            else (*line, "--", "post", name)
        )
        return box.run(*words, text).json["status"]

    assert post("ann", "hello", "--reconcile") == "not_run"
    assert post("ann", "hello") == "created"
    assert post("ann", "reworded", "--reconcile") == "skipped"
    box.target.write_text("bob hello\n")
    assert post("ann", "reworded", "--reconcile") == "missing"
    assert post("bob", "hello", "--reconcile") == "already_existed"
    assert (post("bob", "hello"), box.lines()) == ("skipped", ["bob hello"])
    front.write("r.yaml", {"rules": [rule]})
    assert post("cy", "hello", "--reconcile") == "refused"


def test_a_guarded_program_cannot_clear_its_own_doubt_this_way(box):
    front = GuardedCall(box)
    front.crash()
    guard = ("guard", "--task", "t", "--rules", "rules.yaml", "--", "idemrun")
    line = ("--key", front.key(), "--reconcile", "--check", "exit 1", "--settle", 0, "--", "true")
    assert "own task" in box.run(*guard, *line).expect(122).stderr
    assert front.state() == "attempting"


def test_a_check_that_names_no_period_cannot_call_a_past_day_missing(box):
    line = ("--key", "k", "--per", "day", "--at", "2020-01-01", "--json")
    box.run(*line, *box.effect()).expect(0)
    for check, status in (("exit 1", "cannot_tell"), ("false $IDEMRUN_PERIOD", "missing")):
        found = box.run(*line, "--reconcile", "--check", check, *box.effect()).expect(122)
        assert found.json["status"] == status


def test_a_doubt_is_not_cleared_while_an_id_that_its_attempt_used_is_unknown(box):
    box.script("look", 'grep -qx "said $IDEMRUN_ID_COMMIT" "$TARGET"')
    say = 'echo "said $IDEMRUN_ID_COMMIT" >> "$TARGET"; kill -9 $PPID'
    steps = [
        {"name": "commit", "always": True, "run": "cat head"},
        {"key": "say", "run": say, "check": "look", "settle": "0"},
    ]
    save(box, "plan.yaml", json.dumps({"steps": steps}))
    save(box, "head", "c1")
    box.run("batch", "--plan", "plan.yaml")
    save(box, "head", "c2")
    assert "not known" in box.run("batch", "--plan", "plan.yaml", "--reconcile").expect(122).stderr
    box.run("batch", "--plan", "plan.yaml").expect(122)
    assert box.lines() == ["said c1"]


def test_a_default_stands_in_only_for_an_id_that_a_run_would_lack_too(box):
    box.target.write_text("an old tag\n")
    steps = [
        {"name": "commit", "always": True, "run": "echo c1"},
        {"name": "silent", "key": "silent", "run": ":", "check": "true"},
        {"key": "tag", "run": ":", "check": 'grep -q "^${IDEMRUN_ID_COMMIT:-}" "$TARGET"'},
        {"key": "note", "run": ":", "check": 'test -z "${IDEMRUN_ID_SILENT:-}"'},
    ]
    save(box, "plan.yaml", json.dumps({"steps": steps}))
    box.run("batch", "--plan", "plan.yaml", "--reconcile", *OUT).expect(122)
    assert statuses(box)[2:] == ["cannot_tell", "already_existed"]
