"""A store behind a link that loses replies, fails or goes away."""

import os
import signal
import threading

import pytest

from support import proxy
from support.gate import PATIENCE
from support.ledgers import on
from support.proxy import on_writes, passing

pytestmark = on("http", "s3", "postgres")
BLIPS = [proxy.losing_the_reply, proxy.failing_afterwards, proxy.failing, proxy.gone]
NO_RENEWAL = ("-k", "k", "--lease", "1h")  # so that the writes are the intent and the result


@pytest.mark.parametrize("blip", BLIPS)
def test_a_blip_at_each_write_is_got_past(box, ledger, blip):
    gate = box.gate()
    ledger.proxy.rule = on_writes(blip)
    process = box.start(*NO_RENEWAL, *box.effect(gate.shell))
    gate.wait()
    ledger.proxy.rule = on_writes(blip)
    gate.open()
    assert process.finish().expect(0).stderr == ""
    record = ledger.record("k")
    assert (record["state"], record["attempt"], box.effects()) == ("done", 1, 1)


def test_with_every_reply_lost_renewals_and_result_still_land(box, ledger):
    gate, third = box.gate(), threading.Event()
    lose = proxy.losing_the_reply
    ledger.proxy.rule = on_writes(lose, lose, lambda *both: lose(*both) or third.set(), then=lose)
    process = box.start("-k", "k", "--lease", "1s", *box.effect(gate.shell))
    assert third.wait(PATIENCE)
    gate.open()
    process.finish().expect(0)
    assert (ledger.record("k")["state"], box.effects()) == ("done", 1)


@pytest.mark.parametrize("outage", [proxy.gone, proxy.failing])
def test_an_outage_is_never_no_record(box, ledger, outage):
    box.run("-k", "k", *box.effect()).expect(0)
    ledger.proxy.rule = outage
    assert ledger.place in box.run("-k", "k", *box.effect()).expect(125).stderr
    box.run("show", "k").expect(125)
    box.run("status").expect(125)
    assert box.effects() == 1


def test_a_store_that_takes_no_write_runs_nothing_and_leaves_no_doubt(box, ledger):
    ledger.proxy.rule = on_writes(then=proxy.failing)
    assert "was not run" in box.run("-k", "k", *box.effect()).expect(125).stderr
    box.run("doctor").expect(125)
    assert (box.effects(), ledger.files()) == (0, {})


def test_an_intent_that_landed_unseen_runs_nothing(box, ledger):
    def land_and_go_away(request, store):
        ledger.proxy.rule = proxy.gone
        store(request)

    ledger.proxy.rule = on_writes(land_and_go_away)
    box.run("-k", "k", "--lease", "1s", *box.effect()).expect(125)
    ledger.proxy.rule = passing
    box.run("-k", "k", *box.effect()).expect(122)
    assert box.effects() == 0


@pytest.mark.long
@pytest.mark.parametrize(
    "repair", [pytest.param("paste", marks=pytest.mark.thorough), "rescue copy"]
)
def test_an_outage_after_the_command_is_120_and_can_be_repaired(box, ledger, repair):
    gate, other = box.gate(), ledger.host("other")
    line = (*NO_RENEWAL, *box.effect(gate.shell))
    process = box.start(*line)
    gate.wait()
    ledger.proxy.rule = proxy.gone if repair == "paste" else proxy.failing
    gate.open()
    failed = process.finish().expect(120)
    gate.open()  # so that a duplicate would be counted, not hang
    assert failed.pastes == [
        f"idemrun resolve --ledger {ledger.place} --key k --done --force --id id-1"
    ]
    ledger.proxy.rule = passing
    if repair == "paste":
        other.sh(failed.pastes[0], env={"IDEMRUN_LEDGER": None}).expect(0)
    else:
        box.run(*line).expect(0)
    assert other.run(*line).expect(0).stdout == "id-1\n"
    assert box.effects() == 1


def held(release, arrived):
    def rule(request, store):
        arrived.set()
        release.wait(PATIENCE)
        return store(request)

    return rule


def test_ctrl_c_does_not_stop_the_write_of_a_result(box, ledger):
    release, arrived = threading.Event(), threading.Event()
    ledger.proxy.rule = on_writes(passing, held(release, arrived), then=proxy.failing)
    process = box.start(*NO_RENEWAL, *box.effect())
    assert arrived.wait(PATIENCE)
    os.killpg(process.pid, signal.SIGINT)
    release.set()
    process.finish().expect(0)
    assert (ledger.record("k")["state"], len(ledger.proxy.writes)) == ("done", 2)


def test_ctrl_c_during_a_read_leaves_nothing_behind(box, ledger):
    release, arrived = threading.Event(), threading.Event()
    ledger.proxy.rule = held(release, arrived)
    process = box.start("-k", "k", *box.effect())
    assert arrived.wait(PATIENCE)
    os.killpg(process.pid, signal.SIGINT)
    process.finish().expect(-signal.SIGINT)
    release.set()
    assert (box.effects(), list(box.tmp.iterdir())) == (0, [])


def test_a_result_does_not_wait_for_a_renewal_that_hangs_and_is_not_undone_by_it(box, ledger):
    gate, release, arrived = box.gate(), threading.Event(), threading.Event()

    def result(request, store):
        reply = store(request)
        release.set()
        return reply

    process = box.start("-k", "k", "--lease", "1s", *box.effect(gate.shell))
    gate.wait()  # on a slow machine, the lease is renewed before the command starts too
    ledger.proxy.rule = on_writes(held(release, arrived), result)
    assert arrived.wait(PATIENCE)
    gate.open()
    process.finish().expect(0)
    assert (ledger.record("k")["state"], list(box.tmp.iterdir())) == ("done", [])


def test_a_ruling_whose_reply_was_lost_does_not_clear_the_next_attempt_too(box, ledger):
    other = ledger.host("other")
    box.run("-k", "k", "--", "false").expect(1)

    def overtaken(request, store):
        store(request)
        other.run("-k", "k", *box.effect()).expect(0)

    ledger.proxy.rule = on_writes(overtaken)
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    other.run("-k", "k", *box.effect()).expect(0)
    assert (box.effects(), ledger.record("k")["attempt"]) == (1, 2)


def test_a_skip_is_one_read(box, ledger):
    box.run("-k", "k", *box.effect()).expect(0)
    ledger.proxy.log.clear()
    assert box.run("-k", "k", *box.effect()).expect(0).stdout == "id-1\n"
    if ledger.place.startswith("postgresql://"):
        assert [request.writes for request in ledger.proxy.log] == [False]
        return
    asked = [(request.method, request.path.rpartition("/")[2]) for request in ledger.proxy.log]
    one_fetch = [("GET", "refs?service=git-upload-pack"), *[("POST", "git-upload-pack")] * 2]
    assert asked == (one_fetch if ledger.place.startswith("git+") else [("GET", "k.ledger.yaml")])
