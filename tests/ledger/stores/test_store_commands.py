"""The commands, the same on every store."""

import shutil
from collections import Counter

import pytest

from support.ledgers import SUFFIX, on

EVERY = on("local", "http", "s3", "pgbouncer")


def old_records(count):
    text = 'remoteId: "{}"\ncreatedAt: 2001-01-01T00:00:00Z\n'
    return {f"old-{n}{SUFFIX}": text.format(n).encode() for n in range(count)}


@EVERY
def test_a_ledgers_life(box, ledger):
    assert ledger.place in box.run("doctor").expect(0).stdout
    batch = ("batch", "--key", "post {item}", "--print-id", "a", "b", *box.effect())
    for _ in range(2):
        assert box.run(*batch).expect(0).stdout == "id-1\nid-2\n"
    box.run("-k", "broken", "--note", "ask billing", "--", "false").expect(1)
    assert "ask billing" in box.run("status").expect(122).stdout
    assert box.run("show", "post a", "--json").expect(0).json["remoteId"] == "id-1"
    box.run("show", "typo").expect(1)
    assert "Would remove 2 records" in box.run("prune", "--older-than", "0").expect(0).stdout
    assert "Removed 2 records" in box.run("prune", "--older-than", "0", "--apply").expect(0).stdout
    box.run("resolve", "broken", "--done").expect(0)
    listed = box.run("status", "--all", "--json").expect(0).json["records"]
    assert [record["key"] for record in listed] == ["broken"]
    box.run(*batch).expect(0)
    assert box.effects() == 4
    assert not list(box.tmp.iterdir())
    assert not [path for path in box.home.rglob("*") if path.is_file()]
    stored = b"".join(ledger.files().values()).decode()
    assert not [secret for secret in ledger.secrets if secret in stored]


@on("git", "s3")
def test_only_git_leaves_output_out_unless_asked(box, ledger):
    command = ("--", "sh", "-c", "echo private; echo 7")
    for key, options in (("usual", ()), ("asked", ("--keep-output", "1K"))):
        box.run("-k", key, *options, *command).expect(0)
    on_git = ledger.place.startswith("git+")
    assert box.run("-k", "usual", *command).stdout == ("7\n" if on_git else "private\n7\n")
    assert (b"private" not in ledger.files()[f"usual{SUFFIX}"]) == on_git
    assert box.run("-k", "asked", *command).stdout == "private\n7\n"


def survey(box, ledger, count):
    """`status` over `count` old records, 30 silent attempts and a damaged record."""
    silent = 'state: attempting\nattemptId: "a{}"\nlease: 1\n'
    unsettled = {f"silent-{n}{SUFFIX}": silent.format(n).encode() for n in range(30)}
    ledger.plant({**old_records(count), **unsettled, f"zz{SUFFIX}": b""})
    found = box.run("status", "--all", "--json").expect(122).json
    totals = {name: number for name, number in found["totals"].items() if number}
    assert totals == {"done": count, "in_doubt": 30, "unreadable": 1}
    ids = {record["slug"]: record.get("remoteId") for record in found["records"]}
    assert all(ids[f"old-{n}"] == str(n) for n in range(count))


@on("git")
def test_status_over_2000_records_takes_few_calls_of_git(box, ledger):
    calls = box.root / "calls"
    box.script("git", f'echo >> {calls}; exec {shutil.which("git")} "$@"')
    survey(box, ledger, 2000)
    assert 0 < len(calls.read_text()) < 20


@pytest.mark.timeout(900)
@on("s3")
def test_status_lists_page_by_page_and_reads_a_settled_record_once(box, ledger, scale):
    count = scale(100, full=2000)
    survey(box, ledger, count)
    asked = Counter(request.path.rpartition("/")[2] for request in ledger.proxy.log)
    assert [asked[name] for name in old_records(count)] == [1] * count
    assert sum("list-type" in name for name in asked.elements()) == count // 1000 + 1


@on("http")
def test_pruning_takes_a_push_for_each_500(box, ledger):
    ledger.plant({**old_records(600), f"doubt{SUFFIX}": b"state: failed\ncreatedAt: 2001-01-01\n"})
    pruned = box.run("prune", "--older-than", "1d", "--apply").expect(0)
    assert "Removed 600 records" in pruned.stdout
    assert (list(ledger.files()), len(ledger.proxy.writes)) == ([f"doubt{SUFFIX}"], 2)
