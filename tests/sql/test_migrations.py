"""Folders of migrations, by the lines of idemrun-sql(7), on real servers."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support.databases import EFFECT, GATE, Database
from support.pages import examples
from support.programs import need

pytestmark = pytest.mark.thorough

LINES = {heading: blocks[0] for heading, blocks in examples("idemrun-sql.7").items()}


def follow(db, heading="MIGRATIONS", also="", **variables):
    """Run a line of the manual, with `also` among idemrun's options."""
    line = LINES[heading].replace("--auto", f"--auto {also}")
    return db.box.sh(line, env={"url": db.url, "stage": "prod", **variables})


def add(db, *names):
    for name in names:
        db.write(f"INSERT INTO effects VALUES ('{name}');\n", f"migrations/{name}.sql")


def statuses(result):
    return [json.loads(line)["status"] for line in result.stdout.splitlines()]


def count_psql(db):
    """From now on, each start of psql adds a line to the box's target."""
    db.box.script("psql", f'{db.box.EFFECT} > /dev/null; exec {db.server.programs}/psql "$@"')


def test_a_backfill(db):
    db.write(EFFECT, "backfill.sql")
    for _ in range(2):
        follow(db, "A BACKFILL").expect(0)
    assert db.effects() == ["a"]


def test_an_empty_ledger_applies_only_the_new_files(db, box):
    add(db, "a", "b", "c")
    follow(db, also="--dry-run").expect(0)
    assert db.witnesses() is None
    follow(db).expect(0)
    count_psql(db)
    assert statuses(follow(db, also="--json").expect(0)) == ["skipped"] * 3
    assert box.effects() == 1, "one query serves the whole batch"

    shutil.rmtree(box.ledger)
    add(db, "d", "e")
    db.write(b"\xef\xbb\xbfINSERT INTO effects VALUES ('a');\r\n", "migrations/a.sql")
    again = follow(db, also="--json").expect(0)
    assert statuses(again) == ["already_existed"] * 3 + ["created"] * 2
    assert box.effects() == 1 + 1 + 2
    assert db.effects() == list("abcde")


def test_an_edited_file_stops_every_ledger_until_one_accepts_it(db, box):
    add(db, "a")
    follow(db).expect(0)
    db.write("-- tidied\n" + EFFECT, "migrations/a.sql")
    add(db, "b")
    other = {"IDEMRUN_LEDGER": box.root / "other"}
    for ledger in ({}, other):
        assert "migrations/a.sql) has changed" in follow(db, **ledger).expect(125).stderr
    assert db.effects() == ["a"]
    follow(db, also="--accept-changes", **other).expect(0)
    assert "warning" not in follow(db).expect(0).stderr
    assert db.effects() == ["a", "b"]


def test_a_witness_counts_as_a_record_for_a_respelt_path(db, box):
    add(db, "a")
    follow(db).expect(0)
    shutil.rmtree(box.ledger)
    line = LINES["MIGRATIONS"].replace("migrations/", "./migrations/")
    assert "a leading ./" in box.sh(line, env={"url": db.url, "stage": "prod"}).expect(125).stderr

    # Nor does it slip through if the database answers only on a later try.
    fails_once = f"test -e up || {{ touch up; exit 2; }}; exec {db.server.programs}/psql"
    box.script("psql", f'{fails_once} "$@"')
    assert "again" in box.sh(line, env={"url": db.url, "stage": "prod"}).expect(121).stderr
    assert db.effects() == ["a"]


def test_adopting_and_a_file_that_cannot_have_a_witness(db):
    add(db, "a")
    db.write("migrations/a.sql\n", "applied.txt")
    follow(db, "ADOPTING A DATABASE").expect(0)
    db.write(f"{EFFECT}\\connect\n".replace("'a'", "'b'"), "migrations/b.sql")
    add(db, "c")
    assert "migrations/b.sql, line 2" in follow(db).expect(125).stderr
    assert db.effects() == []
    plain = {"url": db.url, "stage": "prod", "file": "migrations/b.sql"}
    db.box.sh(LINES["A FILE THAT CANNOT HAVE A WITNESS"], env=plain).expect(0)
    follow(db).expect(0)
    assert db.effects() == ["b", "c"]


def test_a_plan_sees_what_an_earlier_step_did_to_the_database(db, box):
    def sql(key):
        return {"key": key, "auto": True, "run": ["psql", db.url, "-c", EFFECT]}

    def run(*steps, options=()):
        db.write(json.dumps({"steps": steps}), "plan.yaml")
        return box.run("batch", "--plan", "plan.yaml", *options)

    run(sql("one"), sql("two")).expect(0)
    run(sql("three"), options=["--mark-applied"]).expect(0)
    restore = {"key": "restore", "run": ["psql", db.url, "-c", "TRUNCATE idemrun.witness"]}
    assert "does not have it" in run(sql("one"), restore, sql("two")).expect(122).stderr
    assert db.effects() == ["a", "a"]


def test_a_key_that_another_runner_finishes_meanwhile_is_no_conflict(db, box):
    add(db, "a", "b")
    gate, psql = box.gate(), db.server.programs / "psql"
    pause_once = f'test -z "$LATE" || test -e met || {{ touch met; {gate.shell}; }}'
    box.script("psql", f'{psql} "$@" || exit; {pause_once}')
    late = box.spawn(
        "sh", "-c", LINES["MIGRATIONS"], env={"url": db.url, "stage": "prod", "LATE": 1}
    )
    gate.wait()  # it has seen that there are no witnesses
    follow(db).expect(0)
    gate.open()
    late.finish().expect(0)
    assert db.effects() == ["a", "b"]


def test_reconciling(db, box):
    def run(name, *options):
        file = f"migrations/{name}.sql"
        psql = ("psql", db.url, "-f", file)
        return ("--key", f"prod-{file}", "--input", file, *options, "--", *psql)

    add(db, *"abcdefg")
    for name in "ab":
        box.run(*run(name, "--auto")).expect(0)
    db.sql("DELETE FROM idemrun.witness WHERE key LIKE '%b.sql'")
    box.run(*run("c", "--auto", "--ledger", box.root / "other")).expect(0)
    box.run(*run("d")).expect(0)  # with no witness, so that none is missing
    db.write(GATE, "migrations/e.sql")
    with db.closed_gate():
        process = box.start(*run("e", "--auto"))
        db.await_waiting()
        process.crash()
    db.write("COMMIT; SELECT 1 / 0", "migrations/f.sql")
    box.run(*run("f", "--auto", "--ledger", box.root / "other")).expect(122)
    db.write("ROLLBACK", "migrations/g.sql")

    follow(db, also="--reconcile --mark-applied").expect(125)
    for dry in ("--dry-run", ""):
        assert statuses(follow(db, also=f"--reconcile --json {dry}").expect(122)) == [
            *("skipped", "missing", "already_existed", "cannot_tell"),
            *("not_run", "in_doubt", "not_run"),
        ]
    assert db.effects() == list("abcd") and len(db.witnesses()) == 3


def test_a_real_projects_migrations_give_the_schema_of_plain_psql(db, box, postgres):
    installed = Path(need("procrastinate")).resolve().parents[1]
    (folder,) = installed.glob("lib/*/site-packages/procrastinate/sql/migrations")
    files = sorted(Path(shutil.copytree(folder, box.work / "migrations")).glob("*.sql"))
    plain = Database(postgres, box)
    scripts = [f"--file={each}" for each in files]
    box.call("psql", "-X", "-v", "ON_ERROR_STOP=1", plain.url, *scripts).expect(0)

    assert statuses(follow(db, also="--json").expect(0)) == ["created"] * len(files)
    shutil.rmtree(box.ledger)
    assert statuses(follow(db, also="--json").expect(0)) == ["already_existed"] * len(files)

    def schema(database):
        dump = box.call("pg_dump", "--schema-only", "-N", "idemrun", database.url).expect(0)
        return re.sub(r"(?m)^\\(un)?restrict .*", "", dump.stdout)

    assert "procrastinate_jobs" in schema(db) == schema(plain)


def test_reconciling_goes_by_the_witness_and_runs_no_sql(db, box):
    add(db, "a", "b")
    follow(db).expect(0)
    add(db, "c")
    shutil.rmtree(box.ledger)
    found = follow(db, also="--reconcile --json").expect(0)
    assert statuses(found) == ["already_existed", "already_existed", "not_run"]
    db.sql("DELETE FROM idemrun.witness WHERE key LIKE '%a.sql'")
    found = follow(db, also="--reconcile --json").expect(122)
    assert statuses(found) == ["missing", "skipped", "not_run"]
    assert sorted(db.effects()) == ["a", "b"]


def test_a_key_that_was_done_with_no_witness_is_not_called_missing(db, box):
    db.write(EFFECT)
    box.run("--key", "k", "--", "psql", db.url, "-f", "a.sql").expect(0)
    line = ("--auto", "--key", "k", "--reconcile", "--json", "--", "psql", db.url, "-f", "a.sql")
    found = box.run(*line).expect(122)
    assert (found.json["status"], found.pastes, db.effects()) == ("cannot_tell", [], ["a"])
