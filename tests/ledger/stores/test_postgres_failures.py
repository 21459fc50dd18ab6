"""A PostgreSQL server that crashes, and one that is replaced by its standby.

The servers' own default is not to sync a commit, so these fail unless idemrun asks for it.
"""

import os
import signal

import pytest

from idemrun.core.decision import Life
from idemrun.ledger.shared.lease_observations import Moment

from support import ledgers, postgres_servers
from support.sandbox import until

pytestmark = [pytest.mark.long, pytest.mark.thorough]
APPEND = 'echo "$IDEMRUN_KEY" >> "$TARGET"'


@pytest.fixture(scope="module")
def primary():
    with postgres_servers.server() as server:
        yield server


@pytest.fixture
def ledger(box, primary):
    return ledgers.Postgres(box, primary, primary.port).use()


@pytest.fixture
def standby(primary, ledger):
    with postgres_servers.server(standby_of=primary) as server:
        yield server
        primary.set("synchronous_standby_names", "")


@pytest.mark.parametrize("back", ["before the result", "too late"])
def test_a_crash_during_a_command_loses_nothing(box, ledger, primary, back):
    gate, other = box.gate(), ledger.host("other")
    box.run("-k", "earlier", "--", "true").expect(0)
    owner = box.start("-k", "k", "--lease", "1h", *box.effect(gate.shell))
    gate.wait()
    primary.crash()
    if back == "too late":
        gate.open()
        failed = owner.finish().expect(120)
        copies = b"".join(path.read_bytes() for path in box.home.rglob("*.yaml")).decode()
        assert ledger.place in copies
        assert "hush" not in failed.stderr + copies
    primary.start()
    assert [ledger.record(key)["state"] for key in ("earlier", "k")] == ["done", "attempting"]
    gate.open()
    if back == "too late":  # by its rescue copy, under another spelling of the ledger
        again = ledger.given.replace("postgres:", "postgresql:") + "?application_name=again"
        box.run("-k", "k", "--ledger", again, *box.effect()).expect(0)
    else:
        owner.finish().expect(0)
    assert other.run("-k", "k", *box.effect()).expect(0).stdout == "id-1\n"
    assert box.effects() == 1


def test_what_a_host_saw_before_a_restart_does_not_count(ledger, primary, store, monkeypatch):
    ledger.plant({"k.ledger.yaml": b'state: attempting\nattemptId: "a"\nlease: 60\n'})
    store.lives([store.read("k")], None)
    monkeypatch.setattr(Moment, "now", lambda now=Moment.now: Moment(*(it + 99 for it in now())))
    assert store.lives([store.read("k")], None) == [Life.SILENT]
    primary.crash()
    primary.start()
    assert store.lives([store.read("k")], None) == [Life.ALIVE]


def test_a_synchronous_standby_is_refused_until_it_is_promoted_in_a_batch(
    box, ledger, primary, standby
):
    gate, keys = box.gate(), [f"k{n}" for n in range(6)]
    ledger.given = ledger.url(f"127.0.0.1:{standby.port},127.0.0.1:{primary.port}")
    command = ("--", "sh", "-c", f'{APPEND}; [ "$IDEMRUN_KEY" != k3 ] || {gate.shell}')
    line = ("batch", "--key", "{item}", *keys, *command)
    batch = ledger.use().box.start(*line)
    gate.wait()
    only = ledger.url(f"127.0.0.1:{standby.port}")
    for key in ("k0", "new"):
        assert "standby" in box.run("-k", key, "--ledger", only, *command).expect(125).stderr
    primary.crash()
    try:
        gate.open()
        standby.promote()
        batch.finish().expect(0)
        gate.open()  # so that a duplicate would be counted, not hang
        ledger.host("other").run(*line).expect(0)
        assert box.lines() == keys
        assert box.run("status", "--json").expect(0).json["totals"]["done"] == len(keys)
    finally:
        primary.start()


@pytest.mark.parametrize("end", ["pg_cancel_backend", "pg_terminate_backend"])
def test_a_commit_that_the_standby_lacks_does_not_count_however_its_wait_ends(
    box, ledger, primary, standby, end
):
    box.run("doctor").expect(0)
    ((sender,),) = primary.sql("SELECT pid FROM pg_stat_replication")
    waiters = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    os.kill(sender, signal.SIGSTOP)
    try:
        run = box.start("-k", "k", *box.effect())
        ((first,),) = until(lambda: primary.sql(waiters))
        primary.sql(f"SELECT {end}(%s)", [first])
        until(lambda: primary.sql(f"{waiters} AND query LIKE '%FOR SHARE%'") or box.effects())
        assert (ledger.record("k")["state"], box.effects()) == ("attempting", 0)
    finally:
        os.kill(sender, signal.SIGCONT)
    run.finish().expect(0)
    assert box.effects() == 1
