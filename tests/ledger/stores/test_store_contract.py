"""The comments in idemrun/ledger/store.py, held against every store."""

import fcntl
import os
from contextlib import suppress

import pytest

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Life
from idemrun.core.errors import Busy, Conflict, Refused, Taken, Unreadable
from idemrun.core.record import (
    DONE,
    FAILED,
    Record,
    Result,
    ended,
    found_absent,
    found_done,
    intended,
)
from idemrun.ledger.shared.backend import Blob
from idemrun.ledger.store import Change
from idemrun.system import host
from idemrun.system.caller import Caller

from support.ledgers import SUFFIX, on

pytestmark = on("local", "git", "moto", "http", "s3", "direct", "pgbouncer", by_default=3)
ACTION = Action("k", "publish")


def done(key="k", remote_id="1", previous=None):
    return found_done(previous, Action(key), remote_id, "found", host.stamp())


def plain(record):
    """Without what a shared store adds in order to tell whether the attempt is alive."""
    details = {name: text for name, text in record.details.items() if name != "liveFile"}
    return record._replace(nonce=None, lease=None, details=details)


def write(store, record, force=False):
    with store.hold(record.slug, force) as hold:
        hold.read()
        hold.write(record)


def begin(hold, lease=60):
    intent = intended(hold.read(), ACTION, host.token(), host.stamp())
    hold.begin(intent, lease)
    return intent


def result(intent, state=DONE):
    return ended(intent, Result(state, "exited", 0 if state == DONE else 1), host.stamp())


def test_what_is_written_is_read_under_its_own_name_only(store, ledger):
    names = ["k", "k1", "k.", "k.lock", "a..b", "a...b", "k.ledger.yaml", "HEAD", "é /~^:?*[\\@{"]
    records = [done(key, f"id of {key}")._replace(output=bytes(range(256))) for key in names]
    for record in reversed(records):
        assert store.read(record.slug) is None
        write(store, record)
    assert [plain(store.read(record.slug)) for record in records] == records
    assert sorted(plain(entry.record) for entry in store.scan(True)) == sorted(records)
    assert ledger.record("k")["remoteId"] == "id of k"
    assert store.place == ledger.place


@pytest.mark.parametrize("existing", [False, True])
def test_of_two_holders_of_one_version_one_writes(store, existing):
    if existing:
        write(store, done(remote_id="0"))
    with store.hold("k") as first:
        first.read()
        write(store, done(remote_id="second"), force=True)
        with pytest.raises(Conflict):
            first.write(done(remote_id="first"))
    assert store.read("k").remote_id == "second"


def test_one_host_has_one_holder(store):
    with store.hold("k"), pytest.raises(Busy), store.hold("k"):
        pass


def test_an_attempt_is_alive_until_its_result(store):
    with store.hold("k") as hold:
        intent = begin(hold)
        assert plain(store.read("k")) == intent
        assert store.lives([store.read("k")], None) == [Life.ALIVE]
        failure = result(intent, FAILED)
        assert plain(hold.finish(failure)) == failure
    assert store.lives([store.read("k")], None) == [Life.DEAD]


def test_an_abandoned_attempt_is_not_alive_and_looking_changes_nothing(store, ledger):
    with store.hold("k") as hold:
        begin(hold, lease=1)
    before = ledger.files()
    expected = Life.SILENT if store.shared else Life.DEAD
    assert store.lives([store.read("k")], Caller()) == [expected]
    assert ledger.files() == before


def test_a_record_that_changed_under_a_look_has_moved(store):
    with store.hold("k") as hold:
        intent = begin(hold)
        stale = store.read("k")
        hold.finish(result(intent))
    assert store.lives([stale], Caller()) == [Life.MOVED]


def test_a_write_may_follow_the_result(store):
    with store.hold("k") as hold:
        written = hold.finish(result(begin(hold)))
        hold.write(written._replace(output=b"late"))
    assert store.read("k").output == b"late"


def test_a_late_result_completes_its_own_attempt_only(store):
    with store.hold("k") as hold:
        intent = begin(hold)
        write(store, found_absent(intent, ACTION, "resolved", host.stamp()), force=True)
        hold.finish(result(intent))
    assert store.read("k").state == DONE
    with store.hold("k") as hold:
        intent = begin(hold)
        with store.hold("k", force=True) as rival:
            theirs = begin(rival)
        with pytest.raises(Taken):
            hold.finish(result(intent))
    assert plain(store.read("k")) == theirs


def test_a_late_failure_does_not_undo_done(store):
    with store.hold("k") as hold:
        intent = begin(hold)
        write(store, done(previous=intent), force=True)
        with pytest.raises(Taken):
            hold.finish(result(intent, FAILED))
    assert store.read("k").state == DONE


@pytest.mark.parametrize("damage", [b"", b"state: [", b"version: 2\nstate: done\n"])
def test_a_damaged_record_is_never_no_record_and_its_bytes_are_kept(store, ledger, damage):
    ledger.plant({f"k{SUFFIX}": damage})
    with pytest.raises(Unreadable):
        store.read("k")
    assert [store.locate("k") in str(entry.problem) for entry in store.scan(False)] == [True]
    with store.hold("k") as hold:
        with suppress(Unreadable):
            hold.read()
        aside = hold.set_aside()
        hold.write(done())
    assert ledger.files()[aside.rpartition("/")[2]] == damage
    assert [(entry.slug, entry.state) for entry in store.scan(False)] == [("k", DONE)]


def test_a_removed_key_has_no_record_and_can_be_used_again(store):
    write(store, done())
    with store.hold("k") as hold:
        hold.read()
        hold.remove()
    assert (store.read("k"), list(store.scan(True))) == (None, [])
    write(store, done(remote_id="2"))
    assert store.read("k").remote_id == "2"


def test_many_changes_are_each_judged_by_the_version_they_replace(store, ledger):
    for key in ("stays", "goes", "raced"):
        write(store, done(key))
    ledger.plant({f"damaged{SUFFIX}": b""})

    def loses_a_race(record):
        if record.remote_id == "1":
            write(store, done("raced", "2"), force=True)
        return record.remote_id == "1"

    changes = [
        Change("new", done("new"), lambda record: record is None),
        Change("stays", done("stays", "2"), lambda record: record is None),
        Change("goes", None, lambda record: True),
        Change("raced", None, loses_a_race),
        Change("damaged", done("damaged"), lambda record: True),
    ]
    assert sorted(change.slug for change in store.change_all(changes)) == ["goes", "new"]
    found = {entry.slug: entry.record and entry.record.remote_id for entry in store.scan(True)}
    assert found == {"new": "1", "stays": "1", "raced": "2", "damaged": None}


def test_slugs_are_listed_by_their_start(store, ledger):
    assert store.slugs("t") == set()
    names = ("t_1.b", "t_1.z", "tx1.a", "t_2", "a-t_1.a")
    ledger.plant({"t_1.other": b"", **{name + SUFFIX: b"[" for name in names}})
    write(store, done("t_1..a"))
    assert store.slugs("t_1.") == {"t_1..a", "t_1.b", "t_1.z"}


def test_the_largest_record(store):
    record = Record(keys.slug("k" * 1024), DONE, "k" * 1024, "", output=os.urandom(4 << 20))
    write(store, record)
    assert plain(store.read(record.slug)) == record


def test_the_proof_leaves_a_marker_and_no_record(store):
    assert not store.has_marker()
    for _ in range(2):
        store.prove()
        assert (store.has_marker(), list(store.scan(True))) == (True, [])


def test_the_proof_fails_on_a_store_that_keeps_no_rival_out(store, monkeypatch):
    if store.shared:
        put, get = store.backend.put, store.backend.get

        def whatever_the_version(blobs):
            now = get(list(blobs))
            return put({name: now[name]._replace(data=blob.data) for name, blob in blobs.items()})

        monkeypatch.setattr(store.backend, "put", whatever_the_version)
    else:
        monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with pytest.raises(Refused, match=r"had lost a race|does not enforce locks"):
        store.prove()
    assert not store.has_marker()


def test_the_proof_fails_on_a_store_that_does_not_give_back_what_it_took(store, monkeypatch):
    if store.shared:
        monkeypatch.setattr(store.backend, "get", lambda names: dict.fromkeys(names, Blob()))
    else:
        monkeypatch.setattr(os, "rename", lambda old, _: os.unlink(old))
    with pytest.raises(Refused):
        store.prove()
