"""Batches over rows: reading them, filling them in, and noticing that they have changed."""

import json
import os
import re
import sys
from urllib.parse import unquote

import pytest

from idemrun.core.errors import Refused

from support.sandbox import IDEMRUN
from support.sheets import PAY, jobs, pay, save
from support.terminal import Terminal

WORDS = ("pay", "{email}", "{full name}", "{amount}")
CLEAN = 'email,full_name,amount\na@x,Zoë,00123\nb@x,"Bo\nB ""b""","12,50"\nc@x,Cy,1E5\n'
SEMICOLONS = 'email;full_name;amount\na@x;Zoë;00123\nb@x;"Bo\nB ""b""";12,50\nc@x;Cy;1E5\n'
BODY = CLEAN.partition("\n")[2]
JSON_LINES = (
    '{"email": "a@x", "full_name": "Zo\\u00eb", "amount": "00123"}\n\n'
    '{"Amount": "12,50", "EMAIL": " b@x", "Full Name": "Bo\\nB \\"b\\"", "note": null}\n'
    '{"email": "c@x", "full-name": "Cy", "amount": 1E5}'
)
SAVED = {
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "a byte order mark": "\ufeff" + CLEAN,
    "PowerShell": ("#TYPE System.Object\n" + CLEAN).replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + CLEAN).encode("utf-16be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "Excel's sep line": "sep=;\n" + SEMICOLONS,
    "a declared bar": "sep=|\n" + SEMICOLONS.replace(";", "|"),
    "a title": "Payout, December; final\nemail\n\n" + SEMICOLONS,
    "a title with a quote": '"Payout\n' + CLEAN,
    "empty rows": ",,\n" + CLEAN.replace("c@x", "\n,,\n , ,,,,\nc@x") + ",,\n",
    "another header": ' EMAIL ,"Full\nName", Amount\n' + BODY,
    "spaces": CLEAN.replace("x,", "x , ").replace("00123", "\xa000123 "),
    "two files joined": CLEAN.replace("c@x", "\ufeffEmail,Full_name,Amount\nc@x"),
    "empty columns": "email,full_name,amount,note,,\n" + BODY,
    "numbered": "#," + CLEAN.replace("a@x", "1,a@x").replace("b@x", "2,b@x").replace("c@", "3,c@"),
    "moved": 'amount,email,full_name\n00123,a@x,Zoë\n"12,50",b@x,"Bo\nB ""b"""\n1E5,c@x,Cy',
}


def essence(found):
    return [(job.key, job.command, job.action.fingerprint) for job in found]


def test_cells_reach_the_command_as_typed(box):
    pay(box, SAVED["PowerShell"], words=WORDS[1:]).expect(0)
    assert "warning" not in pay(box, SEMICOLONS, "--strict", words=WORDS[1:]).expect(0).stderr
    assert box.lines() == ["a@x Zoë 00123", "b@x Bo", 'B "b" 12,50', "c@x Cy 1E5"]


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_means_the_same(tmp_path, way):
    clean = essence(jobs(tmp_path, CLEAN, *WORDS))
    assert len(clean) == 3
    assert essence(jobs(tmp_path, SAVED[way], *WORDS)) == clean


def test_json_lines_and_named_encodings_mean_the_same(tmp_path):
    clean = essence(jobs(tmp_path, CLEAN, *WORDS))
    for content, options in (
        (JSON_LINES, {"name": "pay.NDJSON"}),
        (JSON_LINES.replace("\n", "\r\n").encode("utf-16"), {"format": "jsonl"}),
        (CLEAN, {"name": "pay.jsonl", "format": "csv"}),
        (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
        ("\ufeff" + CLEAN, {"encoding": "windows-1252"}),
    ):
        assert essence(jobs(tmp_path, content, *WORDS, **options)) == clean


def test_json_values_are_not_retyped(tmp_path):
    row = '{"email": 1.50, "a": true, "b": null, "c": {"n": [1E5, "é", null]}}'
    (job,) = jobs(tmp_path, row, "x", "{a}", "{b}", "{c}", name="r.jsonl")
    assert (job.key, *job.command[1:]) == ("dec-1.50", "true", "", '{"n":[1E5,"é",null]}')


def test_keys_that_look_alike_are_one(tmp_path):
    assert jobs(tmp_path, "email\nAnn\xa0Lee\u200b", "x")[0].key == "dec-Ann Lee"


def test_a_list_of_items_is_decoded_in_the_same_way(box):
    line = ("batch", "--key", "k-{item}", "--from", "-")
    box.run(*line, *PAY, "{item}", input="café\r\nb\r\n".encode("utf-16")).expect(0)
    box.run(*line, "--encoding", "latin-1", *PAY, "{item}", input=b"caf\xe9\nc").expect(0)
    assert box.lines() == ["café", "b", "c"]


HEAD = "email,amount\na@x,1\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEAD + '"b@x,2\nc@x,3\n', ":3: a quote is not closed"),
        (HEAD + 'b@x,"2\nc@x,"3"\n', ":3: a quote is not closed"),
        ('email,"amount\na@x,1\n', ":1: a quote is not closed"),
        (HEAD + "b@x," + "9" * 40000, "limit of 32768 characters"),
        ("Title\nemail,amount,E-Mail,EMAIL\n", ":2: the column 'email' is there twice"),
        ("email,amount,note,Note\n", ":1: the column 'note' is there twice"),
        ("email,amount,amount %\n", ":1: the column 'amount' is there twice, as 'amount %'"),
        (HEAD + "b@x,12,50\n", ":3: the row has 3 cells, but the header on line 1 has 2"),
        ("email,amount,note\nb@x,12,50,\n", ":2: the row has 4 cells"),
        (HEAD + "b@x\n", ":3: the row has 1 of the 2 cells"),
        (HEAD + " ,2\n", ":3: {email} is blank"),
        (HEAD + "\u200b,2\n", ":3: {email} is blank"),
        (HEAD + '"b\n@x",2\n', ":3: the key 'dec-b\\n@x' holds a control character"),
        (HEAD + '\nb@x,"\n2"\na@x,2\n', ":6: the key 'dec-a@x' is also that of pay.csv:2"),
        ("email,amount,note\na@x,1,rent\na@x,1,food", ":3: the key 'dec-a@x' is also"),
        ("#,email,amount\n1,a@x,1\n2,a@x,1", ":3: the key 'dec-a@x' is also"),
        (HEAD + "amount,email\n2,b@x", ":3: this row names the columns"),
        ("email,amount,note\na@x,1,n\namount,email\n2,b@x", ":3: this row names the columns"),
        ("a@x,1\nemail,amount\nz@x,2", ":1: this looks like a row, but stands above the header"),
        ('email\tamount\na\t"\nb\t"\nc\t3', ":2: a quoted cell runs on to line 3"),
        (HEAD + 'b,"Best of\nc,plain\nd,12"', ":3: a quoted cell runs on to line 5"),
        ("email,amount,\nann,12,50", ":2: the row has 3 cells, but the header on line 1 has 2"),
        (HEAD + "Total (2),1\nAverage,1", ":3: a row at the end begins with 'Total (2)'"),
        (HEAD + "Total EUR,1", ":3: a row at the end begins with 'Total EUR'"),
        ("Email:,Amount:,\nname,email,amount\nAl,a@x,1", ":2: this row names the columns"),
        (HEAD + "b@x,2\nTotal,3\n,\n", ":4: a row at the end begins with 'Total'"),
        ("Payout\nemail,amuont\na@x,1", ":2: {amount} names no column; did you mean 'amuont'?"),
        ("a@x,1\n", "names no column"),
        ("\n", "has no header"),
        ('{"email": "a@x"}', "--format jsonl"),
        ('[{"email": "a@x"}]', "--format json"),
        (HEAD.encode() + b"caf\xe9,2", ":3: not UTF-8 text; save the file as UTF-8, or name its"),
        (HEAD.encode("utf-16le"), "--encoding utf-16le"),
        (b"PK\x03\x04\x14\x00", "save the sheet as CSV"),
        ("\n" * 1_100_001, "limit of 1100000 lines"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(Refused) as caught:
        jobs(tmp_path, content, "pay", "{amount}")
    assert cause in str(caught.value).replace(f"{tmp_path}/", "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"email": "b", "email": "c"}', "is there twice"),
        ('{"emial": "b"}', "did you mean 'emial'?"),
        ('{"email": null}', "is blank"),
        ('["b"]', "one JSON object"),
        ('{"email": "b",}', "not valid JSON"),
        ('{"email": "b", "x": "\\u0000"}', "a NUL"),
        ('{"email": "b", "x": "\\ud800"}', "half a character"),
        ('{"email": "b", "x": "%s"}' % ("x" * 40000), "limit of 32768"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_json_line_is_refused(tmp_path, line, cause):
    with pytest.raises(Refused, match=r"r\.jsonl:2: ") as caught:
        jobs(tmp_path, '{"email": "a"}\n' + line, "pay", name="r.jsonl")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("words", "options", "cause"),
    [
        (("x",), {"key": None, "task": "t", "step": "s"}, "--rows needs --key or --content"),
        (("x",), {"key": "dec-${email}"}, "--key must hold a {column}"),
        (("x", "{item}"), {}, "{item} names no column"),
        (("x", "{Tax (EUR)}"), {}, "write {tax_eur}"),
        (("sh", "-c", "pay {note}"), {}, 'write "$IDEMRUN_ROW_NOTE"'),
        (("env", "bash", "-o", "pipefail", "-ce", "pay {note:json}"), {}, "could run as code"),
        (("sh", "-c", '"$@"', "-", "rbash", "-c", "{note}"), {}, "could run as code"),
        (("flock", "lock", "-c", "pay {note}"), {}, "could run as code"),
        (("script", "-qc", "pay {note}"), {}, "could run as code"),
        (("x",), {"check": "grep ${IDEMRUN_ROW_NAMÉ:-} f"}, "write $IDEMRUN_ROW_NAME"),
        (("x",), {"key": None, "content": "{email}"}, "--content needs --task and --step"),
        (("x",), {"check": "grep {email} paid"}, 'write "$IDEMRUN_ROW_EMAIL"'),
        (("x",), {"check": "grep $IDEMRUN_ROW_EMIAL paid"}, "did you mean 'email'?"),
        (("x",), {"check": "grep ${IDEMRUN_ROW_email} paid"}, "would be blank"),
        (("x",), {"check": "cat paid", "contains": "{name}"}, ":3: the check would look for 'Al'"),
        (("x",), {"check": "cat paid", "contains": "{note}"}, ":3: --contains {note} is blank"),
        (("x",), {"creates": "/out/{name}"}, ":3: --creates /out/Al is also"),
        (("x",), {"ledger": "/ledgers/{name}"}, "--ledger is not filled in"),
        (("{note}",), {}, ":3: the command's name is empty"),
        (("curl", "http://h/{Tax EUR}"), {"http": True}, ":3: --http judges one request"),
    ],
)
def test_a_template_that_could_go_wrong_is_refused(tmp_path, words, options, cause):
    with pytest.raises(Refused) as caught:
        jobs(tmp_path, "email,name,note,Tax (EUR)\na,Al,n,1\nb,Al,,[1-2]", *words, **options)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (("--from", "x"), "cannot be given together"),
        (("--plan", "x"), "cannot be given together"),
        (("--var", "a=b"), "--var needs --plan"),
        (("--encoding", "klingon"), "such as windows-1252"),
        (("extra",), "not both"),
    ],
)
def test_options_that_do_not_fit(box, option, cause):
    assert cause in pay(box, HEAD, *option).expect(125).stderr


def test_nothing_runs_when_the_last_row_is_bad_or_the_file_is_endless(box):
    assert "pay.csv:3: a quote" in pay(box, HEAD + 'b@x,"2').expect(125).stderr
    endless = box.run("batch", "--rows", "/dev/zero", "--key", "{email}", *PAY)
    assert "256 MiB" in endless.expect(125).stderr
    assert (box.effects(), box.ledger.exists()) == (0, False)


@pytest.mark.parametrize(
    ("word", "filled"),
    [
        ("{E Mail}{e-mail}{E_MAIL}", "a/ba/ba/b"),
        ("{prenom} {Prénom:url} {e_mail:url}", "Zoë Zo%C3%AB a%2Fb"),
        ('{"a":{"b":{prénom:json}}}', '{"a":{"b":"Zoë"}}'),
        ("{{email}} {{word:json}} {{{email}}}", "{email} {word:json} {{email}}"),
        *(
            (same, same)
            for same in ("${x} %{http_code} 100%s", "{} { x } {a,b} {{.Id}} x{2} {a:b}")
        ),
    ],
)
def test_what_is_filled_in(tmp_path, word, filled):
    (job,) = jobs(tmp_path, "email,E-mail,Prénom,Tax,Tax %\na,a/b,Zoë,1,2", "x", word)
    assert job.command == ("x", filled)


def test_braces_that_seem_to_mean_a_column_get_a_warning(tmp_path):
    warnings = []
    words = ("x", "${amount}", "{amount:.2f}", "{ amount }", '{"amount": 1}', "{{amount}}")
    jobs(tmp_path, HEAD, *words, warn=warnings.append)
    assert [warning.partition(" is ")[0] for warning in warnings] == list(words[1:4])


AWKWARD = ["$(touch pwned)`touch pwned`", 'it\'s "q" \\', "{email} {{x}} %s", "=1+1", "[/]a&b #é"]


def test_cells_stay_text(box):
    rows = [{"email": text, "n": str(number)} for number, text in enumerate(AWKWARD)]
    save(box, "r.jsonl", "\n".join(map(json.dumps, rows)))
    check = ("--check", 'grep -qFx -e "$IDEMRUN_ROW_EMAIL" "$TARGET"', "--verify")
    command = ("sh", "-c", 'printf "%s\\n" "$@" >> "$TARGET"', "-")
    words = ("{email}", '{"to": {email:json}}', "{email:url}")
    line = ("batch", "--rows", "r.jsonl", "--key", "k{email}", *check)
    shown = box.run(*line, "-n", "--", *command, *words).expect(0).stdout.splitlines()[1::2]
    box.sh("\n".join(shown), env={"TARGET": box.root / "pasted"}).expect(0)
    ran = box.run(*line, "--json", "--", *command, *words).expect(0)
    assert box.lines()[0::3] == AWKWARD
    assert [json.loads(body)["to"] for body in box.lines()[1::3]] == AWKWARD
    assert [unquote(part) for part in box.lines()[2::3]] == AWKWARD
    assert [json.loads(each)["row"] for each in ran.stdout.splitlines()] == rows
    assert (box.root / "pasted").read_text() == box.target.read_text()
    assert "warning" not in ran.stderr
    assert os.listdir(box.work) == ["r.jsonl"]


def test_a_cell_cannot_drive_the_terminal(box):
    save(box, "r.csv", "email,name\n[bold]a,\x1b[2J\x1b[Hgone\n")
    line = ("batch", "--rows", "r.csv", "--key", "{email}", "-n", "--", "echo", "{name}")
    terminal = Terminal(box, IDEMRUN, *line)
    assert terminal.finish() == 0
    assert terminal.lines() == ["[bold]a: would run", "  echo '\\x1b[2J\\x1b[Hgone'"]


def test_identical_rows_run_once_with_a_warning(box):
    assert "pay.csv:3 is the same row as pay.csv:2" in pay(box, HEAD + "a@x , 1").expect(0).stderr
    assert box.lines() == ["a@x 1"]


def test_a_changed_row_is_noticed_though_no_argument_holds_the_cell(box):
    pay(box, "email,amount,name\na@x,1,Anm\nb@x,2,Bo").expect(0)
    mended = "email,amount,name\nb@x,2,Bo\na@x,1,Ann\nc@x,3,Cy"
    refused = pay(box, mended, "--strict").expect(125)
    assert "dec-a@x: its row (pay.csv:3) has changed since it was done" in refused.stderr
    assert box.effects() == 2
    (warning,) = (line for line in pay(box, mended).stderr.splitlines() if "warning" in line)
    assert "dec-a@x: warning: its row (pay.csv:3) has changed" in warning
    assert box.lines() == ["a@x 1", "b@x 2", "c@x 3"]


def test_content_keeps_a_mended_row_from_running_again(box):
    line = ("batch", "--rows", "-", "--task", "t", "--step", "s", "--content", "{email}", *PAY)
    box.run(*line, "{amount}", input=HEAD).expect(0)
    box.run(*line, "{amount}", input="email,amount\na@x,7\nb@x,2").expect(0)
    assert box.lines() == ["1", "2"]


@pytest.mark.parametrize("mended", ["Ann Lee,Alice", "Ann Lee,Bob", "Ann\xa0Lee,Alice"])
def test_absent_is_not_believed_of_a_row_that_changed_while_in_doubt(box, mended):
    box.script("look", 'grep -qxF "$IDEMRUN_ROW_TO $IDEMRUN_ROW_NAME" "$TARGET"')
    command = ("--", "sh", "-c", 'echo "$1" >> "$TARGET"; exit 9', "-", "{to} {name}")

    def run(row, *more):
        line = ("batch", "--rows", "-", "-k", "{to}", "--check", "look", "--settle", "0", *more)
        return box.run(*line, *command, input=f"to,name\n{row}")

    run("Ann\xa0Lee,Bob").expect(9)
    run(mended, "-n").expect(122)
    assert "the row has changed since that attempt" in run(mended).expect(122).stderr
    run("Ann\xa0Lee,Bob").expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize("reading", [("--input", "post"), ("--contains-file", "post")])
def test_nor_of_an_item_whose_file_was_edited(box, reading):
    check = "cat $TARGET" if "--contains-file" in reading else "grep -qxFf post $TARGET"
    line = ("batch", "-k", "{item}", "--settle", "0", "--check", check, *reading, "a")
    for text, status in (("One thing\n", 9), ("Quite different\n", 122)):
        save(box, "post", text)
        box.run(*line, "--", "sh", "-c", 'cat post >> "$TARGET"; exit 9').expect(status)
    assert box.effects() == 1


def test_a_shell_can_read_every_column(box):
    line = ("batch", "--rows", "-", "-k", "{id}", "--", "sh", "-c")
    rows = "id;Beløb;Имя\n1;100;Анна"
    for script, cell in (("echo {beløb}", "100"), ('echo "$IDEMRUN_ROW_ИМЯ"', "Анна")):
        refused = box.run(*line, script, input=rows).expect(125).stderr
        advised = re.search(r'write "?(\$\w+)', refused)[1]
        rows = rows.replace("\n", "\n1")
        assert box.run(*line, f"echo {advised}", input=rows).expect(0).stdout == f"{cell}\n"


def test_a_command_that_names_no_column_uses_them_all(tmp_path):
    with pytest.raises(Refused, match=":3: the row has 1 of the 2 cells"):
        jobs(tmp_path, HEAD + "(1 row)", "./pay")


def test_what_only_resembles_a_header_or_a_script_passes(tmp_path):
    rows = "email,channel\na@x,email\nb@x,email"
    assert len(jobs(tmp_path, rows, "grep", "-c", "{email}")) == 2


def test_a_cell_that_the_locale_cannot_spell_is_refused_first(box):
    save(box, "r.csv", "id,name\n1,Ann\n2,Zoë")
    strict = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    if sys.platform == "darwin":
        pytest.skip("arguments are always UTF-8 on macOS")
    refused = box.run("batch", "--rows", "r.csv", "-k", "{id}", *PAY, env=strict).expect(125)
    assert "r.csv:3: no command can be given" in refused.stderr
    assert box.effects() == 0


@pytest.mark.parametrize(("ref", "cause"), [("", "blank here"), ("R1", "the same as in pay.csv:2")])
def test_a_check_that_would_take_one_row_for_another_is_refused(box, ref, cause):
    def run(second, reads):
        check = ("--check", f'grep -qF "{reads}" "$TARGET"')
        return pay(box, f"email,amount\na@x,R1\nb@x,{second}\n", *check)

    assert cause in run(ref, "$IDEMRUN_ROW_AMOUNT").expect(125).stderr
    assert box.effects() == 0
    run(ref, "$IDEMRUN_ROW_EMAIL $IDEMRUN_ROW_AMOUNT").expect(0)
    assert box.effects() == 2
    run("R2", "$IDEMRUN_ROW_AMOUNT").expect(0)


def test_two_rows_with_one_key_are_not_told_to_change_keys_that_have_run(box):
    assert "no row has run yet" in pay(box, "email,amount\na,1\na,2\n").expect(125).stderr
