"""Many records at a time: reading a batch ahead, and pushing by pattern."""

import pytest

from idemrun.ledger.shared.backend import Blob, Fault

from support.git import git
from support.ledgers import SUFFIX, on
from support.sandbox import quote

APPEND = 'echo "$IDEMRUN_KEY" >> "$TARGET"'


def done(*keys):
    return {f"{key}{SUFFIX}": f"remoteId: id-{key}\n".encode() for key in keys}


def batch(box, keys, first=":"):
    line = ("batch", "--key", "{item}", "--print-id", *keys)
    return box.run(*line, "--", "sh", "-c", f"{first}; {APPEND}; echo new")


@on("http", "postgres")
def test_resuming_a_batch_takes_a_few_requests(box, ledger):
    keys = [f"k{n}" for n in range(600)]
    ledger.plant(done(*keys))
    assert batch(box, keys).expect(0).stdout.split() == [f"id-{key}" for key in keys]
    assert (box.effects(), len(ledger.proxy.log) < 20) == (0, True)


@on("git", "direct")
def test_what_was_read_ahead_neither_runs_a_key_nor_outlasts_a_command(box, ledger):
    ledger.plant(done("a", "undone", "c"))
    meanwhile = "idemrun resolve taken --done --force --id theirs"
    meanwhile += " && idemrun resolve undone --not-done --force"
    first = f'[ "$IDEMRUN_KEY" != b ] || sh -c {quote(meanwhile)}'
    ran = batch(box, ["a", "b", "taken", "undone", "c"], first).expect(0)
    assert ran.stdout.split() == ["id-a", "new", "theirs", "new", "id-c"]
    assert box.lines() == ["b", "undone"]


@on("direct")
@pytest.mark.parametrize("kind", ["always: true", "key: slow, ledger: LOCAL"])
def test_nor_a_step_that_is_not_in_its_ledger(box, ledger, kind):
    ledger.plant(done("a", "undone"))
    (box.work / "plan.yaml").write_text(
        "steps:\n  - {name: a, key: a, run: 'true'}\n"
        f"  - {{name: b, {kind.replace('LOCAL', str(box.ledger))}, "
        "run: idemrun resolve undone --not-done --force}\n"
        f"  - {{name: c, key: undone, run: '{APPEND}'}}\n"
    )
    box.run("batch", "--plan", "plan.yaml").expect(0)
    assert box.lines() == ["undone"]


@on("direct")
def test_a_row_that_was_read_as_absent_is_still_compared_with_an_attempt_made_since(box, ledger):
    """The check for this row's amount would call the other attempt's payment absent."""
    (box.work / "ours.csv").write_text("who,amount\nann,5\nbob,12\n")
    (box.work / "theirs.csv").write_text("who,amount\nbob,10\n")
    line = """idemrun batch --rows {}.csv --key 'pay-{{who}}' --settle 0 --check 'cat "$TARGET"' """
    line += "--contains '{{who}} {{amount}}' -- pay {{who}} {{amount}}"
    meanwhile = f"[ $1 != ann ] || {line.format('theirs')}"
    box.script("pay", f'echo "$1 $2" >> "$TARGET"; {meanwhile}; [ $2 != 10 ]')
    assert box.sh(line.format("ours")).status != 0
    assert box.lines() == ["ann 5", "bob 10"]


@on("direct")
def test_a_damaged_record_stops_a_batch_only_at_its_own_key(box, ledger):
    ledger.plant({f"b{SUFFIX}": b"["})
    batch(box, "abc").expect(125)
    assert box.lines() == ["a"]


@on("git", "http", "direct")
@pytest.mark.parametrize("data", [None, b"ours"], ids=["removing", "replacing"])
def test_one_of_many_writes_that_has_lost_its_race_changes_nothing(store, ledger, data):
    ledger.plant(dict.fromkeys(("a", "raced", "a.other", "xa"), b"first"))
    seen = store.backend.get(["a", "raced", "new"])
    ledger.plant({"raced": b"theirs", "new": b"theirs"})
    for _ in range(2):
        with pytest.raises(Fault):
            store.backend.put({name: Blob(blob.version, data) for name, blob in seen.items()})
    left = {"a": data, "raced": b"theirs", "new": b"theirs", "a.other": b"first", "xa": b"first"}
    assert ledger.files() == {name: text for name, text in left.items() if text}


@on("git", "http")
@pytest.mark.parametrize("atomic", [True, False])
def test_pruning_by_pattern_takes_no_other_ref(box, ledger, atomic):
    old = b"remoteId: 1\ncreatedAt: 2001-01-01T00:00:00Z\n"
    ledger.plant({f"a{SUFFIX}": old, f"b{SUFFIX}": old, f"a{SUFFIX}.damaged-1": b"["})
    lookalike = f"refs/backup/refs/idemrun/a{SUFFIX}"
    git(box, "-C", ledger.origin, "update-ref", lookalike, f"refs/idemrun/a{SUFFIX}")
    git(box, "-C", ledger.origin, "config", "receive.advertiseAtomic", atomic)
    assert "Removed 2" in box.run("prune", "--older-than", "1d", "--apply").expect(0).stdout
    assert ledger.refs() == [lookalike, "refs/heads/main", f"refs/idemrun/a{SUFFIX}.damaged-1"]
