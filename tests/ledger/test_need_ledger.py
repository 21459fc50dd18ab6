"""A ledger that is not the one that was meant: new, thrown away, or in another directory."""

import pytest

from support.programs import need

NEED = ("--need-ledger", "-k", "k")


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("making", [("doctor",), ("-k", "other", "--", "true")])
def test_need_ledger_wants_a_record_or_doctors_mark(box, shared, making):
    if shared:
        box.call(need("git"), "init", "-q", "--bare", box.ledger).expect(0)
        box.env["IDEMRUN_LEDGER"] = f"git+file://{box.ledger}"
    for line in (NEED, (*NEED, "--dry-run"), ("batch", "--need-ledger", "-k", "{item}", "a")):
        assert "there is no ledger" in box.run(*line, *box.effect()).expect(125).stderr
    assert box.ledger.exists() == shared
    box.run(*making).expect(0)
    box.run(*NEED, *box.effect()).expect(0)
    assert box.effects() == 1


def test_an_empty_mount_point_is_no_ledger_until_the_line_is_pasted(box):
    box.ledger.mkdir()
    box.sh(box.run(*NEED, *box.effect()).expect(125).pastes[0]).expect(0)
    box.run(*NEED, *box.effect()).expect(0)
    assert box.effects() == 1


@pytest.mark.parametrize(
    "line", [("-qk", "k"), ("batch", "-qk", "{item}", "a"), ("guard", "--task=t")]
)
def test_the_default_ledger_on_a_ci_runner_gets_a_warning(box, line):
    runner = {"CI": "true", "IDEMRUN_LEDGER": None}
    assert "thrown away" in box.run(*line, "--", "true", env=runner).expect(0).stderr
    assert box.run(*line, "--", "true", env={"CI": "true"}).expect(0).stderr == ""


@pytest.mark.parametrize(
    ("line", "warns"),
    [
        ("--auto --key k -- psql -c SELECT", False),
        ("batch --auto --key {item} a b -- psql -c SELECT", False),
        ("batch a b -- twine upload {item}", False),
        ("batch a b -- npm publish {item}", False),
        ("batch --plan witnessed.yaml", False),
        ("--key k -- psql -c SELECT", True),
        ("--auto --key k --check false -- psql -c SELECT", True),
        ("batch --auto --key {item} a b -- npm publish {item}", True),
        ("batch --plan mixed.yaml", True),
    ],
)
def test_no_warning_where_the_target_makes_a_lost_ledger_harmless(box, line, warns):
    for program in ("psql", "npm", "twine"):
        box.script(program, "exit 2")
    plan = "steps:\n- {name: a, key: a, auto: true, run: psql -c SELECT}\n"
    (box.work / "witnessed.yaml").write_text(plan)
    (box.work / "mixed.yaml").write_text(plan + "- {name: b, key: b, run: date}\n")
    ran = box.run(*line.split(), env={"CI": "true", "IDEMRUN_LEDGER": None})
    assert ("thrown away" in ran.stderr) == warns


def test_the_hint_for_a_relative_ledger_names_the_one_that_is_in_use(box):
    used, below = box.work / ".ledger", box.work / "posts/drafts"
    (below / ".ledger").mkdir(parents=True)
    box.run("-k", "k", "--ledger", used, *box.effect()).expect(0)
    hint = box.run("-k", "k", "--ledger", ".ledger", *box.effect(), cwd=below).expect(125).stderr
    assert f"use {used}," in hint
    assert str(below) not in hint
