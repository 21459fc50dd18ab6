"""Cells of several lines, sums, files with no header, and JSON arrays."""

import json

import pytest

from idemrun.core.errors import Refused

from support.sheets import jobs, pay

WORDS = ("pay", "{email}", "{amount}")
PAID = [("a@x", "1.50"), ("b@x", "007")]


def read(directory, content, **options):
    return [job.command[1:] for job in jobs(directory, content, *WORDS, **options)]


def refusal(directory, content, **options):
    with pytest.raises(Refused) as caught:
        read(directory, content, **options)
    return " ".join((str(caught.value), *caught.value.advice))


@pytest.mark.parametrize(
    ("who", "cell"),
    [
        ("a@x", "Hi Ann\nThanks, Bob"),
        ("a@x", "Hi Ann\nThanks,Bob"),
        ("Ann", "Hi Ann\nThanks, Bob"),
        ("17", "Flat 2\nHigh Street,Leeds"),
    ],
)
def test_prose_in_a_quoted_cell_is_one_cell(tmp_path, who, cell):
    assert read(tmp_path, f'email,amount\r\n{who},"{cell}"\r\n') == [(who, cell)]
    assert read(tmp_path, f'amount,email\n"{cell[::-1]}",a@x\n') == [("a@x", cell[::-1])]


@pytest.mark.parametrize(
    "rows", ['a@x,"Best of\nb@x, 12"', 'Al,"Best of\nBo,12"', '1,"\n2,"', '1,"\nA2,"']
)
def test_stray_quotes_that_swallow_a_row_are_refused_with_the_way_on(tmp_path, rows):
    assert "another separator" in refusal(tmp_path, f"email,amount\n{rows}\n")


@pytest.mark.parametrize(
    "label", ["Gesamtergebnis", "Ergebnis", "Eindtotaal", "Ann Total", "Total général", "合計"]
)
def test_a_closing_sum_is_known_by_its_label(tmp_path, label):
    assert f"begins with {label!r}" in refusal(tmp_path, f"email;amount\nAnn;1\nBo;2\n{label};3\n")


def test_a_sum_with_any_label_is_known_by_its_amount(tmp_path):
    rows = "email;amount\na@x;1.200,50 €\nb@x;-0,5\nc@x;10\n"
    assert ":5: this row is unlike" in refusal(tmp_path, rows + "To be paid;1.210,00 €")
    assert len(read(tmp_path, rows + "Petty cash;12")) == 4
    assert len(read(tmp_path, rows + "d@x;1210")) == 4


@pytest.mark.parametrize("label", ["Ann Total", "Ann Ergebnis", "Subtotal"])
def test_a_subtotal_is_refused_wherever_it_stands(tmp_path, label):
    rest = "Bo,1\nCy,2\nSumner,3\nDi,4\n"
    assert ":3: the row begins" in refusal(tmp_path, f"email,amount\nAnn,1\n{label},1\n{rest}")
    assert len(read(tmp_path, f"email,amount\nAnn,1\nOil Total,1\n{rest}")) == 6


@pytest.mark.parametrize(
    "content",
    [
        "a@x,1.50\nb@x,007",
        "\ufeff\r\na@x;1.50\r\n;\r\nb@x;007\r\n",
        "a@x\t1.50\nb@x\t007\n",
        "sep=|\na@x|1.50\nb@x|007\n",
        "Email,Amount\na@x,1.50\nb@x,007",
    ],
)
def test_a_file_with_no_header(tmp_path, content):
    assert read(tmp_path, content, columns=("email", "amount")) == PAID


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("To,Sum\na@x,1", "email,amount", ":1: this looks like a header"),
        ("December,\na@x,1", "email,amount", ":1: this looks like a header"),
        ("amount,email\n1,a@x", "email,amount", ":1: this looks like a header"),
        ("a@x,1,", "email,amount", "end --columns with a comma"),
        ("a@x,1,2", "email,amount", "3 cells, but --columns has 2"),
        ("a@x,1\nb@x", "email,amount", ":2: the row has 1 of the 2 cells that --columns has"),
        ("a@x;1,50\nb@x;2,50", "email,amount", "sep=;"),
        ("a@x,1", "email,sum", "--columns: {amount} names no column"),
        ("a@x,1,2", "email,amount,Email", "is there twice"),
    ],
)
def test_what_does_not_fit_the_named_columns_is_refused(tmp_path, content, columns, cause):
    assert cause in refusal(tmp_path, content, columns=tuple(columns.split(",")))


def test_a_row_is_the_same_action_in_every_form(box):
    assert "--columns email,amount" in pay(box, "a@x,-,1.50\n").expect(125).stderr
    pay(box, "a@x,-,1.50\n", "--columns", "email,,amount").expect(0)
    array = '[{"email": "a@x", "amount": 1.50}, {"Amount": "007", "email": "b@x"}]'
    pay(box, array, "--strict", name="pay.json").expect(0)
    pay(box, array, "--strict", "--format", "json").expect(0)
    pay(box, array, "--columns", "email,amount", name="pay.json").expect(125)
    assert box.lines() == ["a@x 1.50", "b@x 007"]


def test_an_array_over_many_lines_and_an_empty_one(tmp_path):
    array = json.dumps([{"email": email, "amount": amount} for email, amount in PAID], indent=2)
    assert read(tmp_path, array.replace("\n", "\r\n").encode("utf-16"), name="a.JSON") == PAID
    assert read(tmp_path, " [ ]\n", name="a.json") == []


ONE = '{"email": "a@x", "amount": 1}'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"[{ONE},\n", ":2: not valid JSON"),
        (f"[{ONE}", ":1: not valid JSON"),
        (f"[{ONE},]", ":1: not valid JSON"),
        (f"[{ONE}]\n[{ONE}]", ":2: not valid JSON (Text follows"),
        (f"[{ONE},\n\n7]", ":3: each element must be one JSON object"),
        (f"[{ONE}, {ONE.replace('1', '2')}]", ":1 (row 2): the key"),
        (ONE, "--format jsonl"),
        ("", "must be a JSON array"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_array_is_refused(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content, name="a.json")


def test_a_heading_that_looks_like_the_id_of_a_step(tmp_path):
    with pytest.raises(Refused, match=r"write \{user_id}"):
        jobs(tmp_path, "email,user.id\na@x,1", "pay", "{user.id}")


@pytest.mark.parametrize(
    "rows",
    ['a@x,1,",x\nb@x,2,y,"', 'a@x,1,",x\nb@x,2\nc@x,3,",x', 'Al,1,",x\nBo,2,b, c,x\nCy,3,",x'],
)
def test_stray_quotes_in_two_columns_or_round_ragged_rows_are_refused(tmp_path, rows):
    assert "another separator" in refusal(tmp_path, f"email,amount,note,more\n{rows}\n")


def test_an_address_of_three_lines_is_one_cell(tmp_path):
    assert len(read(tmp_path, 'email,amount,to\n17,1,"Flat 2\n12, High Street, Leeds\nUK"')) == 1


@pytest.mark.parametrize("form", ["Total,10\n{}", "{}Due in all,10\nPrepared by Ann,\n"])
def test_a_sum_that_was_sorted_to_the_top_or_has_a_note_below_it(tmp_path, form):
    rows = form.format("d@x,4\nc@x,3\nb@x,2\na@x,1\n")
    assert "its 10 is their sum" in refusal(tmp_path, f"email,amount\n{rows}")
