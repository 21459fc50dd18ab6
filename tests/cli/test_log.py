"""The audit trail: `log`, the history in `show`, and the keys that a missing one resembles."""

import json
import os
import re
import time

import pytest

from idemrun.core.record import CLEARED, DONE, Record
from idemrun.core.units import timestamp
from idemrun.ledger import codec
from idemrun.ledger.selection import KeySelection

from support import ledgers

NOW = time.time()


def events(box, *options):
    printed = box.run("log", "--json", *options).expect(0).stdout
    return [json.loads(line) for line in printed.splitlines()]


def record(slug, *ages, state=DONE, **fields):
    history = [{"when": timestamp(NOW - age), "what": "exited 0", "exit": 0} for age in ages]
    history[0] = {"when": history[0]["when"], "what": "started"}
    return codec.encode(Record(slug, state, slug, history=tuple(history), **fields))


def test_a_redo_loses_no_id_and_says_who(box):
    who = {"SUDO_USER": "ann", "CI_JOB_URL": "https://ci.example/jobs/7"}
    box.run("-k", "k", *box.effect(), env=who).expect(0)
    box.run("resolve", "k", "--not-done", "--force", "--note", "sent \x1b[2Jwrong").expect(0)
    box.run("-k", "k", *box.effect()).expect(0)
    found = events(box)
    assert [(each["what"], each["id"], each["duration"] is not None) for each in found] == [
        ("started", None, False),
        ("exited 0", "id-1", True),
        ("resolved as not done", None, False),
        ("started", None, False),
        ("exited 0", "id-2", True),
    ]
    assert (found[1]["sudoUser"], found[1]["ciRun"]) == tuple(who.values())
    assert (found[4]["key"], found[4]["host"]) == ("k", os.uname().nodename)
    for line in (("log",), ("show", "k")):
        shown = box.run(*line).expect(0).stdout
        for part in ("id-1", "id-2", "(sudo by ann)", who["CI_JOB_URL"], "sent \\x1b[2Jwrong"):
            assert part in shown


@pytest.mark.parametrize("kind", [ledgers.Local, ledgers.GitPath])
def test_events_of_all_keys_oldest_first(box, kind):
    files = {
        "a": record("a", 9000, 100, remote_id="from-the-first-release"),
        "b": record("b", 5000, 4000),
        "c": record("c", 200, 8000),  # the second host's clock is behind
        "by-hand": b"remoteId: x\n",
        "broken": b"state: [",
    }
    kind(box).use().plant({slug + codec.SUFFIX: data for slug, data in files.items()})
    assert [each["key"] for each in events(box)] == ["by-hand", *"acbbca"]
    recent = events(box, "--since", "1h")
    assert [(each["key"], each["duration"], each["id"]) for each in recent] == [
        *(("c", None, None), ("a", 8900, "from-the-first-release"))
    ]
    assert [each["key"] for each in events(box, "--match", "[bc]")] == [*"cbbc"]
    assert "broken.ledger.yaml cannot be used" in box.run("log").stderr
    assert box.run("log", "--match", "none").expect(0).stdout == ""


def test_age_is_that_of_the_events_and_not_of_the_file(box):
    box.run("-k", "k", "--", "true").expect(0)
    os.utime(box.path("k"), (0, 0))
    assert len(events(box, "--since", "1h")) == 2


def test_only_a_record_that_is_provably_unwanted_goes_unparsed():
    def is_parsed(selection, data, slug="k"):
        return (found := selection.entry(data, slug, "")) and found.record is not None

    recent, old = KeySelection(since=NOW - 3600), record("k", 9000, 8000)
    assert not is_parsed(recent, old)
    assert is_parsed(recent, old + b"# edited\n")
    assert is_parsed(recent, record("k", 9000, state="failed"))
    in_another_zone = Record("k", DONE, history=({"when": "2001-01-01T00:00:00-12:00"},))
    assert is_parsed(recent, codec.encode(in_another_zone))
    assert is_parsed(recent, codec.encode(Record("k", DONE, created_at=timestamp(NOW))))
    failures = KeySelection(re.compile("a b").match, [CLEARED])
    for key, state, parsed in (("a b", DONE, False), ("a b", CLEARED, True), ("c", DONE, None)):
        assert is_parsed(failures, codec.encode(Record("x@1", state, key)), "x@1") is parsed


def test_a_key_with_no_record_is_shown_those_that_it_resembles(box):
    box.run("-k", "inv", "--per", "day", "--at", "2026-12-26", "--", "false").expect(1)
    for key in ("send/Report 7", "unrelated"):
        box.run("-k", key, "--", "true").expect(0)
    forced = box.run("resolve", "inv", "--not-done", "--force").expect(0).stderr
    assert "nothing was changed" in forced
    assert "will run" not in forced
    refused = box.run("resolve", "inv", "--done").expect(125).stderr
    for said in (forced, refused, box.run("show", "inv").expect(1).stderr):
        assert said.endswith("resembles:\n  inv-2026-12-26 (not settled)\n")
    assert "  send/Report 7 (done)" in box.run("show", "send/reprot 7").expect(1).stderr
    assert "resembles" not in box.run("show", "zebra").expect(1).stderr
    assert box.record("inv-2026-12-26")["state"] == "failed"


def test_resolve_says_that_it_did_not_ask_about_a_done_key(box):
    box.run("-k", "k", "--", "true").expect(0)
    said = box.run("resolve", "k", "--check", box.EFFECT).expect(0).stderr
    assert ("was not asked" in said, box.effects()) == (True, 0)


def test_a_period_on_a_shared_ledger_should_have_a_zone(box):
    line = ("-k", "k", "--per", "day", "-n")
    assert "--tz" not in box.run(*line, "--", "true").expect(0).stderr
    ledgers.GitPath(box).use()
    assert "needs --tz" in box.run(*line, "--", "true").expect(0).stderr
    assert "--tz" not in box.run(*line, "--tz", "UTC", "--", "true").expect(0).stderr
