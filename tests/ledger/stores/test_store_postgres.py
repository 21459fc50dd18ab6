"""What is particular to PostgreSQL: its table, roles, passwords and connections."""

import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from ruamel.yaml import YAML

import idemrun
from idemrun.core.errors import Refused
from idemrun.ledger.places import open_ledger
from idemrun.ledger.postgres import connection
from idemrun.ledger.postgres.postgres_backend import TABLE
from idemrun.ledger.shared.backend import Blob

from support import postgres_servers, proxy
from support.gate import PATIENCE
from support.ledgers import SUFFIX, on
from support.pages import examples
from support.postgres_servers import PASSWORD
from support.sandbox import until

EVERY_COMMAND = (["show", "k"], ["status"], ["doctor"], ["prune", "--older-than", "0"])


@on("direct", "pgbouncer")
def test_hosts_that_race_from_an_empty_database_make_one_effect(box, ledger, scale):
    """They are held up making the table until all are there, and then again in their checks."""
    hosts = [ledger.host(f"host{n}") for n in range(scale(4, full=16))]
    gates = [box.gate() for _ in hosts]
    waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND wait_event_type = 'Lock'"
    with postgres_servers.connect(ledger.server.port, ledger.database) as rival:
        rival.execute("BEGIN; CREATE SCHEMA idemrun")
        racers = [
            host.start(
                *("-k", "k", "--wait", "5m", "--check-timeout", "5m"),
                *("--check", f"{gate.shell}; exit 1", *box.effect()),
            )
            for host, gate in zip(hosts, gates, strict=True)
        ]
        until(lambda: len(ledger.sql(waiting, [ledger.database])) >= 4)  # PgBouncer's whole pool
        rival.execute("ROLLBACK")
    for gate in gates:
        gate.wait()
    for gate in gates:
        gate.open()
    assert [racer.finish().expect(0).stdout for racer in racers] == ["id-1\n"] * len(hosts)
    assert box.effects() == 1


def a_role(ledger, *grants):
    """The URL for a new role that has only these."""
    name = f"r{os.urandom(8).hex()}"
    ledger.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'")
    for grant in grants:
        ledger.sql(grant.replace("TO jobs", f"TO {name}"))
    return ledger.url(f"127.0.0.1:{ledger.server.port}", name)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("ledger", "wrong", "cause"),
    [
        ("direct", "password", "password authentication failed"),
        ("pgbouncer", "password", "authentication failed"),
        ("direct", "database", 'database "typo" does not exist'),
    ],
    indirect=["ledger"],
)
def test_a_wrong_login_is_named(box, ledger, wrong, cause):
    right = ledger.secrets[1] if wrong == "password" else ledger.database
    place = ledger.given.replace(right, "hush-wrong" if wrong == "password" else "typo")
    refused = box.run("-k", "k", "--json", "--ledger", place, *box.effect()).expect(125)
    assert cause in refused.stderr
    assert ("hush" in refused.stdout + refused.stderr, box.effects()) == (False, 0)


@on("direct")
@pytest.mark.parametrize("flaw", ["no rights", "row security"])
def test_a_role_that_may_not_see_a_record_is_not_told_that_there_is_none(box, ledger, flaw):
    assert "permission denied" in box.run("doctor", "--ledger", a_role(ledger)).expect(125).stderr
    box.run("-k", "k", *box.effect()).expect(0)
    place, cause = a_role(ledger), "permission denied"
    if flaw == "row security":
        ledger.sql("ALTER TABLE idemrun.records ENABLE ROW LEVEL SECURITY")
        place, cause = a_role(ledger, "GRANT pg_read_all_data TO jobs"), "row-level security"
    for command in (["-k", "k", *box.effect()], ["show", "k"], ["status"]):
        assert cause in box.run(*command, env={"IDEMRUN_LEDGER": place}).expect(125).stderr
    assert box.effects() == 1


@on("direct")
def test_the_manuals_table_and_grants_are_enough(box, ledger):
    (script,) = examples("idemrun-ci.7")["POSTGRESQL"]
    assert TABLE in script
    box.env["IDEMRUN_LEDGER"] = a_role(ledger, script)
    for command in (["-k", "k", *box.effect()], *EVERY_COMMAND[:3], [*EVERY_COMMAND[3], "--apply"]):
        box.run(*command).expect(0)
    assert (box.effects(), ledger.record("k")) == (1, None)


@on("direct")
def test_the_manuals_crontab_and_cronjob_make_one_effect_between_them(box, ledger):
    crontab, cronjob = examples("idemrun-ci.7")["CRON AND KUBERNETES"]
    box.script("send-invoices", box.EFFECT)
    for name in ("one", "two"):
        ledger.host(name).sh(crontab.partition("* /usr/local/bin/")[2]).expect(0)
    pod = YAML(typ="safe").load(cronjob)["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    ledger.host("pod").call(*pod["containers"][0]["command"]).expect(0)
    assert box.effects() == 1


@on("direct")
def test_a_role_that_can_only_read_can_skip_and_finds_the_table_whatever_its_path(box, ledger):
    box.run("-k", "k", *box.effect()).expect(0)
    box.env["IDEMRUN_LEDGER"] = a_role(ledger, "GRANT pg_read_all_data TO jobs")
    box.env["PGOPTIONS"] = "-c search_path="
    box.run("-k", "k", *box.effect()).expect(0)
    assert "permission denied" in box.run("-k", "new", *box.effect()).expect(125).stderr
    assert box.effects() == 1


@on("direct")
@pytest.mark.parametrize("rights", ["INSERT, DELETE", "INSERT, UPDATE"])
def test_a_role_that_could_only_begin_is_refused_before_it_does(box, ledger, rights):
    box.run("-k", "earlier", "--", "true").expect(0)
    grants = f"GRANT SELECT, {rights} ON idemrun.records TO jobs"
    box.env["IDEMRUN_LEDGER"] = a_role(ledger, "GRANT USAGE ON SCHEMA idemrun TO jobs", grants)
    for command in (["doctor"], ["-k", "k", *box.effect()]):
        assert "the role needs" in box.run(*command).expect(125).stderr
    assert (box.effects(), list(ledger.files())) == (0, [f"earlier{SUFFIX}"])


@on("direct")
def test_doctors_advice_for_cron_has_no_bare_percent_sign(box, ledger):
    advised = box.run("doctor", env={"IDEMRUN_LEDGER": ledger.given + "#a/b"}).expect(0)
    assert "#a\\%2Fb" in advised.stdout.partition("give cron")[2]


@on("direct")
def test_a_table_that_a_crash_would_empty_is_refused(box, ledger):
    ledger.plant({f"old{SUFFIX}": b"remoteId: 1\n"})
    ledger.sql("ALTER TABLE idemrun.records SET UNLOGGED")
    assert "unlogged" in box.run("-k", "k", *box.effect()).expect(125).stderr
    assert box.effects() == 0


@pytest.mark.long
def test_a_server_that_never_answers_a_connection(box):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        place = f"postgresql://jobs:hush@127.0.0.1:{deaf.getsockname()[1]}/d"
        refused = box.run("-k", "k", "--ledger", place, *box.effect()).expect(125)
    assert "no answer in 5s" in refused.stderr
    assert ("hush" in refused.stderr, box.effects()) == (False, 0)


@pytest.fixture
def deafness(monkeypatch):
    """A rule for a proxy that takes a statement and never answers."""
    monkeypatch.setattr(connection, "SILENCE", 0.3)
    over = threading.Event()
    yield lambda *_: over.wait(PATIENCE) and None
    over.set()


@on("postgres")
def test_or_a_statement(store, ledger, deafness):
    ledger.proxy.rule = deafness
    with pytest.raises(Refused, match="no answer"):
        store.read("k")


@on("postgres")
@pytest.mark.parametrize("how", ["closed", "forgotten"])
def test_an_idle_connection_may_have_gone_stale(store, ledger, deafness, how):
    store.backend.vet()
    stale = iter([proxy.gone if how == "closed" else deafness])
    ledger.proxy.rule = lambda *both: next(stale, proxy.passing)(*both)
    store.backend.put({"k": Blob(None, b"1")})
    assert ledger.files() == {"k": b"1"}


def connections(ledger):
    ours = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND application_name = 'idemrun'"
    return len(ledger.sql(ours, [ledger.database]))


@on("direct")
def test_threads_share_a_store_and_closing_it_leaves_no_connection(store, ledger):
    def count_to_20(name, blob=Blob()):  # noqa: B008
        for number in range(1, 21):
            blob = store.backend.put({name: Blob(blob.version, b"%d" % number)})[name]
            assert store.backend.get([name])[name].data == b"%d" % number

    store.backend.vet()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count_to_20, "abcdefgh"))
    assert ledger.files() == dict.fromkeys("abcdefgh", b"20")
    assert connections(ledger) > 0
    store.close()
    until(lambda: connections(ledger) == 0)


@on("direct")
def test_a_forked_child_leaves_its_parents_connection_alone(box, ledger):
    script = """
import os
from idemrun.ledger.places import open_ledger
store = open_ledger(None).store
def server_pid():
    return store.backend._link.ask("SELECT pg_backend_pid()")
own = server_pid()
if os.fork() == 0:
    raise SystemExit(server_pid() == own)
assert os.wait()[1] == 0 and server_pid() == own
"""
    box.call(sys.executable, "-c", script).expect(0)


@on("direct")
def test_a_store_stays_with_its_database_when_the_variables_change(store, ledger, monkeypatch):
    ledger.plant({f"k{SUFFIX}": b"remoteId: 1\n"})
    monkeypatch.setenv("PGDATABASE", ledger.database)
    with closing(open_ledger(ledger.given.rpartition("/")[0])) as opened:
        monkeypatch.setenv("PGDATABASE", "postgres")
        assert opened.store.read("k").remote_id == "1"


@on("direct")
def test_keys_and_names_stay_text_and_each_name_is_a_ledger(box, ledger):
    odd = "'); DROP TABLE idemrun.records; -- $1 %s {names} \\ é"
    for name in ("", "#a", "#A", f"#{odd}") * 2:
        box.run("-k", odd, "--ledger", ledger.given + name, *box.effect()).expect(0)
    assert box.effects() == 4
    assert (odd,) in ledger.sql("SELECT ledger FROM idemrun.records")
    box.run("prune", "--older-than", "0", "--apply", "--ledger", ledger.given + "#a").expect(0)
    assert box.run("status", "--json").expect(0).json["totals"]["done"] == 1
    assert len(ledger.sql("SELECT 1 FROM idemrun.records")) == 3


@on("direct")
@pytest.mark.parametrize("how", ["URL", "query", "PGPASSWORD", ".pgpass", "socket"])
def test_a_password_is_used_wherever_libpq_finds_it_and_never_shown(box, ledger, how):
    if how != "URL":
        box.env["IDEMRUN_LEDGER"] = ledger.place
    if how == "query":
        box.env["IDEMRUN_LEDGER"] += f"?password={ledger.secrets[1]}"
    elif how == ".pgpass":
        (box.home / how).write_text(f"127.0.0.1:*:*:jobs:{PASSWORD}\n")
        (box.home / how).chmod(0o600)
    elif how != "URL":
        box.env["PGPASSWORD"] = PASSWORD
    if how == "socket":
        where = {"HOST": ledger.server.directory, "PORT": ledger.server.port, "USER": "jobs"}
        box.env |= {f"PG{name}": str(value) for name, value in where.items()}
        box.env |= {"PGDATABASE": ledger.database, "IDEMRUN_LEDGER": "postgresql://"}
    failed = box.run("-k", "k", "--json", *box.effect("exit 3")).expect(3)
    said = [failed, box.run("status").expect(122), box.sh(failed.pastes[0]).expect(0)]
    said += (box.run(*command).expect(0) for command in EVERY_COMMAND)
    said.append(box.run("copy", "--from", box.env["IDEMRUN_LEDGER"], "--to", box.ledger).expect(0))
    assert ledger.record("k")["state"] == "done"
    assert "hush" not in f"{said} {ledger.files()}"


@on("direct")
def test_nor_by_a_slip_on_the_command_line(box, ledger):
    url = ledger.given
    (box.work / "plan.yaml").write_text(f"ledger: [{url}]\nsteps: [{{key: k, run: 'true'}}]\n")
    for line in (
        *([url], ["doctor", url], ["copy", url, url], ["status", f"--ledgr={url}"]),
        *(["--ledger", url, "-k", "k", "true"], ["-k", "k", url, "--", "true"]),
        *(["guard", "--ledger", url, "true"], ["copy", "--from", url, "--to", url]),
        *(["batch", "--plan", "plan.yaml"], ["show", url], ["resolve", url, "--done"]),
    ):
        refused = box.run(*line).expect(125)
        assert "hush" not in refused.stdout + refused.stderr


@on("direct")
def test_a_guarded_call_finds_the_guards_ledger_whatever_variables_it_has(box, ledger):
    box.script("post", box.EFFECT)
    (rules := box.root / "rules.yaml").write_text("rules:\n  - {name: post, match: post}\n")
    place, variables = ledger.given.rpartition("/")[0], {"PGDATABASE": ledger.database}
    agent = "post; PGDATABASE=postgres post; post again"
    guard = ("guard", "--task", "t", "--rules", rules, "--ledger", place)
    ran = box.run(*guard, "--", "sh", "-c", agent, env={**variables, "IDEMRUN_LEDGER": None})
    assert (box.effects(), len(ledger.files())) == (2, 2)
    assert "hush" not in ran.expect(0).stderr


@on("postgres")
def test_status_fetches_no_settled_record_unless_it_was_edited(box, ledger):
    for key in ("one", "two", "edited"):
        box.run("-k", key, "--", "echo", f"id-of-{key}").expect(0)
    box.run("-k", "doubt", "--", "false").expect(1)
    box.run("resolve", "two", "--not-done", "--force").expect(0)
    box.run("doctor").expect(0)
    box.run("-k", "k", "--ledger", ledger.given + "#other", "--", "true").expect(0)
    name = f"edited{SUFFIX}"
    ledger.plant({name: ledger.files()[name].replace(b'state: "done"', b'state: "failed"')})
    ledger.proxy.replies.clear()
    totals = box.run("status", "--json").expect(122).json["totals"]
    assert {name: n for name, n in totals.items() if n} == {"done": 1, "cleared": 1, "in_doubt": 2}
    fetched = b"".join(ledger.proxy.replies)
    assert [key for key in (b"one", b"two", b"edited") if b"id-of-" + key in fetched] == [b"edited"]


def test_without_psycopg_the_extra_is_named(box):
    hidden = "import sys; sys.modules['psycopg'] = None; import idemrun.__main__ as m; m.main()"
    line = ("-k", "k", "--ledger", "postgresql://jobs:hush@db.invalid/d", *box.effect())
    refused = box.call(sys.executable, "-c", hidden, *line).expect(125)
    assert "idemrun[postgres]" in refused.stderr
    assert ("hush" in refused.stderr, box.effects()) == (False, 0)


@on("direct", "pgbouncer")
def test_the_python_api_from_many_threads_and_across_a_lost_connection(box, ledger, store):
    def effect(key):
        with box.target.open("a") as target:
            target.write(f"{key}\n")
        return key

    def once(key):
        return api.run(key, lambda: effect(key), wait=PATIENCE)

    api, keys = idemrun.Ledger(ledger.given), list("abcd")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(once, keys * 4)) == keys * 4
    others = "FROM pg_stat_activity WHERE datname = %s AND pid <> pg_backend_pid()"
    assert ledger.sql(f"SELECT pg_terminate_backend(pid, 5000) {others}", [ledger.database])
    assert (once("a"), once("e")) == ("a", "e")
    box.run("-k", "e", *box.effect()).expect(0)
    assert (sorted(box.lines()), "hush" in repr(api)) == (list("abcde"), False)
