"""A check that reads a batch's variable where that is not set."""

import pytest

from idemrun.checks.unset_variables import needed_by

from support.front_ends import EVERY, NOT_DONE, PythonFunction
from support.sheets import pay


@pytest.mark.parametrize(
    "line",
    [
        'grep "$IDEMRUN_ITEM" f',
        "grep ${IDEMRUN_ITEM} f || exit 1",
        "grep $IDEMRUN_ITEM || exit 1",
        "grep ${IDEMRUN_ITEM%.txt} f",
        "grep ${IDEMRUN_ITEM:0:3} f",
        "test $IDEMRUN_ITEM=x",
        'sudo IDEMRUN_ITEM="$IDEMRUN_ITEM" ./find',
        "jq -e 'any(env.IDEMRUN_ITEM==.to)' f",
        "jq -e 'any(.to == env.IDEMRUN_ITEM or .cc == 1)' f",
        "jq -e 'any(.to == env.IDEMRUN_ITEM)' || exit 1",
        "jq -e 'any(.to == env.IDEMRUN_ITEM)' f",
        "python -c 'find(os.environ[\"IDEMRUN_ITEM\"], 1)'",
    ],
)
def test_these_need_it(line):
    assert needed_by(line) == ("IDEMRUN_ITEM",)


@pytest.mark.parametrize(
    "line",
    [
        *(f"grep ${{IDEMRUN_ROW_A{form}x}} f" for form in (":-", "-", ":=", "=", ":+", "+", ":?")),
        ': "${IDEMRUN_VAR_A:=x}"; grep "$IDEMRUN_VAR_A" f',
        'IDEMRUN_ITEM=x; grep "$IDEMRUN_ITEM" f',
        "jq 'env.IDEMRUN_ID_A // 0' f",
        "node -p 'process.env.IDEMRUN_ITEM || \"all\"'",
        "python -c 'os.getenv(\"IDEMRUN_ITEM\", 1)'",
        "# once read $IDEMRUN_ITEM\ngrep $IDEMRUN_KEY $IDEMRUN_ITEMS $MY_IDEMRUN_ITEM",
    ],
)
def test_these_do_not(line):
    assert needed_by(line) == ()


@pytest.mark.parametrize("kind", [each for each in EVERY if each is not PythonFunction])
def test_its_absent_never_lets_a_doubt_run_again(box, kind):
    front = kind(box)
    front.crash()
    front.run(check='grep -qx "${IDEMRUN_ROW_TO%@*}" "$TARGET"', settle=0).expect(NOT_DONE)
    assert (box.effects(), front.state()) == (1, "attempting")


def test_resolve_refuses_a_rows_check_and_points_to_reconcile(box):
    box.crash("--key", "dec-ann")
    check = ("--check", 'grep -qx "$IDEMRUN_ROW_EMAIL" "$TARGET"', "--settle", 0)
    assert "--reconcile" in box.run("resolve", "dec-ann", *check).expect(125).stderr
    assert box.record("dec-ann")["state"] == "attempting"
    box.run("resolve", "dec-ann", *check, env={"IDEMRUN_ROW_EMAIL": "effect"}).expect(0)
    assert box.record("dec-ann")["state"] == "done"


def test_rows_have_no_item(box):
    refusal = pay(box, "email,amount\nann,1\n", "--check", 'grep "$IDEMRUN_ITEM" "$TARGET"')
    assert "$IDEMRUN_ITEM" in refusal.expect(125).stderr and box.effects() == 0


def test_resolve_gives_its_check_the_period_of_the_key(box):
    job = ("--", "sh", "-c", 'echo "$IDEMRUN_PERIOD" >> "$TARGET"; exit 1')
    night = ("--key", "night", "--per", "day", "--at", "2024-12-30", *job)
    box.run(*night).expect(1)
    check = ("--check", 'grep -qx "$IDEMRUN_PERIOD" "$TARGET"', "--settle", 0)
    box.run("resolve", "night-2024-12-30", *check).expect(0)
    box.run(*night).expect(0)
    assert box.lines() == ["2024-12-30"]
