"""Which scripts can have a witness, and where it is written. No server is needed."""

import os

import pytest

from idemrun.core.errors import Refused
from idemrun.sql import arguments, script
from idemrun.sql.cutter import WitnessStep


def read(text, *options):
    data = text if isinstance(text, bytes) else text.encode()
    return script.read(arguments.parse(options), lambda: data)


def outline(found):
    return [
        part.name
        if isinstance(part, WitnessStep)
        else part.source.text[part.start : part.end].strip()
        for part in found.parts
    ]


@pytest.mark.parametrize(
    "text",
    [
        "-- rollback: drop table t\nselect 1;",
        "/* a /* nested; */ ; rollback; */ select 1;",
        r"select ';rollback;', E'\';rollback;', 'C:\', $a$ $b$;rollback; $a$;",
        'select 1 as ";rollback;";',
        "copy t from stdin;\n;rollback;\n\\connect x\nit's\n\\.\nselect 1;",
        "\\copy t from stdin csv\r\n;rollback;\r\n\\.\r\nselect 1;",
        "do $$ begin perform 1; end $$; savepoint s; rollback to s; rollback work to savepoint s;",
        "prepare q as select 1; prepare transaction as select 2;",
        "create function f() returns int begin atomic select case when true then 1 end; end;",
        "create rule r as on insert to t do (notify a; notify b);",
        "\\set ON_ERROR_STOP on\n\\echo it is rollback time\n\\timing\n\\dt+\nselect 1 \\gx",
        "\\set t 'my table'\nselect :'t', a[1:2], x::int from :\"t\", :t;",
        "select 1 as n \\gset\nselect :'n';",
        "\\restrict abc\nSET standard_conforming_strings = on;\nselect '\\';\n\\unrestrict abc\n",
        "create table idemrun (idemrun int); grant usage on schema public to idemrun;",
        "-- nothing yet",
    ],
)
def test_words_that_do_no_harm_are_let_through(text):
    found = read(text)
    assert found.unsafe is None
    assert outline(found).count("SEAL") == 1 and "CONFIRM" not in outline(found)


@pytest.mark.parametrize(
    ("text", "line", "why"),
    [
        ("select 1;\nRollBack;", 2, "ROLLBACK"),
        ("abort", 1, "ABORT"),
        ("copy t from stdin;\n'\n\\.\nrollback;\ncopy t from stdin;\n'\n\\.\n", 4, "ROLLBACK"),
        ("copy t from stdout;\n'\n\\.\nrollback;--'", 4, "ROLLBACK"),
        ("copy t from stdin; rollback;\n\\.\n", 1, "follows a COPY"),
        ("-- a comment\rrollback;", 1, "ROLLBACK"),
        ("select 1 \\; rollback;", 1, "ROLLBACK"),
        ("select 1 \\; commit;", 1, "together"),
        ("select a$b$; rollback; select $b$ $b$", 1, "ROLLBACK"),
        ("select E'a'\n'\\'; select '; rollback; --'", 2, "differently"),
        ("select 1e'\\'; rollback; --'", 1, "differently"),
        ("create function begin() returns int return 1; rollback; end;", 1, "ROLLBACK"),
        ("prepare transaction 'x';", 1, "PREPARE"),
        ("\\set v rollback\n:v;", 2, "ROLLBACK"),
        ("\\set a roll\n\\set b back\n:a:b;", 3, "ROLLBACK"),
        ("\\set a '1; rollback'\n\\set b ':a'\nselect :b;", 3, "ROLLBACK"),
        ("\\set a '- ; rollback'\nselect 1 -:a\n;", 2, "neighbour"),
        ("\\set a ':b'\n\\set b ':a '\nselect :a;", 3, "nest"),
        ("\\set v 'roll\\142ack'\n:v;", 2, "only running"),
        ("select 'rollback' as v \\gset\n:v;", 2, "only running"),
        ("\\set v `echo rollback`", 1, "backquote"),
        ("\\echo a \\\\ rollback;", 1, "another command"),
        ("\n\\connect other", 2, "\\connect"),
        ("\\q", 1, "\\q"),
        ("select 'rollback' \\gexec", 1, "\\gexec"),
        ("select 1;\n\\g", 2, "again"),
        ("\\! rm x", 1, "program"),
        ("\\copy t from program 'x'", 1, "program"),
        ("\\copy t to stdout; rollback", 1, "\\copy"),
        ("\\watch", 1, "not known"),
        ("\\set ON_ERROR_STOP off", 1, "ON_ERROR_STOP"),
        ("\\unset AUTOCOMMIT", 1, "AUTOCOMMIT"),
        ("\\restrict a\n\\echo b", 2, "forbidden"),
        ("select 1;\nbegin;\nselect 2;", 2, "no COMMIT"),
        ("select 'a;\n", 1, "never closed"),
        ("set standard_conforming_strings = off;\nselect '\\'';rollback;--'", 1, "E'"),
        ("set client_encoding to 'SJIS'; select 'é';", 1, "encoding"),
        ("DROP SCHEMA IF EXISTS idemrun;", 1, "-N idemrun"),
        ('delete from "idemrun".witness', 1, "witnesses"),
        ("select 1;".encode("utf-16"), 1, "UTF-8"),
    ],
)
def test_what_could_escape_is_named_with_its_line(text, line, why):
    found = read(text)
    assert found.unsafe.startswith(f"stdin, line {line}: ") and why in found.unsafe
    assert not found.parts


@pytest.mark.parametrize(
    "options",
    [
        ("-v", "v=rollback"),
        ("--set=v=\\connect x",),
        ("-S",),
        ("-vON_ERROR_STOP=0",),
        ("-c", "abort"),
        ("-c", "begin;\\connect x; commit"),
    ],
)
def test_the_command_line_can_be_unsafe_too(options):
    assert read(":v;", *options).unsafe


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a; b;", "BEGIN|CLAIM|a; b;|SEAL|COMMIT"),
        ("set x = 1; begin; a; commit; -- end", "set x = 1; begin;|CLAIM|a;|SEAL|commit; -- end"),
        ("set transaction deferrable; a", "BEGIN|set transaction deferrable;|CLAIM|a|SEAL|COMMIT"),
        ("set role r; begin; a; end", "BEGIN|CLAIM|set role r; begin; a;|SEAL|end"),
        ("a; commit; b;", "BEGIN|CLAIM|a;|CONFIRM|commit; b;|RESTORE|BEGIN|SEAL|COMMIT"),
        ("a; commit; begin; b; end;", "BEGIN|CLAIM|a;|CONFIRM|commit;|RESTORE|begin; b;|SEAL|end;"),
    ],
)
def test_the_witness_shares_the_scripts_own_transaction(text, parts):
    assert outline(read(text)) == outline(read("", "-c", text)) == parts.split("|")


def test_variables_that_multiply_are_dealt_with_at_once():
    levels = "".join(f"\\set v{n} '{f':v{n + 1}' * 30}'\n" for n in range(12))
    assert read(f"{levels}\\set v12\nselect :v0 1;").unsafe is None
    assert "MiB" in read("\\set a xx\n" + "\\set a :a:a\n" * 100).unsafe


def test_the_content_is_the_sql_and_the_values():
    def content(*options, text="select :a;\n"):
        return read(text, *options).content

    usual = content("-v", "a=1", "-v", "b=2", "db")
    assert content("-qh", "x", "--var", "b=2", "-va=1", "-v", "ON_ERROR_STOP=1", "other") == usual
    assert content("-va=1", "-vb=2", text="\ufeffselect :a;\r\n") == usual
    assert content("-va=1", "-vb=3") != usual != content("-va=1", "-vb=2", text="select :b;\n")


def test_included_files_are_scanned_and_are_content(tmp_path):
    (tmp_path / "a.sql").write_text("select 1;\n\\ir b.sql\nselect 3;")

    def including(text):
        (tmp_path / "b.sql").write_text(text)
        return read("", "-f", str(tmp_path / "a.sql"))

    assert outline(including("select 2"))[2:5] == ["select 1;", "select 2", "select 3;"]
    assert including("select 2").content != including("select 4").content
    assert "b.sql, line 2: ROLLBACK" in including("\nrollback").unsafe
    assert "levels" in including("\\ir b.sql").unsafe


def test_the_command_line_is_read_as_psql_reads_it():
    parsed = arguments.parse(["db", "-Xqf", "a", "--comm", "-x", "-1", "-F", "", "-Uann", "--csv"])
    assert parsed.scripts == [("-f", "a"), ("-c", "-x")]
    assert parsed.connection == ("-U", "ann", "--", "db")
    kept = ("-X", "-q", "-F", "", "-U", "ann", "--csv")
    assert parsed.with_scripts(["-f", "b"]) == (*kept, "-f", "b", "--", "db")
    with pytest.raises(Refused, match="--nonsense"):
        arguments.parse(["--nonsense"])


@pytest.mark.parametrize("options", [(), ("-c", "")])
def test_no_sql_at_all_is_refused(options):
    with pytest.raises(Refused, match="no SQL"):
        read("\n", *options)


def test_an_empty_pipe_is_refused_and_an_empty_file_is_not(tmp_path):
    reading, writing = os.pipe()
    os.close(writing)
    with open(reading), pytest.raises(Refused, match="holds no SQL"):
        read("", "-f", f"/dev/fd/{reading}")
    (tmp_path / "a.sql").touch()
    assert read("", "-f", str(tmp_path / "a.sql")).unsafe is None


@pytest.mark.parametrize("how", ["\\o {}", "\\copy (select 1) to '{}'", "copy t to '{}';"])
def test_a_script_may_not_run_a_file_that_it_writes(tmp_path, how):
    (path := tmp_path / "made.sql").write_text("select 'left by an earlier run';")
    assert read(f"\\i {path}").unsafe is None
    assert "and runs it" in read(f"{how.format(path)}\n\\i {path}").unsafe
