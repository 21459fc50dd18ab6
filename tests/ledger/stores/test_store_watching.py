"""Nobody watches a lease twice, and no clock can make an attempt silent early."""

import time
from datetime import UTC, datetime

import pytest

from idemrun.core.action import Action
from idemrun.core.decision import Life
from idemrun.core.record import intended
from idemrun.ledger import codec
from idemrun.ledger.shared.backend import Blob
from idemrun.ledger.shared.compare_and_swap import with_nonce
from idemrun.system import host
from idemrun.system.caller import Caller

from support.ledgers import SUFFIX, on
from support.sandbox import until

HOUR = 3600


def abandon(store, lease):
    """As another host does that renews once more, and goes."""
    record = intended(None, Action("k"), "a" * 32, host.stamp())._replace(lease=lease)
    name = f"k{SUFFIX}"
    store.backend.vet()
    version = store.backend.get([name])[name].version
    store.backend.put({name: Blob(version, codec.encode(with_nonce(record)))})


def life(store):
    """Without waiting."""
    return store.lives([store.read("k")], None)[0]


def step(monkeypatch, wall=0, uptime=0):
    real_wall, real_uptime = time.time, host.uptime
    monkeypatch.setattr(time, "time", lambda: real_wall() + wall)
    monkeypatch.setattr(host, "uptime", lambda: real_uptime() + uptime)


@on("git")
def test_a_host_watches_once_and_then_knows(box, ledger, store):
    abandon(store, lease=1)
    assert "watching" in box.run("status").expect(122).stderr
    assert "watching" not in box.run("status").expect(122).stderr
    assert "watching" in ledger.host("other").run("status").expect(122).stderr
    box.run("resolve", "k", "--done").expect(0)
    assert not [path for path in box.home.rglob("*") if path.is_file()]


@on("git")
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"wall": HOUR, "uptime": HOUR}, Life.SILENT),
        ({"wall": HOUR}, Life.ALIVE),
        ({"uptime": HOUR}, Life.ALIVE),
        ({"wall": HOUR - 100, "uptime": HOUR - 100}, Life.ALIVE),
    ],
)
def test_it_needs_both_of_its_clocks_to_say_so(store, monkeypatch, change, expected):
    abandon(store, lease=HOUR - 1)
    assert life(store) is Life.ALIVE
    step(monkeypatch, **change)
    assert life(store) is expected


@on("git")
@pytest.mark.parametrize("what", ["a renewal", "another host with the same home"])
def test_what_it_saw_holds_for_one_version_and_one_host(store, monkeypatch, what):
    abandon(store, lease=60)
    life(store)
    if what == "a renewal":
        abandon(store, lease=60)
    else:
        monkeypatch.setattr(host, "_identity", lambda: ("other", "user"))
    step(monkeypatch, wall=HOUR, uptime=HOUR)
    assert life(store) is Life.ALIVE


@on("git", "direct")
def test_a_holder_gives_the_owner_a_turn_to_renew_however_long_the_store_was_away(
    store, monkeypatch
):
    class Rival(Caller):
        def sleep(self, _):
            abandon(store, lease=60)  # the owner gets through again

    abandon(store, lease=60)
    life(store)
    step(monkeypatch, wall=HOUR, uptime=HOUR)
    assert life(store) is Life.SILENT
    with store.hold("k") as hold:
        assert store.lives([hold.read()], Rival()) == [Life.ALIVE]


@on("direct", "s3")
def test_a_store_with_a_clock_spares_even_a_new_host_the_watch(ledger, store):
    abandon(store, lease=0.5)
    until(lambda: store.fetch(["k"])["k"].age > 0.5)
    assert "watching" not in ledger.host("new").run("status").expect(122).stderr


SERVER, WRITER = "written_at = written_at - interval '1h'", f"sent_at = sent_at - {HOUR}"


@on("direct")
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (f"{SERVER}, {WRITER}", Life.SILENT),
        (SERVER, Life.ALIVE),  # its clock was stepped
        (WRITER, Life.ALIVE),  # its clock is behind ours
        (f"{SERVER}, {WRITER}, server_start = now()", Life.ALIVE),  # a restart or a failover
    ],
)
def test_postgresqls_clock_is_not_believed_alone(ledger, store, change, expected):
    abandon(store, lease=600)
    ledger.sql(f"UPDATE idemrun.records SET {change}")
    assert life(store) is expected


@on("s3")
@pytest.mark.parametrize(
    ("by_server", "by_writer", "expected"),
    [(603, 603, Life.SILENT), (601, 603, Life.ALIVE), (HOUR, 0, Life.ALIVE), (0, HOUR, Life.ALIVE)],
)
def test_nor_is_s3s_which_counts_in_seconds(ledger, store, by_server, by_writer, expected):
    def aged(request, behind):
        reply, now = behind(request), time.time()
        dates = {"date": now, "last-modified": now - by_server}
        headers = {name.lower(): value for name, value in reply.headers}
        for name, seconds in dates.items():
            headers[name] = f"{datetime.fromtimestamp(seconds, UTC):%a, %d %b %Y %T} GMT"
        headers["x-amz-meta-sent"] = float(headers["x-amz-meta-sent"]) - by_writer
        return reply._replace(headers=tuple(headers.items()))

    abandon(store, lease=600)
    ledger.proxy.rule = aged
    assert life(store) is expected


@on("git")
def test_a_sweep_takes_a_sighting_and_nothing_that_only_has_a_name_of_ours(box, store):
    abandon(store, lease=60)
    life(store)
    (ours,) = box.home.rglob("*.seen")
    theirs = [ours.with_name("0" * 16 + ending) for ending in (".seen", ".lock")]
    for path in theirs:
        path.write_text("mine\n")
    assert store.sweep(apply=True) == [str(ours)]
    assert set(ours.parent.iterdir()) == set(theirs)
