"""--auto: a rule on a run, in a batch and in a plan."""

import json
import shutil
import textwrap

import pytest

from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, Record
from idemrun.wording import guarded_calls

from support.guarded import Guard, key
from support.programs import need

RULES = """
rules:
  - name: open
    match: tickets create
    options: [-t --title VALUE]
    identity: printf '%s\\n' "$opt_title"
    check: grep -x -e "ticket $identity" "$TARGET"
    any-output: true
    absent-on: 1
    settle: 0
"""
CREATE = ("--", "tickets", "create", "--title", "A")
TASK = ("--task", "t")


class Team:
    """A team's own tool, and its rules. FIRST and THEN are shell to run around the effect."""

    def __init__(self, box):
        self.box, self.file = box, box.work / "team.yaml"
        self.file.write_text(RULES)
        box.script("tickets", 'eval "$FIRST"; echo "ticket $3" | tee -a "$TARGET"; eval "$THEN"')

    def add(self, field):
        self.file.write_text(f"{RULES}    {field}\n")

    def run(self, *arguments, verb="run", **env):
        return self.box.run(verb, "--rules", self.file, *arguments, env=env)

    def plan(self, text, *options, **env):
        (self.box.work / "plan.yaml").write_text(textwrap.dedent(text))
        return self.run("--plan", "plan.yaml", *options, verb="batch", **env)


@pytest.fixture
def team(box):
    return Team(box)


def test_a_run_and_a_guarded_call_are_one_action(box, team):
    assert team.run(*TASK, *CREATE, verb="key").stdout == key("open", "A") + "\n"
    assert team.run(*TASK, *CREATE).expect(0).stdout == "ticket A\n"
    assert "already done" in Guard(box, RULES).run("tickets create -t A").expect(0).stderr
    again = team.run("--", shutil.which("tickets", path=box.env["PATH"]), "create", "-tA",
                     IDEMRUN_TASK="t").expect(0)  # fmt: skip
    assert "already done" in again.stderr and "warning" not in again.stderr
    assert box.lines() == ["ticket A"]


def test_only_a_unique_rule_runs_without_a_task(box, team):
    assert "needs --task TASK or --key KEY" in team.run(*CREATE).expect(125).stderr
    team.add("unique: true")
    assert team.run("--json", *CREATE).expect(0).json["key"].startswith("open:A:")
    shutil.rmtree(box.ledger)
    assert team.run("--json", *CREATE).expect(0).json["status"] == "already_existed"
    assert box.effects() == 1


def test_a_command_that_no_rule_matches_is_refused(box, team):
    for options in ((), TASK, ("--auto", "--key", "k")):
        said = team.run(*options, *box.effect()).expect(125).stderr
        assert "no rule matches" in said and "tickets create, gh pr create" in said
    assert "--key KEY" in team.run("--", "curl", "--version").expect(125).stderr
    assert box.effects() == 0


def test_a_failure_has_its_check_asked_at_once(box, team):
    team.run(*TASK, *CREATE, FIRST="exit 3").expect(3)
    assert box.record(key("open", "A"))["state"] == "cleared"
    once = "test -e tried || { touch tried; exit 3; }"
    found = team.run(*TASK, "--tries", "2", *CREATE, FIRST=once, THEN="exit 4").expect(0)
    assert "the check found its effect" in found.stderr
    assert box.effects() == 1


def test_the_line_replaces_the_rules_check_and_id(box, team):
    team.add("id-regex: (ticket)")
    # The rule's any-output would read this silent "there" as "absent".
    there = team.run("--auto", "--key", "a", "--check", "true", "--json", *CREATE).expect(0)
    assert there.json["status"] == "already_existed"
    made = team.run("--auto", "--key", "b", "--id-regex", " (.)", "--print-id", *CREATE)
    assert made.expect(0).stdout == "A\n"


def test_under_a_named_key_absent_says_nothing_of_another_call(box, team):
    team.run("--key", "k", *CREATE, THEN="exit 1").expect(1)
    assert "has changed" in team.run("--auto", "--key", "k", *CREATE[:-1], "B").expect(122).stderr
    team.run("--auto", "--key", "k", *CREATE).expect(0)
    assert box.lines() == ["ticket A"]


def test_doubt_offers_auto_only_if_a_rule_could_check(box, team):
    assert "add --auto" in team.run("--key", "k", *CREATE, THEN="exit 1").expect(1).stderr
    assert "add --auto" in team.run("--key", "k", *CREATE).expect(122).stderr
    assert "add --auto" in team.plan("steps: [{key: k, run: tickets create}]").expect(122).stderr
    assert "--auto" not in team.run("--key", "k", *box.effect()).expect(122).stderr


def test_a_run_inside_a_guard_of_the_same_task(box, team):
    run = f"idemrun --rules {team.file} --task t -- tickets create -t"
    guard = Guard(box, RULES, options="--once open")
    guard.run(f"{run} A; {run} A").expect(0)
    guard.run(f"{run} B").expect(121)
    assert box.lines() == ["ticket A"]


def test_a_rule_that_is_allowed_once(box, team):
    team.add("once: true")
    team.run(*TASK, *CREATE).expect(0)
    assert "allowed once" in team.run(*TASK, *CREATE[:-1], "B").expect(0).stderr
    assert box.lines() == ["ticket A"]


def test_a_call_after_the_one_allowed_promises_only_output_that_was_kept():
    def told(output):
        first = Outcome(Status.SKIPPED, "k", Record("k", DONE, "k", output=output))
        return " ".join(guarded_calls.allowed_once(first, "open"))

    assert "Its output is that of the first call" in told(b"7\n")
    assert "has no output of the first call" in told(None)


def test_a_dry_run_shows_the_rule(box, team):
    shown = team.run(*TASK, "--dry-run", *CREATE).expect(0).stdout
    assert "rule:       open\n" in shown and "check:      absent\n" in shown
    assert box.effects() == 0


def test_an_opt_in_rule_is_off_under_guard_until_it_is_named(box, team):
    text = f"{RULES}    opt-in: true\n"
    guards = (
        Guard(box, text, "off"),
        Guard(box, text, "named", "--once open"),
        Guard(box, f"{text}    enabled: true\n", "enabled"),
    )
    for guard, title in zip(guards, "ABC", strict=True):
        guard.run(f"tickets create -t {title}; tickets create -t {title}").expect(0)
    assert box.lines() == ["ticket A", "ticket A", "ticket B", "ticket C"]


def test_items_and_rows(box, team):
    team.run(*TASK, "A", "B", *CREATE[:-1], "{item}", verb="batch", THEN="exit 1").expect(0)
    (box.work / "rows.csv").write_text("title\nB\nC\n")
    rows = (*TASK, "--rows", "rows.csv", "--report", "out.jsonl")
    team.run(*rows, *CREATE[:-1], "{title}", verb="batch").expect(0)
    report = map(json.loads, (box.work / "out.jsonl").read_text().splitlines())
    assert [(row["idemrun_key"], row["idemrun_status"]) for row in report] == [
        (key("open", "B"), "skipped"),
        (key("open", "C"), "created"),
    ]
    for listed in (("D", "E"), ("--rows", "rows.csv")):
        assert "share one key" in team.run(*TASK, *listed, *CREATE, verb="batch").expect(125).stderr
    assert box.effects() == 3


def test_a_step_of_a_plan_is_read_when_its_turn_comes(box, team):
    plan = """
        steps:
          - {name: make, key: make, run: touch B.txt; echo A}
          - task: t
            run: tickets create --title "$IDEMRUN_ID_MAKE"  # an earlier step's id
          - {key: file, auto: true, run: tickets create --title *.txt}
    """
    team.plan(plan, THEN="exit 1").expect(0)
    shutil.rmtree(box.ledger)
    team.plan(plan).expect(0)
    assert box.lines() == ["ticket A", "ticket B.txt"]


def test_adding_auto_to_a_step_in_doubt_is_no_change_to_it(box, team):
    plan = "steps: [{task: t, step: s, run: tickets create -t A}]"
    team.plan(plan, FIRST="exit 1").expect(1)
    assert "warning" not in team.plan(plan, "--auto").expect(0).stderr
    assert "warning" not in team.plan(plan).expect(0).stderr
    assert box.effects() == 1


def test_items_may_not_share_the_file_that_shows_their_effect(box, team):
    options = (*TASK, "--creates", box.work / "made", "A", "B")
    refused = team.run(*options, *CREATE[:-1], "{item}", verb="batch").expect(125)
    assert "would be taken for done" in refused.stderr


def test_curl_is_judged_as_a_request(box):
    need("curl")
    curl = ("--", "curl", "-s", "-d", "x", "http://127.0.0.1:9/")
    shown = box.run("--auto", "--key", "k", "--dry-run", *curl).expect(0).stdout
    assert "success:    an HTTP 2xx reply" in shown


@pytest.mark.parametrize(
    "run",
    ["tickets create -t A; true", "tickets create -t $(date)", 'tickets create -t "$(date)"', "ls"],
)
def test_a_plan_is_refused_whole_if_a_step_is_not_one_known_command(box, team, run):
    first = "{task: t, run: tickets create -t A}"
    said = team.plan(f"steps:\n- {first}\n- task: t\n  run: {run}\n").expect(125).stderr
    assert "plan.yaml:3" in said
    assert box.effects() == 0
