"""Batches that are YAML plans."""

import pytest

from support.git import git, make_checkout

RELEASE = """\
defaults:
  settle: 0
  any-output: true
steps:
  - name: branch
    key: branch
    check: git branch --list release --format '%(refname:short)'
    run: |
      at branch-before; git branch release; echo branch >> "$TARGET"; at branch-after
      echo release
  - name: pushed-commit
    key: push
    check: git ls-remote origin "refs/heads/$IDEMRUN_ID_BRANCH"
    id-regex: '[0-9a-f]{40}'
    run: |
      at push-before; git push -q origin "$IDEMRUN_ID_BRANCH"; echo push >> "$TARGET"
      at push-after; git rev-parse "$IDEMRUN_ID_BRANCH"
  - key: request
    check: curl -fsS "$API"
    run: |
      at request-before; curl -fsS -d "$IDEMRUN_ID_BRANCH@${IDEMRUN_ID_PUSHED_COMMIT}" "$API"
      at request-after
"""


def run_plan(box, text, *options):
    (box.work / "plan.yaml").write_bytes(text.encode())
    return box.run("batch", "--plan", "plan.yaml", *options)


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("step", ["branch", "push", "request"])
def test_a_plan_killed_at_each_point_resumes_with_the_right_ids(box, api, step, side):
    make_checkout(box)
    gate = box.gate()
    box.script("at", f'if [ "$1" = "$STOP_AT" ]; then {gate.shell}; fi')
    box.env["API"] = api.url
    (box.work / "plan.yaml").write_text(RELEASE)
    process = box.start("batch", "--plan", "plan.yaml", env={"STOP_AT": f"{step}-{side}"})
    gate.wait()
    process.crash()
    run_plan(box, RELEASE).expect(0)
    run_plan(box, "\ufeff" + RELEASE.replace("\n", "\r\n"), "--strict").expect(0)
    assert box.lines() == ["branch", "push"]
    assert api.bodies == [f"release@{git(box, 'rev-parse', 'HEAD')}"]


def test_scalars_stay_text_and_a_list_needs_no_shell(box):
    plan = "steps:\n- {key: 0089, run: [printf, '%s ', no, 1e3, 010, ~, $HOME, 2026-01-01]}"
    assert run_plan(box, plan).expect(0).stdout == "no 1e3 010 ~ $HOME 2026-01-01 "
    assert box.record("0089")["state"] == "done"


def test_a_step_overrides_the_command_line_which_overrides_the_defaults(box):
    plan = """
defaults: {task: t, note: default, check-timeout: 5, verify: yes, keep-command: true}
steps:
  - {key: a, run: "true"}
  - {key: b, run: "true", note: own, keep-command: no}
  - {step: c, run: "true"}
"""
    run_plan(box, plan, "--note", "given").expect(0)
    assert (box.record("a")["note"], "command" in box.record("a")) == ("given", True)
    assert (box.record("b")["note"], "command" in box.record("b")) == ("own", False)
    assert len(list(box.ledger.glob("t-c-*"))) == 1


def test_a_step_does_not_run_with_a_blank_in_place_of_an_id(box):
    plan = """
steps:
  - {name: first, key: a, check: "true", run: echo 7}
  - {key: b, run: 'echo "${IDEMRUN_ID_FIRST:-none}" >> "$TARGET"'}
  - {key: c, run: 'echo "$IDEMRUN_ID_FIRST" >> "$TARGET"'}
"""
    stopped = run_plan(box, plan).expect(125)
    assert "the key a has no id" in stopped.stderr
    box.sh(f"{stopped.pastes[0]} 7").expect(0)
    run_plan(box, plan).expect(0)
    assert box.lines() == ["none", "7"]


def test_one_key_in_two_ledgers_is_two_actions(box):
    step = '- {key: k, run: echo x >> "$TARGET", ledger: %s}\n'
    run_plan(box, "steps:\n" + step % (box.root / "a") + step % (box.root / "b")).expect(0)
    assert box.effects() == 2


def test_an_id_that_no_variable_can_hold_is_no_id(box):
    box.ledger.mkdir()
    box.path("a").write_text('remoteId: "a\\0b"')
    plan = "steps:\n- {name: a, key: a, run: x}\n- {key: b, run: echo $IDEMRUN_ID_A}"
    assert "has no id" in run_plan(box, plan).expect(125).stderr


def test_a_dry_run_asks_no_check_that_lacks_its_id(box):
    plan = """
steps:
  - {name: first, key: a, run: echo 7}
  - {key: b, check: 'echo "[$IDEMRUN_ID_FIRST]" >> "$TARGET"', run: "true"}
"""
    shown = run_plan(box, plan, "-n").expect(0).stdout
    assert "a: would run\n  bash -c 'echo 7'\nb: would ask its check" in shown
    assert box.effects() == 0
    assert not box.ledger.exists()


GOOD = 'steps:\n- name: first\n  key: a\n  run: echo x >> "$TARGET"\n'
BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{before}'] * 10)}]\n"
    for before, name in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("rest", "line", "cause"),
    [
        ("- key: b\n  run: x\n  chekc: y", 7, "'chekc' in a step; did you mean 'check'?"),
        ("- key: b\n  run: x\n  no_effect_on: 7", 7, "did you mean 'no-effect-on'?"),
        ("default:\n  wait: 1", 5, "did you mean 'defaults'?"),
        ("defaults:\n  timeout: soon", 6, "expected a duration"),
        ("- key: b", 5, "no `run:`"),
        ("- key: b\n  run: []", 6, "run is empty"),
        ("- key: b\n  run: {a: b}", 6, "run must be text"),
        ("- key: b\n  run: echo 'open", 6, "run is not valid shell"),
        ("- key: b\n  run: x\n  check: if", 7, "check is not valid shell"),
        ("- key: b\n  run: [echo, $IDEMRUN_ID_FIRST]", 6, "no shell expands"),
        ("- key: b\n  run: echo $IDEMRUN_ID_FRIST", 6, "no earlier step has that name"),
        ("- key: b\n  run: x\n  strict: maybe", 7, "true or false"),
        ("- key: b\n  run: x\n  name: FIRST", 7, "also gives $IDEMRUN_ID_FIRST"),
        ("- key: b\n  run: x\n  name: a b", 7, "use letters"),
        ("- key: b\n  run: x\n  key: c", 7, "given twice"),
        ("- key: b\n  run: x\n  ledger: here", 5, "relative path"),
        ("- key: a\n  run: other", 5, "also that of plan.yaml:2"),
        ("- run: x", 5, "no key"),
        ("- just text", 5, "must be a mapping"),
        ("- key: b\n\trun: x", 6, "a tab or a no-break space"),
        ("- key:\xa0b\n  run: x", 6, "a tab or a no-break space"),
        ("- key: b\n  run: *none", 6, "no anchor"),
        ("- key: b\n  run: " + "[" * 5000, 6, "nested deeper"),
        (BOMB, 10, "aliases expanded"),
        ("- &s {key: b, run: x}\n" + "- *s\n" * 10_000, 5, "limit of 10000 steps"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_mistake_is_reported_with_its_line_before_anything_runs(box, rest, line, cause):
    refused = run_plan(box, GOOD + rest).expect(125)
    assert refused.stderr.startswith(f"idemrun: plan.yaml:{line}: ")
    assert cause in refused.stderr
    assert box.effects() == 0


def test_an_empty_or_endless_plan(box):
    assert "is empty" in run_plan(box, "# nothing\n").expect(125).stderr
    assert "8 MiB" in box.run("batch", "--plan", "/dev/zero").expect(125).stderr
