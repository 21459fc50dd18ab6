"""Two things going wrong at once, with real processes. test_model.py combines many more."""

import glob
import shutil
import sys

import pytest

from support.programs import need
from support.sandbox import IDEMRUN

K = ("-k", "k")
HARMLESS = (*K, "--no-effect-on", "7", "--")


def copies(box):
    return list(box.home.rglob("*.ledger.yaml*"))


def succeed_too_late(box, then="exit 7"):
    """A success whose key was meanwhile freed by force, and tried by another attempt."""
    gate = box.gate()
    first = box.start(*K, *box.effect(first=gate.shell))
    gate.wait()
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    box.run(*HARMLESS, "sh", "-c", then)
    gate.open()
    first.finish().expect(120)


def test_a_success_that_came_too_late_stays_until_a_person_rules_on_it(box):
    succeed_too_late(box)
    box.run("prune", "--older-than", "0", "--apply").expect(0)
    assert "id id-1" in box.run("status").expect(122).stdout
    box.run(*K, "--dry-run", *box.effect()).expect(122)
    box.run("resolve", "k", "--check", "false", "--settle", "0").expect(122)
    box.run("copy", "--from", box.ledger, "--to", box.root / "new").expect(0)
    blind = (*K, "--check", "false", "--settle", "0", *box.effect())
    box.run("--ledger", box.root / "new", *blind).expect(122)
    stop = box.run(*blind).expect(122)
    assert "only a person" in stop.stderr
    box.host("other").run(*blind).expect(122)  # the ledger now shows the doubt
    assert (box.effects(), len(copies(box))) == (1, 1)
    box.sh(stop.pastes[0]).expect(0)
    assert (box.run(*K, *box.effect()).expect(0).stdout, copies(box)) == ("id-1\n", [])


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_success_that_is_saved_between_the_check_and_the_intent_stops_the_run(box, is_damaged):
    effect_gate, check_gate = box.gate(), box.gate()
    first = box.start(*K, *box.effect(first=effect_gate.shell))
    effect_gate.wait()
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    slow_absent = f"test -e asked || {{ touch asked; {check_gate.shell}; }}; exit 1"
    second = box.start(*K, "--check", slow_absent, "--settle", "0", *box.effect())
    check_gate.wait()  # the second run has read the record, and holds the key
    effect_gate.open()
    first.finish().expect(120)
    if is_damaged:
        copies(box)[0].write_text("[")
    check_gate.open()
    second.finish().expect(125 if is_damaged else 122)
    assert box.effects() == 1


def test_a_second_success_goes_into_the_history(box):
    succeed_too_late(box, then="echo theirs")
    assert "look for a duplicate" in box.run(*K, *box.effect()).expect(0).stderr
    record = box.record("k")
    assert (record["remoteId"], copies(box)) == ("theirs", [])
    assert "id-1" in [event.get("id") for event in record["history"]]


def test_a_second_copy_does_not_replace_the_first(box):
    gates = box.gate(), box.gate()
    first = box.start(*K, *box.effect(gates[0].shell))
    gates[0].wait()
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    second = box.start(*HARMLESS, "sh", "-c", f"{gates[1].shell}; exit 7")
    gates[1].wait()
    shutil.rmtree(box.ledger)
    for gate, process, status in zip(gates, (first, second), (120, 7), strict=True):
        gate.open()
        process.finish().expect(status)
    box.ledger.mkdir()
    box.run(*K, *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(("ours", "theirs"), [("exit 7", "exit 1"), ("exit 1", "exit 7")])
def test_after_a_restore_no_effect_never_outvotes_doubt(box, ours, theirs):
    box.run(*HARMLESS, "sh", "-c", "exit 7").expect(7)
    box.run(*HARMLESS, "sh", "-c", f'rm -r "$IDEMRUN_LEDGER"; {ours}')
    box.ledger.mkdir()
    box.host("other").run(*HARMLESS, "sh", "-c", theirs)
    box.run("status").expect(122)
    box.run(*K, *box.effect()).expect(122)
    assert box.effects() == 0


def test_a_copy_stays_with_its_ledger_when_a_link_is_turned(box):
    link, staging, live = (box.root / name for name in ("current", "staging", "live"))
    staging.mkdir()
    link.symlink_to(staging)
    box.env["IDEMRUN_LEDGER"] = str(link)
    lost = box.run(*K, *box.effect(f"mv {staging} {live}")).expect(120)
    assert str(staging) in lost.pastes[0]
    staging.mkdir()
    link.unlink()
    link.symlink_to(live.with_name("empty"))
    live.with_name("empty").mkdir()
    box.run(*K, *box.effect()).expect(0)
    box.run(*K, "--ledger", staging, *box.effect()).expect(0)
    assert box.effects() == 2


def test_a_result_follows_its_intent_when_a_link_is_turned(box):
    link, old, new = (box.root / name for name in ("current", "old", "new"))
    old.mkdir(), new.mkdir(), link.symlink_to(old)
    box.run(*K, "--ledger", link, *box.effect(f"ln -sfn {new} {link}")).expect(0)
    assert ([path.name for path in old.iterdir()], list(new.iterdir())) == (["k.ledger.yaml"], [])


def test_a_ledger_that_went_with_its_link_is_not_made_anew(box):
    link = box.root / "current"
    box.ledger.mkdir()
    link.symlink_to(box.ledger)
    line = ("--ledger", link, *box.effect(f"rm -r {link} {box.ledger}"))
    box.run(*K, *line).expect(120)
    box.run(*K, *line).expect(0)
    box.run("-k", "other", *line).expect(125)
    assert box.effects() == 1


def waits_and_then_finds(box, line, land, **options):
    waiting = box.start(*line, *box.effect(), **options)
    waiting.hear('says "absent"; waiting')
    land()
    waiting.terminate()
    waiting.finish()
    box.run(*line, *box.effect())
    assert box.effects() == 0


def test_settle_is_waited_for_a_file(box):
    line = (*K, "--settle", "1d", "--creates", box.work / "out")
    box.run(*line, "--", "false").expect(1)
    waits_and_then_finds(box, line, (box.work / "out").touch)


@pytest.mark.skipif(sys.platform != "linux", reason="the library is found in Debian's place")
def test_settle_is_waited_although_the_wall_clock_has_jumped(box):
    need("faketime")
    line = (*K, "--settle", "1d", "--check", "test -e out")
    box.run(*line, "--", "false").expect(1)
    library = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")[0]
    jumped = {"LD_PRELOAD": library, "FAKETIME": "+2d"}
    waits_and_then_finds(box, line, (box.work / "out").touch, env=jumped)


@pytest.fixture
def on_git(box):
    origin = box.root / "ledger.git"
    box.call(need("git"), "init", "-q", "--bare", origin).expect(0)
    box.env["IDEMRUN_LEDGER"] = f"git+file://{origin}"
    return origin


def test_the_key_is_busy_elsewhere_while_descendants_are_being_ended(box, on_git):
    gate, termed = box.gate(), box.gate()
    stubborn = f"trap '' TERM; {gate.shell}; {box.EFFECT}"
    script = f'sh -c "$0" & trap "{termed.announce}; exit" TERM; wait'
    line = (*K, "--timeout", "2", "--kill-after", "1d", "--", "sh", "-c", script, stubborn)
    owner = box.start(*line)
    gate.wait(), termed.wait()
    rival = box.host("rival")
    rival.run(*K, "--dry-run", *box.CHECK, *box.effect()).expect(121)
    gate.open()
    owner.finish().expect(124)
    rival.run(*K, "--settle", "0", *box.CHECK, *box.effect()).expect(0)
    assert box.effects() == 1


def test_an_attempt_that_was_copied_while_it_ran_is_not_taken_for_dead(box, on_git):
    gate = box.gate()
    box.start(*K, *box.effect(first=gate.shell))
    gate.wait()
    box.run("copy", "--from", box.env["IDEMRUN_LEDGER"], "--to", box.ledger).expect(0)
    box.run(*K, "--ledger", box.ledger, *box.CHECK, *box.effect()).expect(122)
    assert box.effects() == 0


def leave_a_worker(box, **options):
    gate = box.gate()
    worker = f"({gate.shell}; {box.EFFECT}) >/dev/null 2>&1 & exit 1"
    failed = box.run(*K, "--", "sh", "-c", worker, **options).expect(1)
    gate.wait()
    return failed


def test_leftovers_on_another_host_are_not_taken_for_gone(box, on_git):
    leave_a_worker(box)
    assert "--settle" in box.host("b").run(*K, *box.CHECK, *box.effect()).expect(122).stderr
    assert box.effects() == 0


@pytest.mark.parametrize(("spare", "status"), [(True, 121), (False, 122)])
def test_a_host_with_no_state_directory(box, on_git, spare, status):
    for unusable in [box.home, *([] if spare else [box.tmp / "idemrun-UID"])]:
        shutil.rmtree(unusable, ignore_errors=True)
        box.sh(f'touch "$(echo {unusable} | sed s/UID/$(id -u)/)"').expect(0)
    warnings = leave_a_worker(box).stderr + box.run("doctor").expect(0).stdout
    assert warnings.count("can write neither") == (0 if spare else 2)
    box.run(*K, "--settle", "0", *box.CHECK, *box.effect()).expect(status)
    assert box.effects() == 0
    box.run("-k", "plain", "--", "false").expect(1)  # with no leftovers, nothing is unknown
    box.run("-k", "plain", "--settle", "0", *box.CHECK, *box.effect()).expect(0)


def test_an_owner_whose_lease_ran_out_in_the_post_does_not_start(box, on_git):
    gate, hook = box.gate(), on_git / "hooks/post-receive"
    hook.write_text(f"#!/bin/sh\nif mkdir {box.root}/slow; then {gate.shell}; fi\n")
    hook.chmod(0o755)
    line = (*K, "--settle", "0", *box.CHECK, *box.effect())
    owner = box.start("--lease", "1s", *line)
    gate.wait()
    box.host("rival").run(*line).expect(0)
    gate.open()
    assert "already done" in owner.finish().expect(0).stderr
    assert box.effects() == 1


# The program, with one of its calls on the ledger held up at a gate, as by a very slow disk.
SLOW = """
import os, sys
name, number, gate = sys.argv[1:4]
del sys.argv[1:4]
real, calls = getattr(os, name), iter(range(1, 99))
def slow(*arguments):
    if next(calls) == int(number):
        os.system(gate)
    return real(*arguments)
setattr(os, name, slow)
from idemrun.__main__ import main
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="macOS syncs with another call")
@pytest.mark.parametrize(
    ("call", "number", "effects"),
    [("fsync", 1, 0), ("rename", 1, 0), ("fsync", 2, 0), ("fsync", 3, 1), ("rename", 2, 1)],
)
@pytest.mark.parametrize("ending", [":", "exit 1"])
def test_a_ruling_outlives_a_write_that_was_on_its_way(box, call, number, effects, ending):
    box.ledger.mkdir()
    gate = box.gate()
    line = (*K, "-q", *box.effect(ending))
    slow = box.spawn(sys.executable, "-c", SLOW, call, number, gate.shell, *line)
    gate.wait()
    box.run("resolve", "k", "--done", "--force", "--id", "by-hand").expect(0)
    gate.open()
    assert "Traceback" not in slow.finish().stderr
    record = box.record("k")
    assert (record["state"], record["remoteId"], box.effects()) == ("done", "by-hand", effects)
    assert "resolved as done" in [event["what"] for event in record["history"]]


def test_prune_takes_and_names_only_its_own_files(box):
    box.crash(*K)
    ours = sorted(str(path) for path in box.ledger.glob(".k.*"))
    theirs = {
        ".terraform.lock": "state",
        ".npm.lock": "",
        f".x.{'z' * 32}.live": "",
        ".a.lock": "x",
    }
    box.run("-k", "a", "--", "true").expect(0)
    for name, text in theirs.items():
        (box.ledger / name).write_text(text)
    listed = box.run("prune", "--older-than", "1d", "--apply").expect(0).stdout
    assert sorted(line.split("\t")[1] for line in listed.splitlines() if "\t" in line) == ours
    box.run("-k", "b", "--", "true").expect(0)
    assert "1 record " in box.run("prune", "--older-than", "0", "--apply").expect(0).stdout
    assert "not a file of idemrun's" in box.run("-k", "terraform", *box.effect()).expect(125).stderr
    box.run("resolve", "terraform", "--done", "--force").expect(125)
    assert {path.name: path.read_text() for path in box.ledger.glob(".*")} == theirs


def test_a_persons_fields_and_notes_outlive_a_rewrite(box):
    box.ledger.mkdir()
    box.path("k").write_text('remoteId: ""\nversion: 1.4\nhost: a\nown-host: b\n')
    for _ in range(2):
        box.run("resolve", "k", "--done", "--note", "checked").expect(0)
    record = box.record("k")
    own = record["own-version"], record["own-host"], record["own-own-host"]
    assert (own, [event["note"] for event in record["history"]]) == (("1.4", "b", "a"), ["checked"])


def aliases(count, value="x" * 100_000):
    return f"[&a {value}, {', '.join(['*a'] * count)}]"


DEEP = "[&a0 [[[[[x]]]]], " + ", ".join(f"&a{n + 1} [[[[[*a{n}]]]]]" for n in range(200)) + "]"


@pytest.mark.parametrize(
    ("value", "cause"), [(aliases(50_000), "MiB, aliases"), (DEEP, "deeper")], ids=["wide", "deep"]
)
def test_aliases_count_as_what_they_stand_for(box, value, cause):
    box.ledger.mkdir()
    box.path("k").write_text(f"state: cleared\nmine: {value}\n")
    (box.work / "plan").write_text(f"steps:\n- key: a\n  run: {value}\n")
    (box.work / "rules").write_text(f"rules:\n- name: a\n  match: tee\n  input: {value}\n")
    for line in (
        (*K, *box.effect()),
        ("batch", "--plan", "plan"),
        ("guard", "--task", "t", "--rules", "rules", *box.effect()),
    ):
        assert cause in box.run(*line).expect(125).stderr
    assert box.effects() == 0


def test_a_record_that_could_not_be_read_again_is_not_written(box):
    box.ledger.mkdir()
    escapes = '"' + "\\0" * 100_000 + '"'
    box.path("k").write_text(before := f"state: cleared\nmine: {aliases(100, escapes)}\n")
    assert "limits of a record" in box.run(*K, *box.effect()).expect(125).stderr
    assert (box.path("k").read_text(), box.effects()) == (before, 0)


@pytest.mark.parametrize(
    ("pattern", "size"), [(r"[a-z]+-\d+", 2_000_000), ("(a|aa)+$x", 100), ("a*a*a*a*b", 2000)]
)
def test_a_runaway_search_for_the_id_is_cut_off(box, pattern, size):
    """Each would take far longer than this limit on processor time allows."""
    (box.work / "line").write_text("a" * size)
    limited = ("sh", "-c", 'ulimit -t 3; exec "$@"', "-", IDEMRUN)
    box.call(*limited, *K, "--id-regex", pattern, "--", "cat", "line").expect(0)
    assert (box.record("k")["state"], box.record("k")["remoteId"]) == ("done", "")


def test_without_proc(box):
    hide = (need("unshare"), "-m", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "-")
    if box.call(*hide, "true").status:
        pytest.skip("only root can hide /proc")
    gate = box.gate()
    box.call(
        *hide, IDEMRUN, "-k", "slow", "--timeout", "0.1", *box.effect(first=gate.block)
    ).expect(124)
    late = ("--check", gate.block, "--check-timeout", "0.1")
    box.call(*hide, IDEMRUN, "-k", "asks", *late, *box.effect()).expect(121)
    box.call(*hide, IDEMRUN, "doctor").expect(0)
    box.start(*K, *box.effect(first=gate.shell))
    gate.wait()
    box.call(*hide, IDEMRUN, *K, *box.effect()).expect(121)
    assert box.effects() == 0


HOMELESS = """
import pwd
def nobody(uid): raise KeyError(uid)
pwd.getpwuid = nobody
from idemrun.__main__ import main
main()
"""


def test_with_no_home_and_no_passwd_entry(box):
    line, env = (sys.executable, "-c", HOMELESS), {"HOME": None}
    for arguments in ((*K, *box.effect()), (*K, *box.effect()), ("status",), ("doctor",)):
        box.call(*line, *arguments, env=env).expect(0)
    unnamed = box.call(*line, *K, *box.effect(), env={**env, "IDEMRUN_LEDGER": None}).expect(125)
    assert ("no home directory" in unnamed.stderr, box.effects()) == (True, 1)
    assert not list(box.work.iterdir())
