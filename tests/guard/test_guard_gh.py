"""The built-in rules for gh, with the real gh against a test server."""

import re
import shutil

import pytest

from support import released
from support.ambush import crash_at
from support.git import git
from support.github import HOST, ME, REPO, make_clone
from support.guarded import Guard, key
from support.pages import examples
from support.programs import need
from support.terminal import Terminal

pytest_plugins = ["support.outside"]
pytestmark = pytest.mark.thorough

PAGE = examples("idemrun-guard.7")
CREATE = "gh pr create --title Fix --body Done"
SCRIPT = """#!/bin/sh -e
git push -q -u origin HEAD
url=$(gh pr create --title 'Fix the login' --body 'Closes the gap.')
gh pr comment "$url" --body 'The tests pass.'
echo "Please review $url" | mail -s 'Login fix' team@example.com
"""


@pytest.fixture
def guard(box, github):
    make_clone(box)
    git(box, "push", "-q", "-u", "origin", "HEAD")
    return Guard(box)


def twice(guard, text, shell="sh"):
    """With the ledger and without it. Returns the lines printed, which must be the same."""
    first = guard.run(text, shell).expect(0)
    shutil.rmtree(guard.box.ledger)
    assert guard.run(text, shell).expect(0).stdout == first.stdout
    return first.stdout.splitlines()


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("kind", ["push", "pull", "comment", "mail"])
def test_a_script_killed_at_each_point(box, github, smtp, kind, moment):
    need("mail")
    origin = make_clone(box)
    (line,) = PAGE["RESTART AN AGENT SAFELY"]
    (box.work / "agent").write_text(SCRIPT)
    (box.work / "agent").chmod(0o755)
    if kind == "push":
        gate = box.gate()
        hook = origin / "hooks" / ("pre-receive" if moment == "before" else "post-receive")
        hook.symlink_to(box.script("hook", gate.shell))
        process = box.spawn("sh", "-c", line)
        gate.wait()
        process.crash()
        hook.unlink()
    else:
        server = smtp if kind == "mail" else github
        crash_at(server, moment, kind, lambda: box.spawn("sh", "-c", line))
    if kind == "mail":
        stopped = box.sh(line).expect(122)
        assert "ask the operator" in stopped.stderr
        assert len(smtp.messages) == (moment == "after")
        (stuck,) = re.findall(r"(\S+): IN DOUBT", stopped.stderr)
        box.run("resolve", stuck, "--done" if moment == "after" else "--not-done").expect(0)
    printed = [box.sh(line).expect(0).stdout for _ in range(2)]
    (pull,) = github.pulls
    assert printed == [f"{pull.url}#issuecomment-1\n"] * 2
    assert pull.bodies == ["The tests pass."]
    assert smtp.bodies == [f"Please review {pull.url}"]
    assert git(box, "-C", origin, "rev-parse", "fix-login") == git(box, "rev-parse", "HEAD")


def test_one_pull_request_however_it_is_spelled(box, github, guard):
    (box.work / "body").write_text("Other words")
    calls = [
        CREATE,
        "gh pr new -t Reworded -F body",
        f"gh -R {REPO} pr create -H fix-login --title=x --body-file=body",
        f"gh pr --repo={HOST}/{REPO} create --head=acme:fix-login -dt --help -b --web",
        "(cd / && gh pr create -RAcme/Site -Hfix-login -tx -by)",
        f"(cd / && GH_REPO={REPO} gh pr create --head fix-login --fill --dry-run=false)",
    ]
    result = guard.run("\n".join(calls)).expect(0)
    (pull,) = github.pulls
    assert result.stdout == f"{pull.url}\n" * len(calls)
    assert "warning" not in result.stderr
    assert len(guard.recorded()) == 1


def test_another_branch_or_repository_gets_its_own(box, github, guard):
    text = f"{CREATE}; {CREATE} -H other; {CREATE} -H fix-login -R acme/docs; {CREATE} -H me:forked"
    assert twice(guard, text) == [pull.url for pull in github.pulls]
    made = [(pull.repo, pull.head) for pull in github.pulls]
    assert made[:3] == [(REPO, "fix-login"), (REPO, "other"), ("acme/docs", "fix-login")]


def test_a_branch_that_was_pushed_under_another_name(box, github, guard):
    git(box, "switch", "-q", "-c", "local")
    git(box, "push", "-q", "-u", "origin", "local:remote")
    git(box, "config", "push.default", "upstream")
    twice(guard, f"{CREATE}; {CREATE} --head remote")
    assert [pull.head for pull in github.pulls] == ["remote"]


def test_one_branch_pushed_under_two_names_and_one_name_in_two_forks(box, github, guard):
    git(box, "config", "push.default", "upstream")
    for name in ("fix-1", "fix-2"):
        git(box, "commit", "-q", "--allow-empty", "-m", name)
        git(box, "push", "-q", "-u", "origin", f"HEAD:{name}")
        guard.run(f"{CREATE}; {CREATE} -H {name}").expect(0)
    twice(guard, f"{CREATE} -H alice:patch-1; {CREATE} -H bob:patch-1; {CREATE} -H patch-1")
    made = [(pull.fork, pull.head) for pull in github.pulls]
    forks = [(owner, "patch-1") for owner in ("alice", "bob", None)]
    assert made == [(None, "fix-1"), (None, "fix-2"), *forks]


def test_doubt_under_the_released_key_stops_a_call_that_has_a_new_one(
    box, github, guard, tmp_path_factory
):
    old = Guard(box, program=released.install(tmp_path_factory.mktemp("released")))
    git(box, "commit", "-q", "--allow-empty", "-m", "Fix")
    git(box, "config", "push.default", "upstream")
    git(box, "push", "-q", "-u", "origin", "HEAD:fix-1")
    for call in (CREATE, f"{CREATE} -H alice:patch-1"):
        crash_at(github, "before", "pull", lambda call=call: old.start(call))
        assert "former key" in guard.run(call).expect(122).stderr
    assert github.pulls == []


@pytest.mark.parametrize("named", ["", "-H fix-login"])
def test_last_weeks_request_from_the_same_branch_name_does_not_count(box, github, guard, named):
    github.add("Old", head="fix-login", state="MERGED", commit="0" * 40)
    crash_at(github, "after", "pull", lambda: guard.start(f"{CREATE} {named}"))
    ours = github.pulls[1]
    ours.state = "MERGED"
    git(box, "commit", "-q", "--allow-empty", "-m", "More")
    git(box, "push", "-q")
    assert guard.run(f"{CREATE} {named}").expect(0).stdout == f"{ours.url}\n"
    assert len(github.pulls) == 2


def test_a_person_is_still_prompted(box, github, guard):
    hasty = Guard(box, "rules: [{name: gh-pr-create, settle: 0s}]")

    def answered(*answers, status=0):
        env = {"GH_PROMPT_DISABLED": None, "GH_BROWSER": "true"}
        terminal = Terminal(box, *hasty.command("gh pr create -t Fix"), env=env)
        for question, answer in zip(("Body", "Submit"), answers, strict=False):
            terminal.expect(question)
            terminal.send(answer)
        assert terminal.finish() == status
        return terminal.raw.decode()

    assert 'says "absent"' in answered("\r", "browser\r", status=120)
    answered("\r", "\r")
    (pull,) = github.pulls
    assert answered().endswith(f"not run again\r\n{pull.url}\r\n")


def test_reviews(box, github, guard):
    pull = github.add("Fix", head="fix-login", commit="1" * 40)
    crash_at(github, "after", "review", lambda: guard.start("gh pr review -c -b Hm"))
    guard.run("echo Hm | gh pr review 1 --comment -F -; gh pr review -r -b Hm").expect(0)
    guard.run("gh pr review -a; gh pr review 1 --approve").expect(0)
    for review in pull.reviews:
        review["submittedAt"] = pull.created
    Guard(box, task="same commit").run("gh pr review -a").expect(0)
    pull.commit = "2" * 40
    Guard(box, task="new commit").run("gh pr review -a").expect(0)
    pull.commit = "3" * 40
    guard.run("gh pr review -a; gh pr review -a").expect(0)
    states = [review["state"] for review in pull.reviews]
    assert states == ["COMMENTED", "CHANGES_REQUESTED", *["APPROVED"] * 3]


@pytest.mark.parametrize("state", ["CLOSED", "MERGED"])
def test_a_closed_request_on_a_second_page_counts_and_strangers_do_not(box, github, guard, state):
    def from_forks(count):
        for _ in range(count):
            github.add("Theirs", head="fix-login", fork="stranger", author="stranger")

    from_forks(1)
    crash_at(github, "after", "pull", lambda: guard.start(CREATE))
    ours = github.pulls[-1]
    ours.state = state
    from_forks(120)
    assert twice(guard, "gh pr create -t Reworded -b Again") == [ours.url]
    assert [pull for pull in github.pulls if pull.author == ME] == [ours]


@pytest.mark.parametrize(
    ("call", "kind", "asked"),
    [
        (CREATE, "pull", "resource"),
        ("gh issue create -t Bug -b Words", "issue", "issues("),
        ("gh issue comment 1 -b Words", "comment", "comments("),
    ],
)
def test_a_dead_network_is_never_absent(box, github, guard, call, kind, asked):
    def fail_the_check(query, _variables):
        if asked in query:
            raise ConnectionError

    thread = github.add("Old")
    github.on_query = fail_the_check
    guard.run(call).expect(121)
    github.on_query = lambda *_: None
    crash_at(github, "after", kind, lambda: guard.start(call))
    github.on_query = fail_the_check
    guard.run(call).expect(122)
    github.down = True
    assert "its identity failed" in guard.run(call).expect(125).stderr
    assert len(github.threads[1:] + thread.comments) == 1


def test_a_body_counts_by_its_text(box, github, guard):
    need("bash")
    pull = github.add("Fix", head="fix-login")
    text = f"""
        echo one > body; gh pr comment 1 --body-file body
        echo two > body; gh pr comment 1 --body-file body
        echo three | gh pr comment 1 -F -
        gh pr comment 1 --body-file=<(echo four)
        echo one > other; gh pr comment {pull.url} -Fother
        gh pr comment -b two
        gh pr -R {REPO} comment fix-login --body=three
        echo four | gh pr comment -F /dev/stdin '#1'
    """
    printed = guard.run(text, "bash").expect(0).stdout.splitlines()
    assert pull.bodies == ["one\n", "two\n", "three\n", "four\n"]
    assert printed[:4] == printed[4:]
    assert len(guard.recorded()) == 4


def test_a_comments_check_wants_the_whole_body_from_us(box, github, guard):
    issue, other = github.add("Bug"), github.add("Other")
    issue.comments += [("stranger", "Fixed"), (ME, "Not Fixed"), *[(ME, "Noise")] * 120]
    twice(guard, "gh issue comment 1 -b Fixed; gh issue comment 2 -b Fixed")
    assert issue.bodies[122:] == other.bodies == ["Fixed"]


@pytest.mark.parametrize(
    "body",
    [
        b"\x1b[31mFAILED\x1b[0m \\u001b ^[ \xc2\x9b\r\nnot UTF-8: \xff\n",
        b"-$(touch ran) `touch ran` \"' \\(env.body) %s \xf0\x9f\x8e\x89",
        b"a long log line\n" * 4000,
    ],
    ids=["controls", "syntax", "long"],
)
def test_checks_find_awkward_bodies(box, github, guard, body):
    (box.work / "body").write_bytes(body)
    twice(guard, "gh issue create -t Bug -F body; gh issue comment 1 -F body")
    assert [len(thread.comments) for thread in github.threads] == [1]
    assert not (box.work / "ran").exists()


def test_issues(box, github, guard):
    first = guard.run("gh issue create --title Bug --body Words").expect(0).stdout
    github.threads[0].state = "CLOSED"
    for number in range(120):
        github.add(f"Noise {number}")
    text = """
        echo Words | gh issue new -F - -t Bug
        gh issue create -t Bug -b 'Other words'
        gh issue create -t 'Other bug' -b Words
        gh issue create -t Bug -b Words -R acme/docs
    """
    assert twice(guard, text) == [first.strip(), *(one.url for one in github.threads[121:])]
    assert len(github.threads) == 124


def test_releases(box, github, guard):
    crash_at(github, "after", "release", lambda: guard.start("gh release create v1 -n Notes"))
    for number in range(120):
        github.release(f"v1.{number}")
    text = "gh release new --title Reworded -n Other v1; gh release create v2 --draft -n Notes"
    assert twice(guard, text) == [github.releases[at]["html_url"] for at in (0, -1)]
    assert len(github.releases) == 122


def test_a_draft_is_not_the_release_that_was_asked_for(box, github, guard):
    github.release("v1", draft=True)
    stopped = guard.run("gh release create v1 -n Notes").expect(121)
    assert "publish or delete the draft" in stopped.stderr
    assert len(github.releases) == 1


def test_a_release_is_not_done_until_it_has_its_files(box, github, guard):
    box.sh("mkdir dist; echo > dist/a.whl; echo > 'dist/b c.tgz'").expect(0)
    line = ("--", "gh", "release", "create", "v1", "--draft", "-nx", "dist/a.whl#Wheel")
    line += ("dist/b c.tgz",)
    assert "lacks a.whl, b c.tgz" in box.run(*line).expect(1).stderr  # this server takes no files
    (release,) = github.releases
    release["assets"] = [{"name": "a.whl", "state": "uploaded"}, {"name": "b.c.tgz"}]
    assert "lacks b c.tgz" in box.run(*line).expect(122).stderr
    release["assets"][1]["state"] = "uploaded"
    box.run(*line).expect(0)
    box.run(*line[:-2], "dist/*").expect(0)
    box.sh("echo > dist/new.zip").expect(0)
    assert "lacks new.zip" in box.run(*line[:-2], "dist/*").expect(121).stderr
    assert len(github.releases) == 1


def test_a_key_that_was_done_as_a_draft_does_not_pass_for_the_release(box, github, guard):
    line = ("--", "gh", "release", "create", "v1", "-n", "Notes")
    box.run(*line, "--draft").expect(0)
    assert "publish or delete the draft" in box.run(*line).expect(121).stderr
    github.releases[0]["draft"] = False
    box.run(*line).expect(0)
    assert len(github.releases) == 1


def test_a_done_release_is_skipped_from_a_checkout_that_lacks_its_files(box, github, guard):
    line = ("--", "gh", "release", "create", "v1", "-nx")
    box.run(*line).expect(0)
    (release,) = github.releases
    release["assets"] = [{"name": "a-1.0.whl", "state": "uploaded"}]
    box.run(*line, "dist/*").expect(0)
    box.run(*line, "dist/[ab]-?.*.whl").expect(0)
    assert "lacks *.zip" in box.run(*line, "dist/*.zip").expect(121).stderr
    release["draft"] = True  # so the upload may have stopped halfway
    assert "lacks *" in box.run(*line, "--draft", "dist/*").expect(121).stderr
    assert len(github.releases) == 1


def test_a_prerelease_does_not_pass_for_the_release(box, github, guard):
    line = ("--", "gh", "release", "create", "v1", "-nx")
    box.run(*line, "--prerelease").expect(0)
    github.releases[0]["prerelease"] = True
    box.run(*line, "--prerelease", "-tOther").expect(0)
    stop = box.run(*line).expect(121).stderr
    assert "is a prerelease" in stop
    assert "mend the check" not in stop and "--absent-on" not in stop


def test_reads_help_and_edits_are_not_recorded(box, github, guard):
    github.add("Fix", head="fix-login")
    text = """
        gh pr list --json title; gh pr create --help; gh issue comment -h; gh help pr create
        gh pr create --dry-run --unknown || gh pr comment --edit-last -b x || gh pr comment || :
    """
    guarded, plain = guard.run(text).expect(0), box.sh(text)
    assert guarded == plain
    assert not box.ledger.exists()


def test_the_manuals_changes_to_built_in_rules(box, github, guard):
    pull = github.add("Fix", head="fix-login")
    changed = Guard(box, *examples("idemrun-rules.7")["Changing a built-in rule"])
    changed.run("gh pr comment -b One; gh pr comment 1 -b Two").expect(0)
    changed.run("gh release create v1 -n x; gh release create v1 -n x").expect(0)
    assert (pull.bodies, len(github.releases)) == (["One"], 2)


def test_keys_are_frozen(box, github, guard):
    calls = [CREATE, "gh pr comment -b Hi", "gh issue create -t Bug -b Words"]
    calls += ["gh issue comment 2 -b Hi", "gh release create v1 -n Notes"]
    guard.run("\n".join(calls)).expect(0)
    site = f"http://{HOST}/{REPO}"
    contents = {
        "gh-issue-comment": f"{site}/issues/2\nHi",
        "gh-issue-create": f"{site}\nBug\nWords",
        "gh-pr-comment": f"{site}/pull/1\nHi",
        "gh-pr-create": f"{site}\nfix-login",
        "gh-release-create": f"{site}\nv1",
    }
    assert guard.recorded() == [key(rule, content) for rule, content in contents.items()]
