"""From a crash or a failed write back to a known state."""

import os
import shutil

import pytest

from idemrun.core.action import Action
from idemrun.core.errors import Refused
from idemrun.engine import rulings
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.local.local_store import LocalStore
from idemrun.system.caller import Caller
from idemrun.system.home import Home

from support.programs import need


def test_killed_in_the_window_stops_then_a_check_finds_the_effect(box):
    box.crash("-k", "k", "--note", "ask billing")
    doubt = box.run("-k", "k", *box.effect()).expect(122)
    line = f"idemrun resolve --ledger {box.ledger} --key k"
    assert doubt.pastes == [f"{line} --done", f"{line} --not-done"]
    for evidence in (box.record("k")["startedAt"], os.uname().nodename, "killed", "ask billing"):
        assert evidence in doubt.stderr
    found = box.run("-k", "k", "--json", *box.CHECK, *box.effect()).expect(0)
    assert found.json["status"] == "already_existed"
    assert box.effects() == 1


@pytest.mark.parametrize(("happened", "line"), [(True, 0), (False, 1)])
def test_each_resolve_line_settles_and_can_be_repeated(box, happened, line):
    box.crash("-k", "k", after_effect=happened)
    paste = box.run("-k", "k", *box.effect()).expect(122).pastes[line]
    box.sh(paste).expect(0)
    settled = box.path("k").read_bytes()
    assert "already" in box.sh(paste).expect(0).stderr
    assert box.path("k").read_bytes() == settled
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


def fail_the_write(box, sabotage, key="k", remote_id="4e81aa3c", **options):
    """Run a command whose ledger is sabotaged after its effect. Returns its line and result."""
    gate = box.gate()
    script = 'echo effect >> "$TARGET"; printf "%s\\n" "$0"; ' + gate.shell
    line = (f"--key={key}", "-q", "--", "sh", "-c", script, remote_id)
    process = box.start(*line, **options)
    gate.wait()
    sabotage()
    gate.open()
    result = process.finish().expect(120)
    gate.open()  # so that a duplicate would be counted, not hang
    return line, result


def test_the_hard_error_in_full(box, disk):
    _, failed = fail_the_write(box, disk.make_read_only)
    assert failed.stdout == "4e81aa3c\n"
    assert failed.stderr == (
        "idemrun: k: THE COMMAND SUCCEEDED (remote id 4e81aa3c) BUT THE LEDGER WRITE FAILED\n"
        f"  cause:  {disk.refusal}\n"
        f"  record: {box.path('k')}\n"
        "Do not run the command again.\nFix the cause, then paste:\n\n"
        f"  idemrun resolve --ledger {box.ledger} --key k --done --force --id 4e81aa3c\n\n"
        "or, without idemrun:\n\n"
        f"""  (umask 077; printf '%s\\n' 'remoteId: "4e81aa3c"' > {box.path("k")})\n"""
    )


@pytest.mark.parametrize("shell", ["sh", "bash", "zsh"])
@pytest.mark.parametrize("paste", [0, 1])
@pytest.mark.parametrize(
    ("key", "remote_id", "directory"),
    [
        ("-it's $HOME `id`", '-a "b" $(id) \\n', "-my 'ledger' $x"),
        ("=k !! * %s é", "~ \x1b[2J\t🎉 #", "line\nbreak\n"),
    ],
)
def test_each_pasted_line_repairs(box, shell, paste, key, remote_id, directory):
    need(shell)
    ledger, away = box.root / directory, box.root / "away"
    box.env["IDEMRUN_LEDGER"] = str(ledger)
    line, failed = fail_the_write(box, lambda: ledger.rename(away), key, remote_id)
    assert "\x1b" not in failed.stderr
    away.rename(ledger)
    other = box.host("other")  # has no rescue copy to fall back on
    other.sh(failed.pastes[paste], shell, env={"IDEMRUN_LEDGER": None}).expect(0)
    shown = remote_id.replace("\x1b[2J", "")  # an id loses its terminal escapes
    assert other.run("--print-id", *line).expect(0).stdout == f"{shown}\n"
    assert box.effects() == 1


def test_if_nobody_pastes_the_rescue_copy_is_found(box, disk):
    line, _ = fail_the_write(box, disk.make_read_only)
    assert box.run("status", "--json").expect(122).json["totals"]["rescued"] == 1
    still_broken = box.run(*line).expect(0)
    assert still_broken.stdout == "4e81aa3c\n"
    assert "only a rescue copy" in still_broken.stderr
    box.run("resolve", "k", "--not-done").expect(125)
    disk.mend()
    assert box.run(*line).expect(0).stderr == ""
    assert box.record("k")["output"] == "4e81aa3c\n"
    assert not list(box.home.rglob("*.ledger.yaml"))
    assert box.effects() == 1


def test_a_vanished_ledger_is_not_made_anew(box):
    box.run("-k", "earlier", *box.effect()).expect(0)
    line, failed = fail_the_write(box, lambda: shutil.rmtree(box.ledger))
    assert "restore it" in failed.stderr
    box.run(*line).expect(0)
    assert "vanished" in box.run("-k", "earlier", *box.effect()).expect(125).stderr
    box.run("-k", "earlier", "--dry-run", *box.effect()).expect(125)
    box.run("doctor").expect(125)
    box.sh(failed.pastes[0]).expect(125)
    assert not box.ledger.exists()
    assert box.effects() == 2
    box.sh(failed.pastes[2]).expect(0)
    box.sh(failed.pastes[0]).expect(0)
    assert box.record("k")["state"] == "done"


def test_the_rescue_copy_survives_the_loss_of_the_whole_home(box):
    def ruin():
        shutil.rmtree(box.home)
        box.home.write_text("not a directory")

    box.env.pop("IDEMRUN_LEDGER")
    line, _ = fail_the_write(box, ruin)
    box.home.unlink()
    box.run(*line).expect(0)
    assert box.effects() == 1


def test_a_spent_rescue_copy_does_not_outvote_the_operator(box, disk):
    line, _ = fail_the_write(box, disk.make_read_only)
    disk.mend()
    box.host("other").run("resolve", "k", "--not-done").expect(0)
    box.run(*line).expect(0)
    assert box.effects() == 2
    assert not list(box.home.rglob("*.ledger.yaml"))


def test_a_failure_that_cannot_be_recorded_keeps_its_status(box, disk):
    gate = box.gate()
    process = box.start("-k", "k", "--no-effect-on", "7", *box.effect(f"{gate.shell}; exit 7"))
    gate.wait()
    disk.make_read_only()
    gate.open()
    assert "could not be recorded" in process.finish().expect(7).stderr
    disk.mend()
    box.run("-k", "k", *box.effect()).expect(122)


def test_resolve_needs_force_where_a_slip_would_do_harm(box):
    assert "no record" in box.run("resolve", "typo", "--done").expect(125).stderr
    box.run("resolve", "typo", "--not-done").expect(125)
    box.run("resolve", "typo", *box.CHECK).expect(125)
    assert not box.ledger.exists()
    box.run("resolve", "--key", "k", "--done", "--force", "--id", "7", "--note", "why").expect(0)
    assert box.record("k")["history"][-1].keys() == {"when", "what", "host", "user", "note", "id"}
    assert box.run("-k", "k", *box.effect()).expect(0).stdout == "7\n"
    box.run("resolve", "k", "--done", "--id", "8").expect(125)
    box.run("resolve", "k", "--not-done").expect(125)
    assert box.effects() == 0
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(
    ("check", "status", "state"),
    [("echo 77", 0, "done"), ("true", 0, "cleared"), ("exit 4", 122, "attempting")],
)
def test_resolve_by_check(box, check, status, state):
    box.crash("-k", "k", "--settle", "0", "--keep-command")
    resolved = box.run("resolve", "k", "--check", check, "--any-output").expect(status)
    assert "waiting" not in resolved.stderr  # the record's own --settle applies
    assert box.record("k")["state"] == state
    assert box.record("k").get("remoteId") == ("77" if state == "done" else None)
    assert box.effects() == 1


def test_resolve_refuses_a_live_key_and_a_late_result_completes_only_its_own_attempt(box):
    gate = box.gate()
    first = box.start("-k", "k", *box.effect(gate.shell))
    gate.wait()
    box.run("resolve", "k", "--not-done").expect(121)
    box.run("resolve", "k", *box.CHECK, "--force").expect(121)
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    gate.open()
    assert "look for a duplicate" in first.finish().expect(120).stderr
    assert box.record("k")["remoteId"] == "id-2"


def test_a_late_success_corrects_a_forced_not_done(box):
    gate = box.gate()
    first = box.start("-k", "k", *box.effect(gate.shell))
    gate.wait()
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    gate.open()
    first.finish().expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(
    ("ending", "options", "status"),
    [("exit 28", (), 28), (":", ("--creates", "/nonexistent/file"), 120)],
)
def test_a_ledger_that_vanishes_under_a_failure_is_not_made_anew(box, ending, options, status):
    box.run("-k", "earlier", *box.effect()).expect(0)
    failed = box.run("-k", "k", *options, *box.effect(f'rm -r "$IDEMRUN_LEDGER"; {ending}'))
    assert "restore it" in failed.expect(status).stderr
    for key in ("k", "earlier"):
        box.run("-k", key, *box.effect()).expect(125)
    listed = box.run("status").expect(122)
    assert listed.stdout.startswith("in doubt\tk\t")
    box.sh(listed.pastes[0]).expect(0)
    assert "in doubt" in box.run("show", "k").expect(0).stdout
    box.run("-nk", "k", *box.effect()).expect(122)
    box.run("-k", "k", *box.effect()).expect(122)
    box.run("-k", "k", *box.CHECK, *box.effect()).expect(0)
    assert box.effects() == 2


def test_a_restored_backup_does_not_outvote_a_newer_rescue_copy(box):
    box.run("-k", "k", "--no-effect-on", "1", "--", "false").expect(1)
    backup = shutil.copytree(box.ledger, box.root / "backup")
    line, _ = fail_the_write(box, lambda: shutil.rmtree(box.ledger))
    backup.rename(box.ledger)
    assert box.run("status").expect(122).stdout.startswith("rescued")
    box.run(*line).expect(0)
    assert (box.effects(), box.record("k")["state"]) == (1, "done")


def test_a_damaged_rescue_copy_hides_nothing_and_harms_no_record(box, disk):
    box.run("-k", "other", "--", "false").expect(1)
    line, _ = fail_the_write(box, disk.make_read_only)
    disk.mend()
    [copy] = box.home.rglob("k.ledger.yaml")
    copy.write_text("")
    listed = box.run("status").expect(122).stdout
    assert "in doubt\tother" in listed
    assert str(copy) in listed
    assert "rescue copy" in box.run(*line).expect(125).stderr
    box.run("resolve", "k", "--not-done", "--force").expect(125)
    assert (box.effects(), box.record("k")["state"]) == (1, "attempting")


def test_a_rescue_copy_is_mentioned_when_the_record_cannot_be_read(box, disk):
    line, _ = fail_the_write(box, disk.make_read_only)
    disk.mend()
    box.path("k").write_text("")
    assert "has succeeded (id 4e81aa3c)" in box.run(*line).expect(125).stderr


def test_undoing_a_done_says_so_and_can_be_taken_back(box):
    box.run("-k", "k", *box.effect()).expect(0)
    undone = box.run("resolve", "k", "--not-done", "--force").expect(0)
    assert "IT WAS RECORDED AS DONE" in undone.stderr
    box.sh(undone.pastes[0]).expect(0)
    assert (box.run("-k", "k", *box.effect()).stdout, box.effects()) == ("id-1\n", 1)


def test_a_failure_after_the_key_was_settled_claims_no_doubt(box):
    gate = box.gate()
    first = box.start("-k", "k", *box.effect(f"{gate.shell}; exit 3"))
    gate.wait()
    assert box.run("resolve", "k", "--done").expect(121).pastes == []
    box.run("resolve", "k", "--done", "--force").expect(0)
    gate.open()
    assert "DOUBT" not in first.finish().expect(3).stderr
    assert box.record("k")["state"] == "done"


def test_a_ruling_that_loses_a_race_does_not_clear_the_newer_attempt(box):
    class Slow(LocalStore):
        def hold(self, *arguments):
            box.run("-k", "k", "--settle", "0", *box.CHECK, *box.effect("exit 28")).expect(28)
            return super().hold(*arguments)

    ledger = Ledger(Slow(str(box.ledger)), Home((), str(box.tmp)))
    box.run("-k", "k", "--", "false").expect(1)
    with pytest.raises(Refused, match="another attempt"):
        rulings.declare(Action("k"), ledger, rulings.Ruling(done=False), Caller())
    box.run("-k", "k", *box.effect()).expect(122)
    assert box.effects() == 1
