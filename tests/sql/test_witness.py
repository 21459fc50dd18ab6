"""`idemrun --auto -- psql`, on real servers. Effects are counted as rows in the target."""

import os
import shutil
import signal

import psutil
import pytest

from support import postgres_servers
from support.databases import EFFECT, GATE, Database
from support.pages import examples
from support.postgres_servers import PASSWORD, USER

pytestmark = pytest.mark.thorough

SECOND = "INSERT INTO effects VALUES ('b');\n"
BROKEN = "SELECT 1 / 0;\n"
# The transaction waits at the gate while it commits.
GATE_IN_COMMIT = """
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER hold AFTER UPDATE ON idemrun.witness DEFERRABLE INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION hold();
"""


def cut_off_at_gate(db, *line):
    """Kill idemrun and psql while the server works on. Returns the gate that holds the server."""
    gate, process = db.closed_gate(), db.box.start(*(line or db.line()))
    db.await_waiting()
    process.crash()
    return gate


def test_it_runs_once_with_or_without_the_ledger(db, box):
    db.write(EFFECT)
    assert db.run("--dry-run").expect(0) and db.witnesses() is None
    first = db.run().expect(0)
    assert (first.stdout, first.stderr) == ("INSERT 0 1\n", "")
    assert db.run("--json").expect(0).json["status"] == "skipped"
    shutil.rmtree(box.ledger)
    assert db.run("--json").expect(0).json["status"] == "already_existed"
    assert (db.effects(), db.witnesses()) == (["a"], {"k": True})
    assert not list(box.tmp.glob("idemrun-*/*/*.sql"))


@pytest.mark.parametrize(
    "options",
    [
        ("-f", "a.sql"),
        ("-a", "-f", "a.sql", "-c", "SELECT 'then'", "-f", "a.sql"),
        ("-eAt", "-c", "SELECT 1; SELECT ':v'", "-c", r"\echo :v", "-f", "a.sql"),
        ("-q", "--csv", "-1", "-f", "-"),
        (),
    ],
)
def test_the_output_is_that_of_plain_psql(db, box, options):
    text = "-- rollback: none\nSELECT :v AS v, :'v' AS text;\n\\set w 2\n\\echo :w\nSELECT 'é'"
    db.write(text)
    psql = ("-v", "v=1", *options)
    plain = box.call("psql", "-X", db.url, *psql, input=text).expect(0)
    assert plain.stdout and db.run(psql=psql, input=text) == plain


def test_a_script_inside_its_own_transaction_prints_no_warning(db):
    opening = "\\set ON_ERROR_STOP on\nBEGIN ISOLATION LEVEL SERIALIZABLE;\n"
    db.write(f"\ufeff{opening}{EFFECT}COMMIT;\n".replace("\n", "\r\n"))
    assert db.run() == (0, b"BEGIN\nINSERT 0 1\nCOMMIT\n", "")
    assert (db.effects(), db.witnesses()) == (["a"], {"k": True})


@pytest.mark.parametrize(
    "text",
    [
        f"SET search_path = '';\n{EFFECT.replace('effects', 'public.effects')}",
        f"SET ROLE pg_write_all_data;\n{EFFECT}SET ROLE pg_monitor;",
        f"{EFFECT}SET SESSION AUTHORIZATION pg_monitor;",
        f"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;\n{EFFECT}",
        f"SAVEPOINT s;\n{SECOND}ROLLBACK TO s;\n{EFFECT}",
        f"BEGIN;\n{EFFECT}COMMIT;\nCREATE INDEX CONCURRENTLY ON effects (what);",
        "\\copy effects from stdin\na\n\\.\nSELECT 1 AS n \\gset\n\\echo :n",
    ],
)
def test_scripts_that_need_care(db, text):
    db.write(text)
    for _ in range(2):
        db.run(url=db.url_for("admin")).expect(0)
    assert (db.effects(), db.witnesses()) == (["a"], {"k": True})


def test_copy_in_a_command_reads_stdin(db):
    db.run(psql=("-c", "BEGIN; COPY effects FROM stdin; COMMIT"), input="a\n").expect(0)
    assert db.effects() == ["a"]


@pytest.mark.parametrize(
    "bad",
    [BROKEN, "CREATE INDEX CONCURRENTLY ON effects (what);", f"DROP OWNED BY {USER}; COMMIT;"],
)
def test_an_error_undoes_everything_and_the_mended_file_runs(db, box, bad):
    (box.home / ".psqlrc").write_text("\\set ON_ERROR_STOP off\n\\set ON_ERROR_ROLLBACK on\n")
    db.write(f"{EFFECT}{bad}\nSELECT 1;")
    failed = db.run("--input", "a.sql", "--strict").expect(3)
    assert "a.sql:2: ERROR" in failed.stderr or "idemrun.witness" in failed.stderr
    assert (db.effects(), box.record("k")["state"]) == ([], "cleared")
    db.write(EFFECT)
    db.run("--input", "a.sql", "--strict").expect(0)
    assert db.effects() == ["a"]


@pytest.mark.parametrize(
    "escape",
    [
        "ROLLBACK;",
        ":undo;",
        "\\connect",
        "\\q",
        "\\set ON_ERROR_STOP off",
        "\\set ON_ERROR_STOP off\n\\set ON_ERROR_ROLLBACK on",
        "BEGIN;",
    ],
)
def test_an_escape_is_refused_before_anything_runs(db, box, escape):
    db.write(f"{EFFECT}{escape}\n{SECOND}")
    for options in ((), ("--dry-run",), ("--check", "false")):
        refused = db.run(*options, psql=("-f", "a.sql", "-v", "undo=rollback")).expect(125)
        if "--check" not in options:
            assert not box.path("k").exists()
        assert "a.sql, line 2" in refused.stderr and "leave out --auto" in refused.stderr
    assert (db.effects(), db.witnesses()) == ([], None)


@pytest.mark.parametrize(
    "environment",
    [{"PGOPTIONS": "-c standard_conforming_strings=off"}, {"PGCLIENTENCODING": "GBK"}],
)
def test_settings_that_move_the_end_of_a_string_are_refused(db, environment):
    db.write(f"SELECT 'é\\'';ROLLBACK;{SECOND[:-1]}--'\n".replace("'b'", "1"))
    db.run(env=environment).expect(125)
    assert db.effects() == []


def test_a_cut_off_attempt_is_left_to_the_server_and_then_run_again(db):
    db.write(EFFECT + GATE)
    with cut_off_at_gate(db, *db.line("--input", "a.sql", "--strict")):
        assert "still at work" in db.run("--settle", "0").expect(121).stderr
        db.write(SECOND)  # "absent" holds although the file has changed
        waiting = db.box.start(*db.line("--input", "a.sql", "--strict", "--wait", "1m"))
        waiting.hear("waiting")
    assert "--settle" not in waiting.finish().expect(0).stderr
    assert db.effects() == ["b"]


def test_a_silent_host_needs_no_settle(db, box):
    """The ledger is in the same database, and so shares its schema with the witnesses."""
    line = db.line("--ledger", db.url, "--lease", "2s", "--wait", "1m")
    db.write(EFFECT + GATE)
    cut_off_at_gate(db, *line).close()
    box.host("other").run(*line, cwd=box.work).expect(0)
    assert db.effects() == ["a"]


def test_a_kill_during_the_commit(db):
    db.box.run("--auto", "--key", "first", "--", "psql", db.url, "-c", "SELECT").expect(0)
    db.sql(GATE_IN_COMMIT)
    db.write(f"BEGIN;\n{EFFECT}COMMIT;\n")
    # The seal makes deferred triggers fire at once, so this one puts itself off again.
    db.sql(
        "CREATE FUNCTION defer() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN SET CONSTRAINTS ALL DEFERRED; RETURN NEW; END $$; "
        "CREATE TRIGGER defer BEFORE UPDATE ON idemrun.witness "
        "FOR EACH ROW EXECUTE FUNCTION defer()"
    )
    with cut_off_at_gate(db):
        assert db.sql("SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'") == [
            ("COMMIT;",)
        ]
        db.run().expect(121)
    assert db.run("--json").expect(0).json["status"] == "already_existed"
    assert db.effects() == ["a"]


def test_tries_outlast_the_death_of_psql(db):
    db.write(EFFECT + GATE)
    with db.closed_gate():
        process = db.box.start(*db.line("--tries", "4"))
        db.await_waiting()
        (psql,) = [pid for pid in process.members() if psutil.Process(pid).name() == "psql"]
        os.kill(psql, signal.SIGKILL)
    process.finish().expect(0)
    assert db.effects() == ["a"]


@pytest.mark.parametrize("opening", ["", "BEGIN ISOLATION LEVEL REPEATABLE READ;"])
def test_eight_racers_with_a_ledger_each(db, box, opening):
    db.write(opening + EFFECT + GATE + "COMMIT;" * bool(opening))
    with db.closed_gate():
        racers = [box.start(*db.line("--json", "--ledger", box.root / f"l{n}")) for n in range(8)]
        db.await_waiting(8)
    statuses = sorted(racer.finish().expect(0).json["status"] for racer in racers)
    assert statuses == ["already_existed"] * 7 + ["created"]
    assert db.effects() == ["a"]


def test_a_racer_with_other_sql_is_warned_that_its_own_did_not_run(db, box):
    db.write(EFFECT + GATE)
    with db.closed_gate():
        winner = box.start(*db.line())
        db.await_waiting()
        loser = box.start(*db.line("--ledger", box.root / "other", psql=("-c", SECOND)))
        db.await_waiting(2)
    winner.finish().expect(0)
    assert "k: warning" in loser.finish().expect(0).stderr
    assert db.effects() == ["a"]


def test_racers_make_the_table_once(db, box):
    with db.closed_gate() as holder:
        holder.execute("BEGIN; LOCK pg_namespace IN SHARE MODE")  # nobody can make a schema yet
        line = ("--", "psql", db.url, "-c", EFFECT)
        racers = [box.start("--auto", "--key", f"k{n}", *line) for n in range(4)]
        db.await_waiting(4)
    assert [racer.finish().status for racer in racers] == [0] * 4
    assert len(db.effects()) == len(db.witnesses()) == 4


def test_a_script_that_committed_only_a_part(db, box):
    db.write(f"BEGIN;\n{EFFECT}COMMIT;\nBEGIN;\n{GATE}{SECOND}COMMIT;\n")
    with cut_off_at_gate(db):
        db.run().expect(121)
        db.run("--mark-applied").expect(121)
    db.await_quiet()
    assert "only some" in db.run().expect(122).stderr
    shutil.rmtree(box.ledger)
    stopped = db.run().expect(122).stderr
    assert "--mark-applied" in stopped and db.effects() == ["a"]
    db.sql("DELETE FROM effects")
    db.sql(next(line for line in stopped.split("\n") if "DELETE FROM" in line))
    db.run().expect(0)
    assert (db.effects(), db.witnesses()) == (["a", "b"], {"k": True})


def test_an_error_in_the_second_block_can_be_finished_by_hand(db):
    db.write(f"BEGIN;\n{EFFECT}COMMIT;\nBEGIN;\n{BROKEN}COMMIT;\n")
    assert "only some" in db.run().expect(122).stderr
    db.run("--mark-applied").expect(0)
    db.run().expect(0)
    assert (db.effects(), db.witnesses()) == (["a"], {"k": True})


def test_doubt_from_a_plain_psql_stays_doubt(db):
    db.write(GATE + EFFECT)
    cut_off_at_gate(db, *db.line()[1:]).close()
    assert "had no witness" in db.run("--settle", "0").expect(122).stderr
    db.run("--mark-applied").expect(0)
    db.run("--strict").expect(0)
    assert (db.effects(), db.witnesses()) == ([], {"k": True})


def test_a_file_that_ran_without_auto_is_skipped_and_can_be_marked(db, box):
    db.write(f"{EFFECT}ROLLBACK;")
    box.run(*db.line("--input", "a.sql")[1:]).expect(0)
    db.write(f"{EFFECT}ROLLBACK;".replace("\n", "\r\n"))
    assert "warning" not in db.run("--input", "a.sql", "--strict").expect(0).stderr
    assert "would mark" in db.run("--mark-applied", "--dry-run").expect(0).stdout
    assert db.witnesses() is None
    assert "marked as applied" in db.run("--mark-applied").expect(0).stderr
    assert "already done" in db.run("--mark-applied").expect(0).stderr
    assert box.record("k")["history"][-1]["what"] == "marked as applied"
    shutil.rmtree(box.ledger)
    db.run("--strict").expect(0)
    assert db.effects() == ["a"]


def test_leaving_out_auto_is_no_change_of_arguments(db, box):
    def without_auto(*options, **how):
        return box.run(*db.line("--strict", "--input", "a.sql", *options, **how)[1:])

    db.write(EFFECT)
    db.run("--input", "a.sql").expect(0)
    assert "warning" not in without_auto().expect(0).stderr
    without_auto(psql=("-c", SECOND)).expect(125)
    db.write(f"-- edited\n{EFFECT}")
    shutil.rmtree(box.ledger)
    assert "warning" in db.run("--input", "a.sql").expect(0).stderr
    without_auto().expect(125)
    db.run("--input", "a.sql", "--accept-changes").expect(0)
    without_auto().expect(0)
    assert db.effects() == ["a"]


def test_the_database_has_the_last_word(db, box, postgres):
    db.write(EFFECT)
    db.run().expect(0)
    db.run(url=db.url_for(port=1)).expect(121)
    other = Database(postgres, box)
    (paste,) = other.run().expect(122).pastes
    assert other.effects() == []
    undone = box.sh(paste).expect(0).stderr
    other.run().expect(0)
    assert db.effects() == other.effects() == ["a"]

    box.sh(paste).expect(0)
    db.run().expect(0)
    assert db.effects() == ["a"], "the witness still says that it is done"
    box.sh(paste).expect(0)
    db.sql(next(line for line in undone.split("\n") if "DELETE FROM" in line))
    db.run().expect(0)
    assert db.effects() == ["a", "a"]


def test_a_record_that_was_adopted_or_marked_is_checked_too(db, box):
    db.write(EFFECT)
    db.run("--mark-applied").expect(0)
    db.run("--ledger", box.root / "other").expect(0)
    db.sql("TRUNCATE idemrun.witness")
    db.run().expect(122)
    db.run("--ledger", box.root / "other").expect(122)
    assert "marked as applied" in db.run("--mark-applied").expect(0).stderr
    assert (db.effects(), db.witnesses()) == ([], {"k": True})


def test_a_past_period_needs_no_person_either(db):
    period = ("--per", "day", "--at", "2020-01-02")
    db.write(EFFECT + GATE)
    cut_off_at_gate(db, *db.line(*period)).close()
    db.run(*period).expect(0)
    assert (db.effects(), db.witnesses()) == (["a"], {"k-2020-01-02": True})


def test_an_edit_is_noticed_without_the_ledger_and_can_be_accepted(db, box):
    def afresh(*options, **how):
        shutil.rmtree(box.ledger, ignore_errors=True)
        return db.run("--strict", "--input", "a.sql", *options, **how)

    db.write(EFFECT)
    afresh().expect(0)
    db.write("\ufeff" + EFFECT.replace("\n", "\r\n"))
    afresh(url=db.url_for("admin")).expect(0)
    afresh(psql=("-f", "a.sql", "-v", "n=1")).expect(125)
    db.write(SECOND)
    afresh().expect(125)
    afresh("--accept-changes", "--dry-run").expect(0)
    assert "different" in db.run().expect(0).stderr
    db.run("--accept-changes").expect(0)
    assert box.record("k")["history"][-1]["what"].startswith("accepted")
    assert "warning" not in afresh().expect(0).stderr
    assert db.effects() == ["a"]


def test_a_data_file_counts_by_its_text(db, box):
    def run(data):
        db.write(data, "a.csv")
        shutil.rmtree(box.ledger, ignore_errors=True)
        return db.run("--strict", "--input", "a.csv", psql=("-c", "\\copy effects from a.csv csv"))

    assert [run(data).status for data in ("a\n", "\ufeffa\r\n", "b\n")] == [0, 0, 125]
    assert db.effects() == ["a"]


def test_a_task_gives_a_key_to_each_sql_and_its_values(db, box):
    def run(value, url):
        line = ("psql", url, "-v", f"v={value}")
        box.run("--task", "t", "--", *line, input="INSERT INTO effects VALUES (:'v');").expect(0)

    run("a", db.url), run("a", db.url_for("admin")), run("b", db.url)
    assert db.effects() == ["a", "b"]
    box.run("--", "psql", db.url, "-c", EFFECT).expect(125)


def test_a_key_and_a_password_stay_where_they_belong(db, box):
    key = "it's \\ $$ :é; --"
    url = db.url.replace("@", ":hush-p%40ss%2F0123%234@")
    line = ("--auto", "--key", key, "--", "psql", url, "-c", EFFECT)
    box.run(*line, env={"PGPASSWORD": None}).expect(0)
    assert db.witnesses() == {key: True}
    assert not any("hush" in path.read_text() for path in box.ledger.glob("*.yaml"))
    undone = box.run("resolve", key, "--not-done", "--force").expect(0).stderr
    db.sql(next(line for line in undone.split("\n") if "DELETE FROM" in line))
    assert db.witnesses() == {}


def test_a_role_needs_the_grants_of_the_manual(db, postgres):
    role = f"clerk_{db.name}"
    postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    db.sql(f"GRANT INSERT ON effects TO {role}")
    db.write(EFFECT)
    assert "may not make" in db.run(url=db.url_for(role)).expect(125).stderr
    setup, grants = examples("idemrun-sql.7")["GRANTS"]
    db.box.sh(setup, env={"admin_url": db.url}).expect(0)
    assert "may not read" in db.run(url=db.url_for(role)).expect(125).stderr
    assert db.effects() == []
    db.sql(grants.replace("deployer", role))
    db.run(url=db.url_for(role)).expect(0)
    assert db.effects() == ["a"]


def test_the_output_of_pg_dump(db, box, postgres):
    db.write("COPY effects FROM stdin;\n'\nrollback;\n\\.\n")
    db.run().expect(0)
    other = Database(postgres, box)

    def restore(*options):
        dump = box.call("pg_dump", "--clean", "--if-exists", *options, db.url).expect(0).raw
        return box.run("--task", "restore", "--", "psql", other.url, input=dump)

    assert "-N idemrun" in restore().expect(125).stderr
    restore("-N", "idemrun").expect(0)
    assert "already done" in restore("-N", "idemrun").expect(0).stderr
    assert other.effects() == db.effects() and len(db.effects()) == 2


def test_through_pgbouncer_in_transaction_mode(db, box, postgres):
    with postgres_servers.pgbouncer(postgres) as port:
        url = db.url_for(port=port)
        db.write(EFFECT + GATE)
        cut_off_at_gate(db, *db.line(url=url)).close()
        with db.closed_gate():
            racers = []
            # The ledger in doubt goes first: behind another session, it would rightly say "busy".
            for ledger in (box.ledger, box.root / "l1", box.root / "l2"):
                racers.append(box.start(*db.line("--ledger", ledger, url=url)))
                db.await_waiting(len(racers))
        assert [racer.finish().status for racer in racers] == [0] * 3
        blocks = f"BEGIN; {SECOND} COMMIT; BEGIN; {SECOND} COMMIT; {BROKEN}"
        for _ in range(2):
            partly = box.run("--auto", "--key", "p", "--", "psql", url, input=blocks)
        assert partly.status in (121, 122)
        assert db.sql("SELECT pid FROM pg_locks WHERE locktype = 'advisory'") == []
    assert db.effects() == ["a", "b", "b"]


def test_done_survives_a_crash_and_a_standby_is_refused(box):
    with postgres_servers.server() as primary:  # whose own commits are asynchronous
        db = Database(primary, box)
        db.write(f"SET synchronous_commit = off;\n{EFFECT}")
        db.run().expect(0)
        primary.crash()
        primary.start()
        assert (db.effects(), db.witnesses()) == (["a"], {"k": True})
        with postgres_servers.server(standby_of=primary) as standby:
            assert "standby" in db.run(url=db.url_for(port=standby.port)).expect(125).stderr


def test_a_cut_off_plain_psql_gets_a_warning_before_absent_is_believed(db):
    db.write(GATE + EFFECT)
    line = db.line("--check", "false")[1:]
    with cut_off_at_gate(db, *line):
        assert "give a --settle" in db.box.start(*line).hear("far end")


@pytest.mark.parametrize("command", [r"\copy effects from stdin", "\\copy effects\nfrom stdin csv"])
def test_a_backslash_copy_on_the_command_line_reads_the_real_stdin(db, command):
    assert db.run(psql=("-c", command), input="a\nb\n").expect(0).stdout == "COPY 2\n"
    assert db.effects() == ["a", "b"]


@pytest.mark.parametrize(
    "sql", ["COPY effects FROM STDIN", r"\copy effects from stdin", r"\copy effects from a-1.csv"]
)
def test_under_a_task_other_rows_are_another_action(db, box, sql):
    for rows in ("a\n", "b\n", "a\n"):
        db.write(rows, "a-1.csv")
        box.run("--auto", "--task", "t", "--", "psql", db.url, "-c", sql, input=rows).expect(0)
    assert db.effects() == ["a", "b"]


def test_under_a_task_a_file_that_the_script_writes_is_not_in_the_key(db, box):
    db.write("\\copy (select random()) to 'r.csv'\n\\copy effects from ./r.csv\n")
    for _ in range(2):
        box.run("--auto", "--task", "t", "--", "psql", db.url, "-f", "a.sql").expect(0)
    assert len(db.effects()) == 1


@pytest.mark.parametrize(
    ("verb", "ending"), [("TRUNCATE", ""), ("DROP TABLE", "BEGIN; SELECT; COMMIT;")]
)
def test_a_script_that_commits_and_then_removes_its_witness_runs_once(db, verb, ending):
    db.write(f"{EFFECT}COMMIT; DO $$ BEGIN EXECUTE '{verb} idemrun.witness'; END $$; {ending}")
    assert "removed its own witness" in db.run().expect(0).stderr
    db.run().expect(0)
    assert (db.effects(), db.witnesses()) == (["a"], {"k": True})


def test_a_copy_without_its_witnesses_is_told_of_mark_applied(db):
    db.write(EFFECT)
    db.run().expect(0)
    db.sql("DROP SCHEMA idemrun CASCADE")
    assert "--mark-applied" in db.run().expect(122).stderr
    db.run("--mark-applied").expect(0)
    db.run().expect(0)
    assert db.effects() == ["a"]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:hush%zz@127.0.0.1:1/d",
        "postgresql://u:hush@[::1/d",
        "postgresql://127.0.0.1:hush/hush2@127.0.0.1:1/d",
        "postgresql://u@127.0.0.1:1/d?password=hush%zz",
        "host=127.0.0.1 port=1 password=two hush",
    ],
)
def test_a_malformed_address_does_not_show_its_password(db, url):
    db.write(EFFECT)
    said = db.run(url=url).expect(121).stderr
    assert "***" in said and "hush" not in said
    assert "mend the check" not in said


def test_auto_is_not_offered_as_the_way_out_of_doubt_that_had_no_witness(db, box):
    plain = ("--key", "k", "--", "psql", db.url, "-c", BROKEN)
    for status in (1, 122):
        said = box.run(*plain).expect(status).stderr
        assert "--auto cannot settle it" in said and "add --auto" not in said
