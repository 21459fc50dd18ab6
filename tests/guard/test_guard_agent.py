"""An agent that words everything anew at each restart, under --once and --serial."""

import pytest

from support import released
from support.ambush import crash_at
from support.github import make_clone
from support.guarded import Guard, key, tickets
from support.pages import examples
from support.programs import need
from support.sandbox import IDEMRUN

pytest_plugins = ["support.outside"]

RULES = """
    rules:
      - name: open
        match: tickets create
        check: grep -qxF "call $*" "$TARGET"
        settle: 0s
"""


def test_the_same_call_settles_its_own_doubt_and_done_calls_replay(box):
    gate = box.gate()
    tickets(box, then=f'[ "$2" != lost ] || {gate.shell}')
    guard = Guard(box, RULES, options="--serial")
    process = guard.start("tickets create first; tickets create lost")
    gate.wait()
    guard.run("tickets create beside").expect(121)
    process.crash()
    stopped = guard.run("tickets create first; tickets create reworded").expect(122)
    assert stopped.stdout == "1\n"
    assert key("open", "a7:tickets,a6:create,a4:lost,") in stopped.stderr.splitlines()[1]
    assert "the rule open has `keep-command: true`" in stopped.stderr
    guard.run("tickets create lost; tickets create next").expect(0)
    assert box.lines() == ["call create first", "call create lost", "call create next"]


@pytest.mark.parametrize("options", ["--serial", "--once open"])
def test_a_call_that_fails_has_its_check_asked_at_once(box, options):
    box.script("tickets", '[ "$2" = typo ] || echo "call $*" >> "$TARGET"; exit 3')
    guard = Guard(box, RULES, options=options)
    assert "safe to run again" in guard.run("tickets create typo").expect(3).stderr
    assert "found its effect" in guard.run("tickets create landed").expect(0).stderr
    guard.run("tickets create reworded").expect(0)
    assert box.effects() == (2 if options == "--serial" else 1)
    box.run("status").expect(0)


@pytest.mark.parametrize("write", ["roster", "intent", "result"])
def test_a_kill_at_each_write_of_the_ledger(box, write):
    tickets(box)
    guard = Guard(box, RULES, options="--once open")
    count = ["roster", "intent", "result"].index(write) + 1
    calls = "rename,renameat,renameat2"
    kill = (
        f"{need('strace')} -fqq -o /dev/null -e {calls} -e inject={calls}:signal=KILL:when={count}"
    )
    assert guard.run(f"{kill} tickets create first").status != 0
    assert box.effects() == (write == "result")
    guard.run("tickets create reworded").expect(122 if write == "result" else 0)
    guard.run("tickets create first; tickets create again").expect(0)
    assert box.effects() == 1


def test_a_stop_shows_the_call_to_repeat_if_it_was_kept(box):
    tickets(box, then="exit 3")
    rule = "name: open, match: tickets, once: true, keep-command: true, settle: 0s"
    guard = Guard(box, f"""rules: [{{{rule}, check: 'test -s "$TARGET" && exit 9'}}]""")
    guard.run("tickets create first").expect(3)
    said = guard.run("tickets create reworded").expect(122).stderr
    assert "command: tickets create first" in said and "Repeat that call exactly" in said


def test_racing_rewordings_make_one_action(box, scale):
    tickets(box)
    guard = Guard(box, "rules: [{name: open, match: tickets create, once: true, wait: 2m}]")
    racers = [guard.start(f"tickets create {number}") for number in range(scale(4, full=32))]
    assert {racer.finish().expect(0).stdout for racer in racers} == {"1\n"}
    assert box.effects() == 1


def test_the_released_programs_calls_count_and_it_reads_ours(box, tmp_path_factory):
    old = released.install(tmp_path_factory.mktemp("released"))
    tickets(box)
    Guard(box, RULES, program=old).run("tickets create first").expect(0)
    assert Guard(box, RULES, options="--once open").run("tickets create again").stdout == "1\n"
    Guard(box, RULES, options="--serial").run("tickets create second").expect(0)
    assert Guard(box, RULES, program=old).run("tickets create second").stdout == "2\n"
    box.call(old, "status", "--all").expect(0)
    assert box.effects() == 2


def test_a_rule_for_a_tool_is_not_for_the_shims(box):
    tickets(box)
    Guard(box, "rules: [{name: open, tool: tickets}]").run("tickets; tickets").expect(0)
    assert box.effects() == 2


def test_the_manuals_briefing_tells_a_restarted_model_what_it_did(box, github):
    make_clone(box)
    box.script("claude", 'echo "$2"; gh pr create -H fix-login -t Fix -b Words')
    line = examples("idemrun-guard.7")["CLAUDE CODE AND CODEX"][0]
    box.sh(line).expect(0)
    briefing = box.sh(line).expect(0).stdout.partition("If a command exits")[0]
    (pull,) = github.pulls
    assert pull.url in briefing
    assert "roster" not in briefing
    box.run("status", "--failed").expect(0)


def test_an_agent_is_never_shown_a_resolve_line(box):
    tickets(box, then="exit 3")
    guard = Guard(box, "rules: [{name: open, match: tickets}]", options="--serial")
    said = [guard.run(f"tickets {words}") for words in ("first", "first", "reworded")]
    (stuck,) = guard.recorded()
    own = "idemrun --key own -- false"
    for line in (own, own, "idemrun status", "idemrun status --json", f"idemrun show {stuck}"):
        said.append(guard.run(line))
    (box.ledger / f"{stuck}.ledger.yaml").write_text("{")
    said += [guard.run("tickets first"), guard.run("idemrun status")]
    for each in said:
        assert "idemrun resolve" not in each.stdout + each.stderr
        assert each.stdout.startswith("{") or "ask the operator" in each.stdout + each.stderr
    assert "idemrun resolve" in box.run("status").stdout


def test_an_agent_cannot_clear_its_own_doubt(box):
    tickets(box, then="exit 3")
    guard = Guard(box, "rules: [{name: open, match: tickets}]")
    inner = Guard(box, task="inner")
    guard.run("tickets create").expect(3)
    (stuck,) = guard.recorded()
    resolve = f"{IDEMRUN} resolve {stuck}"
    for ruling in ("--not-done", "--not-done --force", "--check false --settle 0s"):
        assert "ask the operator" in guard.run(f"{resolve} {ruling}").expect(125).stderr
    guard.run(f"PATH=/bin {resolve} --not-done").expect(125)
    box.call(*guard.line, "--", *inner.command(f"{resolve} --not-done")).expect(125)
    guard.run("tickets create").expect(122)
    # A step that the program runs through idemrun itself is its own business.
    step = "--task t --step mine"
    guard.run(
        f"idemrun {step} -- false || idemrun resolve $(idemrun key {step} -- false) --not-done"
    ).expect(0)
    inner.run(f"{resolve} --not-done").expect(0)
    guard.run("tickets create").expect(3)
    assert box.effects() == 2


def test_an_agent_is_not_told_to_replace_a_record_or_to_start_a_ledger(box):
    tickets(box)
    guard = Guard(box, "rules: [{name: open, match: tickets, need-ledger: true}]")
    said = [guard.run("tickets first").expect(125).stderr]
    box.run("doctor").expect(0)
    guard.run("tickets first").expect(0)
    (done,) = guard.recorded()
    box.path(done).write_text("{")
    said.append(guard.run("tickets first").expect(125).stderr)
    for each in said:
        assert "ask the operator" in each
        assert "idemrun doctor" not in each and "replace it" not in each


def test_an_old_identity_is_not_given_to_a_check_that_reads_another_form(box):
    def guard(identity, title):
        rule = f"""
            rules:
              - name: open
                match: tickets create
                identity: echo "{identity}"
                check: grep -qxF "call create {title}" "$TARGET"
                recheck: true
                settle: 0s
        """
        return Guard(box, rule, options="--once open")

    gate = box.gate()
    tickets(box, then=f'[ "$2" != fix-login ] || {gate.shell}')
    process = guard("$arg1", "$identity").start("tickets create fix-login")
    gate.wait()
    process.crash()
    guard("acme-$arg1", "${identity#*-}").run("tickets create mend-login").expect(122)
    guard("$arg1", "${identity}").run("tickets create mend-login").expect(0)
    assert box.lines() == ["call create fix-login"]


@pytest.mark.thorough
def test_a_call_that_existed_already_does_not_hide_another_calls_success(box, github):
    make_clone(box)
    github.add("Old", body="b")
    guard = Guard(box, options="--serial")
    crash_at(github, "after", "issue", lambda: guard.start("gh issue create -t New -b b"))
    old, new = github.threads
    assert new.url in guard.run("gh issue create -t Old -b b").expect(121).stderr
    assert guard.run("gh issue create -t Old -b b").expect(0).stdout == f"{old.url}\n"
    assert len(github.threads) == 2


def test_a_check_that_gives_no_id_does_not_hide_another_calls_success(box):
    rule = """
        rules:
          - name: open
            match: tickets create
            check: grep -qxF "call create $arg1" "$TARGET"
            recheck: true
            settle: 0s
    """
    guard, gate = Guard(box, rule, options="--serial"), box.gate()
    tickets(box, then=f'[ "$2" != fix-login ] || {gate.shell}')
    box.sh("tickets create old").expect(0)
    process = guard.start("tickets create fix-login")
    gate.wait()
    process.crash()
    guard.run("tickets create old").expect(121)
    guard.run("tickets create old").expect(0)
    assert box.lines() == ["call create old", "call create fix-login"]
