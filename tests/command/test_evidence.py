"""What a failed attempt leaves for the operator, and that keeping it changes nothing else."""

import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from idemrun.engine.evidence import KEPT

from support import ledgers
from support.programs import need
from support.sandbox import IDEMRUN, is_gone, quote, until
from support.terminal import Terminal

SAYS = "echo deploy d-123 created; echo gateway timed out >&2"


def sh(script):
    return ("--", "sh", "-c", script)


def kept(box):
    return sorted(box.home.glob("**/evidence/*"))


def holding(box, text):
    """The files that hold `text`."""
    files = (path for path in box.root.rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def assert_enough_to_decide(box, shown):
    for fact in (f"ran in: +{box.work}", "stdout: +deploy d-123 created", "stderr: +gateway timed"):
        assert re.search(fact, shown), shown


def test_from_the_mail_of_a_cron_job_to_its_repair(box):
    bare = dict.fromkeys(("IDEMRUN_LEDGER", "LANG")) | {"PATH": "/usr/bin:/bin"}
    job = ("--ledger", box.ledger, "-k", "night ly", "--per", "month", "-q")
    job += box.effect(f"{{ {SAYS}; }}; exit 1")
    mail = box.run(*job, env=bare, stdout=subprocess.DEVNULL).expect(1).stderr
    shown = box.sh(re.search("details: (.*)", mail)[1], env=bare, cwd="/").expect(0)
    assert re.search(f"ran in: +{box.work}\nstdout: +id-1\n +deploy d-123 created\n", shown.stdout)
    assert "stderr:   gateway timed out" in shown.stdout
    assert [stat.S_IMODE(path.stat().st_mode) for path in kept(box)] == [0o600]
    repair = next(line for line in shown.stdout.splitlines() if line.endswith(" --done"))
    box.sh(repair, env=bare, cwd="/").expect(0)
    box.run(*job).expect(0)
    assert (box.effects(), kept(box)) == (1, [])


@pytest.mark.parametrize("how", [("-k", "k"), ("batch", "-k", "{item}", "k"), ("-k", "k", "--tty")])
def test_after_a_kill_of_everything(box, how):
    gate = box.gate()
    process = box.start(*how, *sh(f"{SAYS}; {gate.shell}"))
    # Each is saved before it is passed on.
    assert process.stdout.readline() == b"deploy d-123 created\n"
    process.hear("gateway")
    process.crash()
    assert_enough_to_decide(box, box.run("show", "k", cwd="/").expect(0).stdout)
    assert_enough_to_decide(box, box.run("-k", "k", "--", "true", cwd="/").expect(122).stderr)
    assert box.run("show", "k", "--json").json["evidence"] == {
        "directory": str(box.work),
        "stdout": "deploy d-123 created\n",
        "stderr": "gateway timed out\n",
    }


def test_the_end_of_a_flood_is_saved_while_the_command_runs(box):
    (box.work / "flood").write_bytes(bytes(5_000_000) + b"the very end")
    box.start("-k", "k", *sh(f"cat flood; {box.gate().shell}"), stdout=subprocess.DEVNULL)
    until(lambda: kept(box) and b"the very end" in kept(box)[0].read_bytes())


def test_after_a_kill_while_a_shared_ledger_takes_the_result(box):
    ledger, gate = ledgers.GitPath(box).use(), box.gate()
    hook = ledger.origin / "hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f'#!/bin/sh\n[ -s {quote(box.target)} ] && rm "$0" && {gate.shell}\nexit 0\n')
    hook.chmod(0o755)
    process = box.start("-k", "k", *sh(f'echo effect >> "$TARGET"; {SAYS}'))
    pid = gate.wait()
    process.hear("gateway")
    until(lambda: b"d-123" in kept(box)[0].read_bytes())
    process.crash()
    os.kill(pid, signal.SIGKILL)  # git has a session of its own
    assert_enough_to_decide(box, box.run("show", "k", "--no-wait").expect(0).stdout)
    elsewhere = ledger.host("elsewhere").run("show", "k", "--no-wait").expect(0).stdout
    assert "evidence: none here" in elsewhere


def test_only_the_end_is_kept_and_a_122_shows_its_last_lines(box):
    ran = box.run("-k", "k", *sh("seq 200000; seq 100000 >&2; exit 1")).expect(1)
    assert ran.stderr.startswith("".join(f"{number}\n" for number in range(1, 100001)))
    found = box.run("show", "k", "--json").json["evidence"]
    assert found["stdout"] == ran.stdout[-KEPT:]
    assert (len(found["stderr"]), found["stderr"][-7:]) == (KEPT, "100000\n")
    assert kept(box)[0].stat().st_size < 3 * KEPT
    assert f"({len(ran.raw) - KEPT} earlier bytes" in box.run("show", "k").stdout
    stopped = box.run("-k", "k", "--", "true").expect(122).stderr
    assert re.search(r"stderr: +99998\n +99999\n +100000\n", stopped)


def test_control_characters_never_reach_the_terminal(box):
    (place := box.work / "a\x1b[2Jb").mkdir()
    codes = r"printf 'x\033]0;t\007\233\302\233\r\b\0\342\200\256y\n'"
    box.run("-k", "k", *sh(f"{codes}; {codes} >&2; exit 1"), cwd=place).expect(1)
    for line in (("show", "k"), ("-k", "k", "--", "true")):
        terminal = Terminal(box, IDEMRUN, *line, env={"NO_COLOR": "1"})
        terminal.finish()
        assert terminal.raw.count(rb"x\x1b]0;t\x07") >= 2
        assert terminal.raw.decode().replace("\r\n", "").isprintable()


def test_no_byte_of_stderr_reaches_a_ledger(box):
    box.run("-k", "k", *sh("echo s3c''ret >&2; exit 1")).expect(1)
    box.run("-k", "k", "--", "true").expect(122)
    assert holding(box, "s3cret") == kept(box) != []
    box.run("-k", "k", "--check", "true", "--", "true").expect(0)
    assert holding(box, "s3cret") == []


@pytest.mark.parametrize(
    "how", ["-k k --json", "-k k --json -n", "batch -k {item} k --json", "-k k --github"]
)
def test_evidence_is_in_no_json_message_and_no_annotation(box, how):
    box.run("-k", "k", *sh("echo s3c''ret >&2; exit 1")).expect(1)
    stopped = box.run(*how.split(), "--", "true").expect(122)
    stored = stopped.stdout + "".join(re.findall("::error::.*", stopped.stderr))
    assert ("IN DOUBT" in stored, "s3cret" in stored) == (True, False)
    assert "stderr:  s3cret" in stopped.stderr


@pytest.mark.parametrize("option", [("--keep-output", "0"), ("--no-evidence",)])
def test_without_evidence_stderr_is_inherited(box, option):
    look = "import os; print('s3c' 'ret'); raise SystemExit(os.fstat(2)[1] != int(input()) or 7)"
    with open(box.root / "errors", "wb") as errors:
        inode = str(os.fstat(errors.fileno()).st_ino)
        line = ("-k", "k", *option, "--", sys.executable, "-Sc", look)
        box.run(*line, input=inode, stderr=errors).expect(7)
    assert kept(box) == []
    assert holding(box, "s3cret") == ([] if "0" in option else [box.path("k")])


def test_a_success_leaves_none_and_a_new_attempt_replaces_it(box):
    for number in "12":
        box.run("-k", "k", "--no-effect-on", "7", *sh(f"echo try-{number} >&2; exit 7")).expect(7)
    assert (len(kept(box)), "try-2" in box.run("show", "k").stdout) == (1, True)
    box.run("-k", "k", *sh(SAYS)).expect(0)
    assert kept(box) == []


def test_failing_to_keep_it_stops_nothing(box):
    for path in (box.home / ".local", box.home / "Library", box.tmp / f"idemrun-{os.getuid()}"):
        path.touch()
    ran = box.run("-k", "k", *sh(f"{SAYS}; exit 3")).expect(3)
    assert ran.stderr.startswith("gateway timed out\n")
    assert "none here" in box.run("show", "k").expect(0).stdout


def test_prune_removes_only_evidence_that_is_ours_and_not_needed(box):
    box.run("-k", "doubt", "--", "false").expect(1)
    box.run("-k", "k", "--ledger", box.root / "other", "--no-effect-on", "1", "--", "false")
    stranger = kept(box)[0].with_name("0" * 32)
    stranger.write_text("someone's notes")
    staying = kept(box)
    box.run("-k", "cleared", "--no-effect-on", "1", "--", "false").expect(1)
    box.run("-k", "ruled", "--", "false").expect(1)
    box.path("ruled").write_text("remoteId: by-hand")
    assert "0 records and 1 stale file" in box.run("prune", "--older-than", "1d").stdout
    assert "1 record and 1 stale file" in box.run("prune", "--older-than=0", "--match=c*").stdout
    assert len(kept(box)) == 5
    box.run("prune", "--older-than", "0", "--apply").expect(0)
    assert kept(box) == staying


def test_a_record_cannot_name_another_file_as_its_evidence(box):
    box.run("-k", "doubt", "--", "false").expect(1)
    (needed,) = kept(box)
    history = f"[{{what: x, attemptId: ../evidence/{needed.name}}}]"
    box.path("k").write_text(f"version: 1\nstate: cleared\nhistory: {history}")
    box.run("-k", "k", "--", "true").expect(0)
    assert kept(box) == [needed]


def test_under_guard(box):
    box.script("deploy", f"{SAYS}; exit 1")
    (box.work / "rules.yaml").write_text("rules:\n- name: deploy\n  match: deploy\n")
    line = ("guard", "--task", "t", "--rules", "rules.yaml", "--", "sh", "-c")
    stopped = box.run(*line, "deploy >/dev/null 2>&1; deploy").expect(122)
    assert_enough_to_decide(box, stopped.stderr)


def test_a_terminal_stays_a_terminal(box):
    terminal = Terminal(box, IDEMRUN, "-k", "k", *sh(f"{SAYS}; test -t 2 && exit 7"))
    assert terminal.finish() == 7
    assert box.run("show", "k", "--json").json["evidence"]["stderr"] == ""


def test_a_closed_stderr_stays_closed(box):
    box.sh("idemrun -k k -- sh -c 'true >&2 || exit 7' 2>&-").expect(7)


@pytest.mark.parametrize("redirection", ["2>/dev/null", "2>&1 | true"])
def test_a_stderr_that_takes_nothing_is_kept_all_the_same(box, redirection):
    box.sh(f"idemrun -k k -- sh -c 'seq 100000 >&2 && {SAYS}; exit 1' {redirection}")
    assert box.run("show", "k", "--json").json["evidence"]["stderr"].endswith("timed out\n")


@pytest.mark.parametrize("to", ["> both 2>&1", "2>&1 | cat > both"])
def test_in_one_stream_stderr_never_falls_behind_stdout(box, to):
    script = "for n in $(seq 3000); do echo e$n >&2; echo o$n; done"
    box.sh(f"idemrun -k k -- sh -c {quote(script)} {to}").expect(0)
    at = {line: n for n, line in enumerate((box.work / "both").read_text().split())}
    assert len(at) == 6000
    assert all(at[f"e{n}"] < at[f"o{n}"] for n in range(1, 3001))
    assert box.record("k")["output"].split() == [f"o{n}" for n in range(1, 3001)]


@pytest.mark.parametrize(("stalled", "flowing"), [(2, 1), (1, 2)])
def test_a_full_pipe_holds_up_neither_the_other_stream_nor_the_record(box, stalled, flowing):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    filling = os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    gate, names = box.gate(), {1: "stdout", 2: "stderr"}
    script = f"echo stuck >&{stalled}; echo a >&{flowing}; {gate.shell}; echo b >&{flowing}"
    process = box.start("-k", "k", *sh(f"{script}; {gate.shell}"), **{names[stalled]: writer})
    os.close(writer)
    for expected in (b"a\n", b"b\n"):
        assert getattr(process, names[flowing]).readline() == expected
        gate.open()
    until(lambda: box.record("k")["state"] == "done")
    with open(reader, "rb") as pipe:
        assert pipe.read()[filling:] == b"stuck\n"
    process.finish().expect(0)


def test_a_daemon_keeps_its_stderr_and_is_not_waited_for(box):
    gate, errors = box.gate(), box.work / "errors"
    daemon = f"{gate.shell}; seq 50000 >&2 && {box.EFFECT}"
    script = f"echo early >&2; sh -c {quote(daemon)} >/dev/null &"
    reader, writer = os.pipe()
    with open(errors, "wb") as file:
        box.spawn("cat", stdin=reader, stdout=file)
    box.run("-k", "k", *sh(script), stderr=writer).expect(0)
    os.close(reader)
    os.close(writer)
    until(lambda: errors.read_text() == "early\n")
    pid = gate.wait()
    gate.open()
    until(lambda: is_gone(pid) and errors.read_text().endswith("\n50000\n"))
    assert (box.effects(), len(errors.read_text().split())) == (1, 50001)


def test_a_daemon_that_never_stops_writing_does_not_keep_us(box):
    script = "yes >&2 & echo $!; sleep 0.05"
    pid = int(box.run("-k", "k", *sh(script), stderr=subprocess.DEVNULL).expect(0).stdout)
    os.kill(pid, signal.SIGKILL)


def test_what_is_said_after_a_time_out_is_kept(box):
    script = "trap 'seq 50000 >&2; echo gave up >&2; exit' TERM; sleep 100 & wait"
    box.run("-k", "k", "--timeout", "0.5", *sh(script)).expect(124)
    assert box.run("show", "k", "--json").json["evidence"]["stderr"].endswith("gave up\n")


def test_a_batch_keeps_no_descriptor_for_a_past_item(box):
    line = "idemrun batch -q -k {item} --no-effect-on 1 --keep-going $(seq 120) --"
    box.sh(f"ulimit -n 50; {line} sh -c 'echo x >&2; exit $(($0 % 2))' {{item}}").expect(1)
    assert len(kept(box)) == 60


@pytest.mark.parametrize("victims", ["recorder", "both"])
def test_a_command_that_outlives_us_goes_on_logging(box, victims):
    gate = box.gate()
    script = f'{gate.shell}; seq 100000 >&2 && echo effect >> "$TARGET"'
    process = box.start("-k", "k", *sh(script))
    gate.wait()
    (recorder,) = psutil.Process(process.pid).children()
    until(lambda: len(recorder.children()) == 2)  # the command, and the standby
    if victims == "both":
        process.kill()
    recorder.kill()
    until(lambda: is_gone(recorder.pid))
    gate.open()
    assert "\n99999\n100000\n" in process.finish().stderr
    assert box.effects() == 1


def test_so_does_one_that_is_too_young_to_have_a_standby(box):
    dead = "kill -9 $PPID; while kill -0 $PPID 2>/dev/null; do :; done"
    box.start("-k", "k", *sh(f'{dead}; echo progress >&2 && echo effect >> "$TARGET"')).finish()
    until(box.effects)


def test_a_standby_goes_with_its_attempt(box):
    gate = box.gate()
    process = box.start("batch", "-k", "{item}", "a", "b", *sh(gate.shell))
    gate.wait()
    (recorder,) = psutil.Process(process.pid).children()
    first = until(lambda: len(found := recorder.children()) == 2 and found)
    gate.open()
    gate.wait()
    assert not any(each.is_running() for each in first)


def test_a_file_is_written_by_the_command_itself(box):
    (log := box.work / "log").write_text("yesterday\n")
    script = "echo 1 >&2; echo 2 >> log; echo ERROR >&2; ! grep -q ERROR log"
    box.sh(f"idemrun -k k -- sh -c {quote(script)} 2>>log").expect(1)
    assert log.read_text().startswith("yesterday\n1\n2\nERROR\nidemrun: ")
    assert box.run("show", "k", "--json").json["evidence"]["stderr"] == "1\n2\nERROR\n"


@pytest.mark.parametrize("first", ["seq 5000 >&2", ": > log"])
def test_evidence_from_a_file_outlasts_a_kill_and_the_file(box, first):
    (log := box.work / "log").write_text("yesterday\n" * 100)
    with open(log, "ab") as file:
        process = box.start("-k", "k", *sh(f"{first}; {SAYS}; {box.gate().shell}"), stderr=file)
    until(lambda: kept(box) and all(w in kept(box)[0].read_bytes() for w in (b"d-123", b"gateway")))
    process.crash()
    written = log.read_text()
    log.unlink()
    assert box.run("show", "k", "--json").json["evidence"]["stderr"] == written[-KEPT:]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
def test_a_write_to_a_full_device_still_fails(box):
    box.sh("idemrun -k k -- sh -c 'echo audit >&2 || exit 7' 2>/dev/full").expect(7)


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root changes user")
def test_stderr_can_be_reopened_as_another_user(box):
    nobody = (need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups")
    line = ("-k", "k", "--", *nobody, "sh", "-c", "echo hi > /dev/stderr && exit 7")
    box.run(*line, stderr=subprocess.DEVNULL).expect(7)


def test_jobs_that_share_a_pipe_do_not_tear_each_others_lines(box):
    script = "for n in $(seq 2000); do echo $0 >&2; done"
    lines = [letter * 99 for letter in "abc"]
    reader, writer = os.pipe()
    jobs = [box.start("-k", line, *sh(script), line, stderr=writer) for line in lines]
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:  # slowly, so that the pipe is mostly full
        heard = b"".join(iter(lambda: pipe.read(3), b""))
    assert sorted(heard.decode().split("\n")[:-1]) == sorted(lines * 2000)
    assert [job.finish().status for job in jobs] == [0, 0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="only /proc shows a nameless file")
@pytest.mark.parametrize(("option", "spooled"), [((), True), (("--keep-output", "0"), False)])
def test_output_that_is_held_back_is_off_the_disk_too(box, option, spooled):
    gate = box.gate()
    script = f"head -c 20000000 /dev/zero; {gate.shell}"
    with open(printed := box.work / "printed", "wb") as stdout:
        process = box.start("-k", "k", "--tries", "2", *option, *sh(script), stdout=stdout)
    gate.wait()
    (recorder,) = psutil.Process(process.pid).children()
    opened = [os.path.realpath(each) for each in Path(f"/proc/{recorder.pid}/fd").iterdir()]
    assert any(path.startswith(f"{box.tmp}/") for path in opened) == spooled
    gate.open()
    process.finish().expect(0)
    assert printed.stat().st_size == 20_000_000
