"""Several hosts on one ledger: races, crashes, freezes and clocks."""

import os
import shutil
import signal

import psutil
import pytest

from support.ledgers import on
from support.sandbox import is_gone, quote, until

SHARED = on("git", "s3", "direct")
SHORT = ("-k", "k", "--lease", "1s")
HOUR = 3600


@pytest.mark.timeout(1500)
@on("git", "s3", "direct", "pgbouncer")
def test_racing_hosts_make_one_effect_in_each_round(box, ledger, scale):
    """Each host reads "no record" and waits in its check, so all then write at once."""
    if ledger.proxy:
        box.env["AWS_ENDPOINT_URL"] = ledger.direct
    hosts = [ledger.host(f"host{n}") for n in range(scale(4, full=16))]
    rounds = [f"r{n}" for n in range(scale(4, full=30))]
    gates = [box.gate() for _ in hosts]
    effect = ("--", "sh", "-c", 'echo "$IDEMRUN_KEY" >> "$TARGET"; echo "$HOME"')
    racers = [
        host.start(
            *("batch", "--key", "{item}", "--wait", "10m", "--check-timeout", "10m", "--print-id"),
            *("--check", f"{gate.shell}; exit 1", *rounds, *effect),
        )
        for host, gate in zip(hosts, gates, strict=True)
    ]
    for _ in rounds:
        for gate in gates:
            gate.wait()
        for gate in gates:
            gate.open()
    winners = {racer.finish().expect(0).stdout for racer in racers}
    assert box.lines() == rounds
    assert [len(ids.split()) for ids in winners] == [len(rounds)]  # all agree on who won each round


@on("http", "s3")
def test_runs_started_together_make_one_effect(box, ledger, scale):
    hosts = [ledger.host(f"host{n}") for n in range(scale(4, full=16))]
    racers = [host.start("-k", "k", "--wait", "5m", *box.effect()) for host in hosts]
    assert [racer.finish().expect(0).stdout for racer in racers] == ["id-1\n"] * len(hosts)
    assert box.effects() == 1
    assert not [path for host in hosts for path in host.tmp.iterdir()]


@pytest.mark.long
@SHARED
@pytest.mark.parametrize("clock", [pytest.param(-HOUR, marks=pytest.mark.thorough), HOUR])
def test_a_renewed_lease_is_busy_whatever_the_clocks_say(box, ledger, clock):
    gate, rival = box.gate(), ledger.host("rival", clock)
    owner = box.start("-k", "k", "--lease", "12s", *box.effect(first=gate.shell))
    gate.wait()
    busy = rival.run("-k", "k", "--settle", "0", *box.CHECK, *box.effect()).expect(121)
    assert "watching" in busy.stderr
    gate.open()
    owner.finish().expect(0)
    assert rival.run("-k", "k", *box.effect()).expect(0).stdout == "id-1\n"
    assert (box.effects(), ledger.record("k")["lease"]) == (1, 12)


def crash(box, **options):
    """A renewal's git has a session of its own, and would land as a late sign of life."""
    box.crash(*SHORT, **options)

    def homes():
        return [(p.info["environ"] or {}).get("HOME") for p in psutil.process_iter(["environ"])]

    until(lambda: str(box.home) not in homes())


@SHARED
def test_a_killed_host_leaves_doubt_that_a_check_elsewhere_settles(box, ledger):
    crash(box)
    other = ledger.host("other")
    assert other.run("status", "--json").expect(122).json["totals"]["in_doubt"] == 1
    assert "went silent" in other.run("-k", "k", *box.effect()).expect(122).stderr
    found = other.run("-k", "k", "--json", *box.CHECK, *box.effect()).expect(0)
    assert found.json["status"] == "already_existed"
    assert "watching" not in found.stderr  # the first watch left its mark
    assert box.effects() == 1


@SHARED
def test_absent_frees_a_silent_key_only_with_settle(box, ledger):
    crash(box, after_effect=False)
    other = ledger.host("other")
    assert "--settle" in other.run("-k", "k", *box.CHECK, *box.effect()).expect(122).stderr
    other.run("resolve", "k", *box.CHECK).expect(122)
    assert box.effects() == 0
    other.run("-k", "k", "--settle", "0", *box.CHECK, *box.effect()).expect(0)
    assert (box.effects(), ledger.record("k")["attempt"]) == (1, 2)


@on("direct", "git", "s3")
def test_a_host_sees_that_its_own_attempt_is_dead_without_watching(box, ledger):
    box.crash("-k", "k", "--lease", "1h", after_effect=False)
    assert box.run("status", "--json").expect(122).json["totals"]["in_doubt"] == 1
    assert "watching" not in box.run("-k", "k", *box.effect()).expect(122).stderr
    box.run("-k", "k", "--settle", "0", *box.CHECK, *box.effect()).expect(0)
    assert ledger.record("k")["history"][1]["what"] == "found dead"
    assert box.effects() == 1


@on("direct")
def test_a_copy_of_the_state_directory_does_not_show_an_attempt_to_be_dead(box, ledger):
    gate, other = box.gate(), ledger.host("other")
    owner = box.start("-k", "k", "--lease", "1h", *box.effect(first=gate.shell))
    gate.wait()
    shutil.copytree(box.home, other.home, dirs_exist_ok=True)
    assert list(other.home.rglob("*.live"))
    other.run("-k", "k", "--dry-run", *box.CHECK, *box.effect()).expect(121)
    gate.open()
    owner.finish().expect(0)


@SHARED
@pytest.mark.parametrize(("happened", "line"), [(True, 0), (False, 1)])
def test_a_resolve_line_settles_from_any_directory(box, ledger, happened, line):
    crash(box, after_effect=happened)
    other = ledger.host("other")
    paste = other.run("-k", "k", *box.effect()).expect(122).pastes[line]
    assert f"--ledger {ledger.place} " in paste
    other.sh(paste, cwd=other.home, env={"IDEMRUN_LEDGER": None}).expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


def freeze(box, gate, *options):
    """Stop idemrun and its command just before the effect."""
    owner = box.start(*SHORT, *options, *box.effect(first=gate.shell))
    gate.wait()
    os.killpg(owner.pid, signal.SIGSTOP)
    return owner


def found_silent(host, *arguments):
    """A renewal that was on its way when its host froze still counts as a sign of life."""
    return host.run("-k", "k", "--wait", "2m", *arguments).expect(122)


@SHARED
@pytest.mark.parametrize("clock", [pytest.param(-HOUR, marks=pytest.mark.thorough), HOUR])
def test_a_frozen_host_is_not_duplicated(box, ledger, clock):
    gate, rival = box.gate(), ledger.host("rival", clock)
    owner = freeze(box, gate)
    for _ in range(2):
        found_silent(rival, *box.CHECK, *box.effect())
    assert "endedAt" in ledger.record("k")
    os.killpg(owner.pid, signal.SIGCONT)
    until(lambda: "endedAt" not in ledger.record("k"))
    rival.run("-k", "k", "--dry-run", *box.CHECK, *box.effect()).expect(121)
    gate.open()
    owner.finish().expect(0)
    rival.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1


@SHARED
def test_an_owner_that_wakes_to_find_its_key_taken_says_so(box, ledger):
    gate, rival = box.gate(), ledger.host("rival")
    owner = freeze(box, gate)
    found_silent(rival, *box.effect())
    rival.run("-k", "k", "--settle", "0", *box.CHECK, *box.effect()).expect(0)
    gate.open()
    os.killpg(owner.pid, signal.SIGCONT)
    assert "look for a duplicate" in owner.finish().expect(120).stderr
    assert ledger.record("k")["remoteId"] == "id-1"


@on("http", "s3", "direct")
@pytest.mark.parametrize(("ruling", "state"), [("--done", "done"), ("--not-done", "cleared")])
def test_a_renewal_does_not_revive_a_settled_attempt(box, ledger, ruling, state):
    gate, operator = box.gate(), ledger.host("operator")
    owner = freeze(box, gate, "--no-evidence")  # so that its only other thread is the renewer
    found_silent(operator, *box.effect())
    operator.run("resolve", "k", ruling).expect(0)
    (recorder,) = psutil.Process(owner.pid).children()
    os.killpg(owner.pid, signal.SIGCONT)
    until(lambda: recorder.num_threads() == 1)  # the renewals have met the ruling and ended
    assert ledger.record("k")["state"] == state
    gate.open()
    owner.finish().expect(0)
    assert (ledger.record("k")["state"], box.effects()) == ("done", 1)


@SHARED
def test_leftovers_keep_a_failed_key_busy_on_their_own_host(box, ledger):
    gate = box.gate()
    left = f"sh -c {quote(gate.shell)} >/dev/null 2>&1 & exit 3"
    box.run("-k", "k", "--", "sh", "-c", left).expect(3)
    leftover = gate.wait()
    retry = ("-k", "k", "--settle", "0", *box.CHECK, *box.effect())
    box.run(*retry).expect(121)
    gate.open()
    until(lambda: is_gone(leftover))
    box.run(*retry).expect(0)
    assert box.effects() == 1
    assert not [path for path in box.home.rglob("*") if path.is_file()]


@on("git")
@pytest.mark.parametrize("inside", ["command", "check"])
def test_a_nested_call_is_busy(box, ledger, inside):
    nested = (
        f"idemrun -k k --wait 1h -- sh -c 'echo inner >> \"$TARGET\"'; echo $? > {box.root}/saw"
    )
    if inside == "command":
        box.run("-k", "k", *box.effect(nested)).expect(0)
    else:
        box.run(
            "-k", "k", "--check", f"{nested}; exit 1", "--absent-on", "1", *box.effect()
        ).expect(0)
    assert (box.lines(), (box.root / "saw").read_text()) == (["effect"], "121\n")


@on("git")
def test_a_host_needs_no_state_directory(box, ledger):
    box.home.rmdir()
    box.home.write_text("not a directory")
    for _ in range(2):
        box.run("-k", "k", *box.effect()).expect(0)
    assert box.effects() == 1
