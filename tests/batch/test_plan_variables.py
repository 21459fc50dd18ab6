"""Plans with `vars:`, and steps that always run."""

import json
import signal

import pytest

from support.sheets import report, save

VARS = "vars:\n  version:\n  channel: stable\nsteps:\n"
SAY = 'run: echo "$IDEMRUN_VAR_VERSION" >> "$TARGET"'


def run_plan(box, text, *options, **variables):
    save(box, "plan.yaml", text)
    given = (f"--var={name}={value}" for name, value in variables.items())
    return box.run("batch", "--plan", "plan.yaml", *given, *options)


@pytest.mark.parametrize("identity", ["", "content: same", "content: for {version}"])
def test_a_derived_key_holds_the_variables_that_its_step_names(box, identity):
    plan = f"{VARS}- task: t\n  step: s\n  {SAY}\n  {identity}"
    for version, channel in (("1.1", "a"), ("1.2", "a"), ("1.1", "b")):
        run_plan(box, plan, "--strict", version=version, channel=channel).expect(0)
    assert box.lines() == ["1.1", "1.2"]


def test_a_step_gets_only_what_it_names_and_gets_it_as_text(box):
    script = "env | grep ^IDEMRUN.VAR; echo $0"
    plan = f"{VARS}- key: k\n  run: [sh, -c, '{script}', '{{Version:json}}{{{{x}}}}']"
    shown = run_plan(box, plan, VERSION="$(false){channel}=").expect(0).stdout
    assert shown == 'IDEMRUN_VAR_VERSION=$(false){channel}=\n"$(false){channel}="{x}\n'


def test_declaring_variables_changes_no_key_of_a_step_that_names_none(box):
    step = '- {task: t, step: s, run: echo x >> "$TARGET"}'
    run_plan(box, f"steps:\n{step}").expect(0)
    run_plan(box, VARS + step, "--strict", version=1).expect(0)
    assert box.effects() == 1


def test_a_done_step_whose_variables_differ_is_refused(box):
    plan = f"{VARS}- key: announce\n  {SAY}"
    run_plan(box, plan, version=1.1).expect(0)
    for options in ((), ("-n",)):
        refused = run_plan(box, plan, *options, version=1.2).expect(125)
        assert "not with these values of its variables (version)" in refused.stderr
    reworded = run_plan(box, f"{plan}; true", version=1.1).expect(0)
    assert "different arguments" in reworded.stderr
    assert box.lines() == ["1.1"]


@pytest.mark.parametrize(("identity", "status"), [("task: t\n  step: s", 0), ("key: k", 125)])
def test_variables_pass_along_inside_an_id(box, identity, status):
    plan = f"""{VARS}- {{name: a, key: 'a{{version}}', run: [echo, 'v{{version}}']}}
- {{name: b, always: true, run: echo $IDEMRUN_ID_A}}
- run: echo "${{IDEMRUN_ID_B:-}}" >> "$TARGET"
  {identity}"""
    run_plan(box, plan, version=1).expect(0)
    run_plan(box, plan, version=2).expect(status)
    assert box.lines() == (["v1"] if status else ["v1", "v2"])


@pytest.mark.parametrize(
    ("field", "status"), [("note: by {channel}", 0), ("check: test -z $IDEMRUN_VAR_CHANNEL", 125)]
)
def test_a_variable_in_a_note_or_a_check_makes_no_new_action(box, field, status):
    plan = f"{VARS}- task: t\n  step: s\n  {SAY}\n  {field}"
    run_plan(box, plan, version=1, channel="a").expect(0)
    run_plan(box, plan, version=1, channel="b").expect(status)
    assert box.lines() == ["1"]


def test_absent_is_not_believed_once_an_id_has_changed(box):
    plan = """steps:
- {name: head, always: true, run: echo $HEAD}
- key: k
  settle: 0
  run: echo $IDEMRUN_ID_HEAD >> "$TARGET"; exit 9
  check: grep -qx $IDEMRUN_ID_HEAD "$TARGET"
"""
    for box.env["HEAD"], status in (("a", 9), ("b", 122), ("a", 0)):
        run_plan(box, plan).expect(status)
    assert box.lines() == ["a"]


def test_a_record_from_before_the_variables_counts_only_if_its_key_shows_them(box):
    for key in ("announce", "rel-1.1"):
        box.run("--key", key, "--", "true").expect(0)
    run_plan(box, f"{VARS}- key: rel-{{version}}\n  {SAY}", version=1.1).expect(0)
    run_plan(box, f"{VARS}- key: announce\n  {SAY}", version=1.1).expect(125)
    assert box.effects() == 0


def test_without_variables_a_plan_means_what_it_did(box):
    plan = "steps:\n- key: rel-${V}\n  run: [echo, '{version} {{x}}']"
    ran = run_plan(box, plan, "-q").expect(0)
    assert "warning: plan.yaml:2: key holds ${V}, which no shell expands" in ran.stderr
    assert ran.stdout == "{version} {{x}}\n"
    assert "declares no `vars:`" in run_plan(box, plan, V=1).expect(125).stderr


@pytest.mark.parametrize(
    ("step", "given", "cause"),
    [
        ("", "", "plan.yaml:2: version has no default; give --var version=VALUE"),
        ("", "version=", "it is blank"),
        ("", "version", "expected NAME=VALUE"),
        ("", "version=1 Version=2", "given twice"),
        ("", "verison=1", "did you mean 'version'?"),
        ("key: rel-${version}", "version=1", "plan.yaml:8: key holds ${version}"),
        ("task: t\n  step: $V", "version=1", "plan.yaml:9: step holds $V"),
        ("key: k{verison}", "version=1", "plan.yaml:7: {verison} names no variable; did you"),
        ("key: k\n  check: grep {version} f", "version=1", 'write "$IDEMRUN_VAR_VERSION"'),
        ("key: k\n  check: grep $IDEMRUN_VAR_V f", "version=1", "names no variable"),
        ("key: k\n  ledger: /l/{channel}", "version=1", "ledger is not filled in"),
        ("always: true\n  key: k", "version=1", "plan.yaml:9: a step with `always: true`"),
        ("always: true\n  check: x", "version=1", "takes no check"),
        ("key: k\n- key: j\n  run: tag v{version}", "version=1", "could run as code"),
    ],
)
def test_a_mistake_is_reported_before_anything_runs(box, step, given, cause):
    plan = f"{VARS}- key: first\n  {SAY}\n- run: x\n  {step or 'key: k'}"
    refused = run_plan(box, plan, *(f"--var={each}" for each in given.split()))
    assert cause in refused.expect(125).stderr
    assert box.effects() == 0


BUILD = """
defaults: {task: t, check: "false", keep-going: true, no-effect-on: 9}
steps:
  - {name: build, always: true, run: 'echo built >> "$TARGET"; eval "$THEN"'}
  - {key: ship, run: 'echo "ship $IDEMRUN_ID_BUILD" >> "$TARGET"'}
"""


def test_an_always_step_runs_every_time_and_leaves_no_record(box):
    box.env["THEN"] = "echo b-7"
    shown = run_plan(box, BUILD, "-n").expect(0).stdout
    assert shown.startswith("build: would run, as it does every time\n  bash -c 'echo built")
    foreseen = json.loads(run_plan(box, BUILD, "-n", "--json").stdout.splitlines()[0])
    assert (foreseen["status"], foreseen["key"], box.effects()) == ("would_run", None, 0)
    run_plan(box, BUILD).expect(0)
    printed = run_plan(box, BUILD, "--json", "--report", "out.csv").expect(0).stdout
    assert box.lines() == ["built", "ship b-7", "built"]
    assert [path.name for path in box.ledger.glob("*.yaml")] == ["ship.ledger.yaml"]
    assert json.loads(printed.splitlines()[0]) == {
        **{"status": "created", "key": None, "id": "b-7", "exit": 0, "record": None},
        **{"output": "b-7\n", "name": "build"},
    }
    assert [list(row.values())[:5] for row in report(box)] == [
        ["build", "", "created", "b-7", "0"],
        ["plan.yaml:5", "ship", "skipped", "", "0"],
    ]


@pytest.mark.parametrize(
    ("then", "status", "cause"),
    [("exit 9", 9, "nothing is in doubt"), (":", 125, "the step build printed no id")],
)
def test_nothing_ships_after_a_build_that_went_wrong(box, then, status, cause):
    box.env["THEN"] = then
    assert cause in run_plan(box, BUILD).expect(status).stderr
    assert box.lines() == ["built"]


def test_a_signal_reaches_an_always_step(box):
    gate = box.gate()
    save(box, "plan.yaml", BUILD)
    process = box.start("batch", "--plan", "plan.yaml", env={"THEN": gate.shell})
    gate.wait()
    process.terminate()
    assert "build: the command was killed by" in process.finish().expect(-signal.SIGTERM).stderr
    assert box.lines() == ["built"]
