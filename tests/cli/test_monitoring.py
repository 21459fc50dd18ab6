"""What `status` can be made to notice, and what it tells Prometheus."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from support import ledgers, pages
from support.programs import need
from support.sandbox import IDEMRUN


def rows(result):
    return [tuple(line.split("\t")[:2]) for line in result.stdout.splitlines() if "\t" in line]


def samples(result):
    lines = (re.sub(r'ledger="(\\.|[^"\\])*",?', "", line) for line in result.stdout.splitlines())
    return {n: int(v) for n, v in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def test_a_failure_with_no_effect_needs_attention_until_it_succeeds(box):
    box.run("-k", "k", "--no-effect-on", "7", "--", "sh", "-c", "exit 7").expect(7)
    box.run("status").expect(0)
    listed = box.run("status", "--failed").expect(122)
    assert (rows(listed), "exited 7" in listed.stdout) == ([("failed", "k")], True)
    box.run("-k", "k", "--", "true").expect(0)
    assert "1 done" in box.run("status", "--failed").expect(0).stdout


def test_an_expected_key_needs_attention_unless_it_is_done(box):
    box.run("-k", "done", "--", "true").expect(0)
    box.run("-k", "cleared", "--no-effect-on", "1", "--", "false").expect(1)
    box.run("-k", "doubt", "--", "false").expect(1)
    gate = box.gate()
    box.start("-k", "running", *box.effect(gate.shell))
    gate.wait()
    alone = ("status", "--match", "nothing", "--expect")
    box.run(*alone, "done").expect(0)
    for key in ("cleared", "doubt", "running", "never ran"):
        assert rows(box.run(*alone, key).expect(122)) == [("missing", key)]
    both = box.run("status", "--expect", "doubt", "--expect", "never ran", "--json").expect(122)
    assert [(each["status"], each["key"]) for each in both.json["records"]] == [
        *(("in_doubt", "doubt"), ("missing", "never ran"), ("running", "running"))
    ]


def test_grace_moves_the_expected_period_back(box):
    month = ("--per", "month", "--tz", "UTC")
    box.run("-k", "k", *month, "--at", "2020-06", "--", "true").expect(0)
    days = (datetime.now(UTC) - datetime(2020, 6, 15, tzinfo=UTC)) // timedelta(days=1)
    box.run("status", "--expect", "k", *month, "--grace", f"{days}d").expect(0)
    late = box.run("status", "--expect", "k", *month, "--grace", f"{days - 30}d").expect(122)
    assert rows(late) == [("missing", "k-2020-07")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--expect k --grace 1h", "--grace needs --per"),
        ("--per day", "--per needs --expect"),
        ("--expect k --tz UTC", "--tz needs --per"),
        ("--json --prometheus", "cannot be given together"),
        ("--match=", "blank"),
        ("report-1", "give --match"),
    ],
)
def test_options_that_would_watch_nothing_are_refused(box, line, cause):
    assert cause in box.run("status", *line.split()).expect(125).stderr


def test_match_goes_by_the_key_and_not_by_its_file(box):
    for key in ("pay-1", "pay/é 2", 'pay/"3"', "other/pay"):
        box.run("-k", key, "--", "true").expect(0)
    for key in ("pay/4", "other"):
        box.run("-k", key, "--", "false").expect(1)
    listed = box.run("status", "--match", "pay/*").expect(122)
    assert (rows(listed), "1 in doubt, 2 done" in listed.stdout) == ([("in doubt", "pay/4")], True)
    assert rows(box.run("status", "--all", "--match", "pay-?").expect(0)) == [("done", "pay-1")]
    assert "no key matches" in box.run("status", "--match", "PAY*").expect(0).stdout
    box.run("prune", "--older-than", "0", "--match", "pay/*", "--apply").expect(0)
    left = {key for _, key in rows(box.run("status", "--all"))}
    assert left == {"pay-1", "other/pay", "pay/4", "other"}


def test_the_instructions_are_given_once_with_a_line_for_each_key(box):
    for key in ("a", "b c", "-d"):
        box.run(f"--key={key}", "--", "false").expect(1)
    listed = box.run("status").expect(122)
    assert (listed.stdout.count("If it happened"), listed.stdout.count("If it did not")) == (1, 1)
    assert [line.split()[-1] for line in listed.pastes] == ["--done"] * 3 + ["--not-done"] * 3
    box.sh(" && ".join(listed.pastes[:3])).expect(0)
    assert "3 done" in box.run("status").expect(0).stdout


def test_no_wait_never_watches_a_lease(box):
    ledger = ledgers.GitPath(box).use()
    ledger.host("gone").crash("-k", "k", "--lease", "1d")
    assert rows(box.run("status", "--no-wait").expect(0)) == [("running", "k")]
    assert "still running" in box.run("show", "k", "--no-wait").expect(0).stdout
    box.run("status", "--no-wait", "--max-age", "0").expect(122)


def test_prometheus(box):
    odd = 'a "b" \\ é'
    box.env["IDEMRUN_LEDGER"] = str(ledger := box.root / f"{odd}\n")
    box.run("-k", "night", "--per", "month", "--at", "2020-06", "--", "false").expect(1)
    record = ledger / "night-2020-06.ledger.yaml"
    record.write_text(re.sub(r'startedAt: ".*"', "startedAt: 2020-06-01", record.read_text()))
    days = (datetime.now(UTC) - datetime(2020, 6, 15, tzinfo=UTC)).days
    box.run("-k", odd, "--per", "month", "--at", "2020-06", "--", "true").expect(0)
    line = ("status", "--prometheus", "--all", "--expect", "night", "--expect", odd)
    line += ("--per", "month", "--grace", f"{days}d")
    found = samples(printed := box.run(*line).expect(0))
    assert box.call(need("promtool"), "check", "metrics", input=printed.raw) == (0, b"", "")
    assert found['idemrun_keys{state="in_doubt"}'] == found['idemrun_keys{state="done"}'] == 1
    assert found['idemrun_expected_done{key="night"}'] == 0
    assert found[r'idemrun_expected_done{key="a \"b\" \\ é"}'] == 1
    age = time.time() - datetime(2020, 6, 1, tzinfo=UTC).timestamp()
    assert found["idemrun_oldest_doubt_age_seconds{}"] == pytest.approx(age, abs=300)
    assert found["idemrun_needs_attention{}"] == 1
    box.run("-k", "one more", "--", "false").expect(1)
    assert samples(box.run(*line)).keys() == found.keys()


RULE_TEST = """
rule_files: [rules.yml]
tests:
- interval: 1m
  input_series:
  - {series: 'idemrun_needs_attention', values: 0x59 1x60}
  - {series: 'idemrun_status_timestamp_seconds', values: 0+60x60 3600x60}
  promql_expr_test:
  - {expr: 'count(ALERTS)', eval_time: 50m, exp_samples: []}
  - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 119m, exp_samples: [{value: 2}]}
"""


def test_the_manuals_monitor(box):
    crontab, rules = pages.examples("idemrun-operator.7")["Prometheus"]
    (box.home / "metrics").mkdir()
    box.run("doctor", "--ledger", box.home / "ledger").expect(0)
    (box.home / ".local/bin").mkdir(parents=True)
    (box.home / ".local/bin/idemrun").symlink_to(IDEMRUN)
    box.sh(crontab.split(maxsplit=5)[5], cwd=box.home, env={"PATH": "/usr/bin:/bin"}).expect(0)
    written = (box.home / "metrics/idemrun.prom").read_text()
    assert re.search(r"(?m)^idemrun_needs_attention\S+ 1$", written)
    assert all(name in written for name in re.findall(r"idemrun_\w+", rules))
    (box.work / "rules.yml").write_text(rules)
    (box.work / "test.yml").write_text(RULE_TEST)
    tested = box.call(need("promtool"), "test", "rules", "test.yml")
    assert tested.status == 0, tested


@pytest.mark.parametrize("form", [(), ("--prometheus",)])
def test_an_empty_mount_point_is_not_green_with_need_ledger(box, form):
    box.ledger.mkdir()
    refused = box.run("status", "--need-ledger", *form).expect(125)
    assert (refused.stdout, "mounted" in refused.stderr) == ("", True)
    box.run("doctor").expect(0)
    box.run("status", "--need-ledger", *form).expect(0)


@pytest.mark.parametrize("more", [(), ("--all",), ("--match", "c*"), ("--match", "x")])
def test_an_expected_key_counts_once(box, more):
    gate = box.gate()
    box.run("-k", "cleared", "--no-effect-on", "1", "--", "false").expect(1)
    box.start("-k", "running", "--", "sh", "-c", gate.shell)
    gate.wait()
    line = ("status", "--json", "--expect", "cleared", "--expect", "running", *more)
    totals = box.run(*line).expect(122).json["totals"]
    assert {state: count for state, count in totals.items() if count} == {"missing": 2}


def test_a_roster_is_not_counted(box):
    box.script("deploy", "true")
    (box.work / "rules.yaml").write_text("rules: [{name: deploy, match: deploy}]")
    box.run("guard", "--task", "t", "--serial", "--rules", "rules.yaml", "--", "deploy").expect(0)
    box.run("-k", "duty-roster", "--no-effect-on", "1", "--", "false").expect(1)
    assert len(list(box.ledger.glob("*-roster.*yaml"))) == 2
    for more, cleared in (((), 1), (("--all",), 1), (("--match", "d*"), 1), (("--match", "t*"), 0)):
        assert box.run("status", "--json", *more).json["totals"]["cleared"] == cleared
