"""The rule that idemrun-guard(7) shows for a program of your own, taken from the page."""

import pytest

from support.pages import examples

RULE, LINE = examples("idemrun-guard.7")["A program of your own"]
STORE = 'echo "$TICKETS_LABEL:$3" >> "$TARGET"'
OLDER = "another-task:Fix the login\n"


def tickets(box, create):
    listing = """awk -F: -v label="$3" '$1 == label {print NR}' "$TARGET" """
    box.script("tickets", f"case $1 in list) {listing};; create) {create};; esac")


def crash_in_the_call(box, rule, stored):
    gate = box.gate()
    box.target.write_text(OLDER)
    (box.work / "tickets.yaml").write_text(rule)
    (box.work / "agent").symlink_to(box.script("agent", 'tickets create --title "$title"'))
    tickets(box, f"{STORE}; {gate.shell}" if stored else gate.shell)
    first = box.spawn("sh", "-c", LINE, env={"title": "Fix the login"})
    gate.wait()
    first.crash()
    tickets(box, STORE)


@pytest.mark.parametrize(("stored", "title"), [(True, "Fix the login"), (False, "Login is broken")])
def test_a_reworded_restart_makes_one_ticket(box, stored, title):
    crash_in_the_call(box, f"{RULE}    settle: 0\n", stored)
    for reworded in ("Login is broken", "Repair logging in"):
        box.call("sh", "-c", LINE, env={"title": reworded}).expect(0)
    assert box.target.read_text() == f"{OLDER}fix-login:{title}\n"


def test_without_its_check_a_restart_stops(box):
    crash_in_the_call(box, "".join(RULE.splitlines(keepends=True)[:-3]), stored=True)
    box.call("sh", "-c", LINE, env={"title": "Login is broken"}).expect(122)
    assert box.target.read_text() == f"{OLDER}fix-login:Fix the login\n"


def test_outside_guard_the_check_cannot_tell(box):
    box.target.write_text(OLDER)
    (box.work / "tickets.yaml").write_text(RULE)
    tickets(box, STORE)
    call = ("tickets", "create", "--title", "a")
    box.run("--rules", "tickets.yaml", "--task", "t", "--", *call).expect(121)
    assert box.target.read_text() == OLDER
