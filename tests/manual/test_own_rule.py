"""The rule that idemrun-guard(7) shows for a program of your own, taken from the page."""

import pytest

from support.pages import examples

RULE, LINE = examples("idemrun-guard.7")["A program of your own"]


@pytest.mark.parametrize(("stored", "title"), [(True, "Fix the login"), (False, "Login is broken")])
def test_a_reworded_restart_makes_one_ticket(box, stored, title):
    def tickets(create):
        box.script("tickets", f'case $1 in list) cat "$TARGET";; create) {create};; esac')

    store, gate = 'echo "$3" >> "$TARGET"', box.gate()
    box.target.touch()
    (box.work / "tickets.yaml").write_text(f"{RULE}    settle: 0\n")
    (box.work / "agent").symlink_to(box.script("agent", 'tickets create --title "$title"'))
    tickets(f"{store}; {gate.shell}" if stored else gate.shell)
    first = box.spawn("sh", "-c", LINE, env={"title": "Fix the login"})
    gate.wait()
    first.crash()
    tickets(store)
    for reworded in ("Login is broken", "Repair logging in"):
        box.call("sh", "-c", LINE, env={"title": reworded}).expect(0)
    assert box.target.read_text() == f"{title}\n"
