"""What a batch writes for --report."""

import json
import os
import re
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idemrun.batch.formulas import defused, defused_row, restored

from support.sheets import PAY, pay, report, save, statuses

ROWS = "email,amount\na@x,1\nb@x,2\nc@x,3\n"
OUT = ("--report", "out.csv")


def exiting(box, *arguments):
    """Each item is the status with which its command exits."""
    command = ("--", "sh", "-c", 'echo "id$1"; exit $1', "-", "{item}")
    return box.run("batch", "--key", "k{item}", "--no-effect-on", "7", *arguments, *command)


def test_every_item_has_its_id_or_the_reason_why_not(box):
    exiting(box, "00").expect(0)
    exiting(box, *OUT, "--keep-going", "00", "0", "7", "0", "9", "000").expect(9)
    first, second = (box.record(key)["createdAt"] for key in ("k00", "k0"))
    assert (box.work / "out.csv").read_text().splitlines() == [
        "item,idemrun_key,idemrun_status,idemrun_id,idemrun_exit,"
        "idemrun_done_at,idemrun_changed,idemrun_detail",
        f"00,k00,skipped,id00,0,{first},,",
        f"0,k0,created,id0,0,{second},,",
        "7,k7,failed,,7,,,exited 7: id7",
        f"0,k0,skipped,id0,0,{second},,",
        "9,k9,in_doubt,,9,,,exited 9: id9",
        "000,k000,not_run,,,,,",
    ]
    exiting(box, "--report", "out.jsonl", "-n", "0", "9", "1").expect(122)
    lines = map(json.loads, (box.work / "out.jsonl").read_text().splitlines())
    assert [list(line.values()) for line in lines] == [
        ["0", "k0", "skipped", "id0", 0, second, False, None],
        ["9", "k9", "in_doubt", None, 122, None, None, "exited 9: id9"],
        ["1", "k1", "would_run", None, 0, None, None, None],
    ]


def test_a_row_that_is_not_what_was_paid_is_marked(box):
    pay(box, "email,amount\na,60\nb,5\n").expect(0)
    for more, status in (((), 0), (("--dry-run",), 0), (("--strict",), 125)):
        pay(box, "email,amount\nb,5\na,600\n", *OUT, *more).expect(status)
        marks = [(row["idemrun_id"], row["idemrun_changed"]) for row in report(box)]
        assert marks == [("id-b", ""), ("id-a", "true")]
    pay(box, "email,amount\na,60\n", *OUT, words=("{email}", "--new-flag")).expect(0)
    assert report(box)[0]["idemrun_changed"] == ""


@pytest.mark.parametrize(
    ("options", "shows_reply"),
    [((), True), (("--no-evidence",), False), (("--keep-output", "0"), False)],
)
def test_a_rejected_row_has_its_status_and_the_start_of_the_reply(box, api, options, shows_reply):
    api.on_post = lambda *_: (422, "no such account;=cmd|' /C calc'!A0" + "x" * 9000)
    line = ("batch", "-k", "{item}", "--http", *OUT, *options, "a")
    for more, status in (((), 22), (("--dry-run",), 0)):  # the second rebuilds it from the ledger
        box.run(*line, *more, "--", "curl", "-sS", api.url, "-d", "{item}").expect(status)
        detail = report(box)[0]["idemrun_detail"]
        assert detail.startswith("got HTTP 422") and len(detail) < 400
        assert ("no such account;'=cmd" in detail) == shows_reply


def test_stderr_stays_out_of_it(box):
    leak = ("--", "sh", "-c", "echo token >&2; exit 3")
    check = ("--check", "echo token $IDEMRUN_ITEM >&2; exit 3")
    box.run("batch", "-k", "{item}", *OUT, "a", *leak).expect(3)
    assert report(box)[0]["idemrun_detail"] == "exited 3"
    box.run("batch", "-k", "{item}", *OUT, *check, "a", *leak).expect(122)
    assert report(box)[0]["idemrun_detail"] == "exited 3; check: the check exited 3"


def stopped_at_the_second(box, *options):
    gate = box.gate()
    save(box, "pay.csv", ROWS)
    script = f'if [ "$IDEMRUN_ROW_AMOUNT" = 2 ]; then {gate.shell}; fi'
    line = ("batch", "--rows", "pay.csv", "--key", "{email}", *options)
    process = box.start(*line, "--", "sh", "-c", script)
    gate.wait()
    return process, gate


def test_it_is_whole_after_a_signal(box):
    process, _ = stopped_at_the_second(box, *OUT)
    process.terminate()
    process.finish().expect(-signal.SIGTERM)
    assert statuses(box) == ["created", "in_doubt", "not_run"]


def test_a_signal_in_a_pause_leaves_no_row_unknown(box):
    process = box.start("batch", "-k", "{item}", *OUT, "--delay", "1d", "a", "b", "--", "true")
    process.hear("a: done")
    process.terminate()
    process.finish().expect(-signal.SIGTERM)
    assert statuses(box) == ["created", "not_run"]


def test_a_power_cut_leaves_no_claim_that_a_row_did_not_run(box):
    save(box, "out.csv", "idemrun_status\nnot_run")
    stopped_at_the_second(box, *OUT)[0].crash()
    assert statuses(box) == ["unknown"] * 3
    assert sorted(os.listdir(box.work)) == ["out.csv", "pay.csv"]
    line = ("batch", "--rows", "pay.csv", "--key", "{email}", *OUT)
    box.run(*line, "--dry-run", "--", "true").expect(122)
    assert statuses(box) == ["skipped", "in_doubt", "would_run"]


def test_it_is_whole_after_a_refusal(box):
    pay(box, ROWS, *OUT, "--ledger", "relative").expect(125)
    assert statuses(box) == ["not_run"] * 3
    pay(box, "email,amount\nb@x,22").expect(0)
    pay(box, ROWS, *OUT, "--strict").expect(125)
    assert statuses(box) == ["created", "refused", "not_run"]


def test_a_last_write_that_fails_is_no_success(box):
    (box.work / "sub").mkdir()
    process, gate = stopped_at_the_second(box, "--report", "sub/out.csv")
    (box.work / "sub").rename(box.work / "moved")
    gate.open()
    assert "cannot write --report sub/out.csv" in process.finish().expect(120).stderr


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        *((path, "would replace a file") for path in ("./pay.csv", "link", "2.txt")),
        ("other.txt", "a file that is no report"),
        ("out.xlsx", "name a .csv, .tsv or .jsonl file"),
        *((path, "must be a regular file") for path in ("-", ".", "new/", "pipe")),
        ("none/out.csv", "cannot write --report none/out.csv"),
    ],
)
def test_a_place_that_will_not_do_is_refused_before_anything_runs(box, path, cause):
    for name in ("1.txt", "2.txt", "3.txt", "other.txt"):
        save(box, name, "kept")
    (box.work / "link").symlink_to("pay.csv")
    os.mkfifo(box.work / "pipe")
    refused = pay(box, ROWS, "--input", "{amount}.txt", "--report", path).expect(125)
    assert cause in refused.stderr
    assert box.effects() == 0
    assert [(box.work / name).read_text() for name in ("pay.csv", "2.txt")] == [ROWS, "kept"]


def test_it_does_not_replace_the_file_on_stdin(box):
    save(box, "out.csv", ROWS)
    with open(box.work / "out.csv") as rows:
        box.run("batch", "--rows", "-", "-k", "{email}", *OUT, *PAY, stdin=rows).expect(125)
    assert (box.work / "out.csv").read_text() == ROWS


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
def test_a_report_that_is_fed_back_is_the_same_rows(box, name):
    rows = '#;email;amount;=Note\n1;=zoë;-5;\'=x\n2;@b;+1;"a;=b\n-c"\n'
    encoding = ("--encoding", "latin1")
    pay(box, rows.encode("latin1"), *encoding, "--report", name).expect(0)
    written = (box.work / name).read_bytes()
    pay(box, written, *encoding, "--strict", "--report", "again.csv", name=name).expect(0)
    assert box.lines() == ["=zoë -5", "@b +1"]
    assert [list(row.values())[:6] for row in report(box, "again.csv")] == [
        ["1", "'=zoë", "-5", "''=x", "dec-=zoë", "skipped"],
        ["2", "'@b", "'+1", "a;'=b\n'-c", "dec-@b", "skipped"],
    ]
    assert "'=Note" in report(box, "again.csv")[0]


def test_a_report_in_which_a_spreadsheet_retyped_a_key_is_refused(box):
    pay(box, "email,amount\n00123,5", *OUT).expect(0)
    retyped = (box.work / "out.csv").read_text().replace("\n00123", "\n123")
    assert "pay.csv:2: its idemrun_key is 'dec-00123'" in pay(box, retyped).expect(125).stderr
    assert box.effects() == 1


def test_json_lines_with_different_fields_make_one_table(box):
    rows = '{"email": "a", "amount": 1}\n{"note": "n", "Amount": 2, "email": "b"}'
    pay(box, rows, *OUT, name="r.jsonl").expect(0)
    found = [(row["email"], row["amount"], row["note"]) for row in report(box)]
    assert found == [("a", "1", ""), ("b", "2", "n")]


@given(st.text("=+-@'; \t\n\ra1.", max_size=8))
def test_no_cell_is_a_formula_and_none_is_lost(cell):
    safe = defused(cell)
    assert restored(safe) == cell
    if not re.fullmatch(r"-[1.]+", safe):
        assert not any(part.startswith(tuple("=+-@")) for part in re.split("[;\t\r\n]", safe))


@given(st.lists(st.text("=-'; \na1", max_size=3), max_size=3))
def test_a_row_is_defused_as_its_cells_are(cells):
    assert list(defused_row(cells)) == [defused(cell) for cell in cells]


def test_an_input_with_other_line_ends_is_not_marked_as_changed(box):
    line = ("batch", "-k", "{item}", "--input", "{item}", *OUT, "a.sql", *PAY)
    for text, mark in (("one\n", ""), ("one\r\n", ""), ("two\n", "true")):
        save(box, "a.sql", text)
        box.run(*line).expect(0)
        assert report(box)[0]["idemrun_changed"] == mark
