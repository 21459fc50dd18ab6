"""A batch passes over done steps by a short way, which must change nothing that anyone sees."""

import pytest

from idemrun.batch import items, rows
from idemrun.engine.resuming import DoneKeys
from idemrun.ledger import places
from idemrun.ledger.rescue import Rescue
from idemrun.options.values import Values

from support.sheets import pay, save

# Each row's `says` is the format from which its command prints.
ROWS = (
    "email,says,memo\n"
    'a@x,id-1\\n,"two\r\nlines"\n'
    "b,,=1+1\n"
    'é"\\,"\\033[1m""é""\\t\\\\\\n7",\n'
    "d,\\377\\n8\\n,\n"
    "e,%200s9,\n"
)
PRINT = ("--", "sh", "-c", 'echo effect >> "$TARGET"; printf "$1"', "-")


def batch(box, kind, *options):
    if kind == "items":
        return box.run("batch", "-k", "dec-{item}", *options, "a", "b c", "7\\n", *PRINT, "{item}")
    naming = {
        "rows": ("--key", "dec-{email}"),
        "derived": ("--task", "t", "--step", "s", "--content", "{email}", "--per", "month"),
    }[kind]
    return box.run("batch", "--rows", "rows.csv", *naming, *options, *PRINT, "{says}")


@pytest.mark.parametrize("kind", ["rows", "derived", "items"])
def test_it_prints_and_reports_what_the_long_way_does(box, kind):
    def seen():
        found = []
        for options in ((), ("--json",), ("--print-id",), ("-q", "--no-replay")):
            name = "out.jsonl" if "--json" in options else "out.csv"
            found += [batch(box, kind, *options, "--report", name).expect(0)]
            found += [(box.work / name).read_bytes()]
        return found

    save(box, "rows.csv", ROWS)
    batch(box, kind, "--keep-output", "100").expect(0)
    effects, short = box.effects(), seen()
    for record in box.ledger.glob("*.yaml"):  # an edit breaks the seal
        record.write_bytes(record.read_bytes() + b"# edited\n")
    assert seen() == short
    assert box.effects() == effects


def test_the_record_of_a_real_run_takes_the_short_way(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    pay(box, "email,amount\na@x,1\n").expect(0)
    fingerprint = box.record(next(box.ledger.glob("*.yaml")).name[:-12])["fingerprint"]
    done = DoneKeys(places.open_ledger(str(box.ledger)))
    assert done.unchanged("dec-a@x", fingerprint).remote_id == "id-a@x"
    assert done.unchanged("dec-a@x", fingerprint[:-1]) is None


def test_a_step_knows_the_fingerprint_that_its_job_has(box):
    save(box, "rows.csv", ROWS)
    given = {"rows": str(box.work / "rows.csv"), "key": "{email}"}
    steps = [
        *rows.steps(Values(given), ("pay", "{says:json}"), print),
        *items.steps(Values({"key": "{item}"}), ["a", "é"], ("pay", "{item}")),
        *items.steps(Values({"key": "{item}"}), ["a"], ("pay",)),
    ]
    assert [s.plain_fingerprint() for s in steps] == [s.job().action.fingerprint for s in steps]


def test_the_record_of_another_key_is_not_taken_for_done(box):
    line = ("batch", "-k", "{item}")
    box.run(*line, "a", *box.effect()).expect(0)
    box.path("b").write_bytes(box.path("a").read_bytes())
    assert "holds the key 'a'" in box.run(*line, "b", *box.effect()).expect(125).stderr


def test_a_rescue_copy_of_a_second_success_is_still_warned_of(box, monkeypatch):
    monkeypatch.setenv("HOME", str(box.home))
    line = ("batch", "-k", "{item}", "a", *box.effect())
    box.run(*line).expect(0)
    ledger = places.open_ledger(str(box.ledger))
    rival = ledger.read("a").record
    box.path("a").unlink()
    box.run(*line).expect(0)
    assert Rescue(ledger.store, ledger.home).save(rival)
    assert "id-1" in box.run(*line).expect(0).stderr


def test_the_evidence_of_a_key_that_was_settled_elsewhere_is_still_deleted(box):
    line = ("batch", "-k", "{item}", "a", *box.effect('test -e "$HOME/works"'))
    box.run(*line).expect(1)
    other = box.host("other")
    (other.home / "works").touch()
    other.run(line[0], "--check", "false", "--settle", "0", *line[1:]).expect(0)
    assert list(box.home.glob("**/evidence/*"))
    box.run(*line).expect(0)
    assert not list(box.home.glob("**/evidence/*"))
