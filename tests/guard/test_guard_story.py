"""An agent is killed, starts again with no memory, and words everything anew. Nobody helps it."""

import pytest

from support.ambush import crash_at
from support.git import git
from support.github import make_clone
from support.guarded import Guard
from support.pages import examples

pytest_plugins = ["support.outside"]
pytestmark = [pytest.mark.long, pytest.mark.thorough]

# It does what a model does: when a push is refused, it pastes the lines that it is shown.
AGENT = r"""
    shown() { sed -n "s/^  \(git $1 .*\)/\1/p" said; }
    from_origin() (  # the test's GitHub serves no git, so fetch from where pushes go
        key=url.$(git remote get-url --push origin).insteadOf
        export GIT_CONFIG_VALUE_0="$(git remote get-url origin)"
        export GIT_CONFIG_KEY_0="$key" GIT_CONFIG_COUNT=1
        eval "$1"
    )
    git switch -q -c try-$RUN main; git commit -q --allow-empty -m "Take $RUN"
    if ! git push -u origin HEAD 2> said; then
        eval "$(shown push)" || { from_origin "$(shown pull)"; eval "$(shown push)"; }
        head=$(sed -n 's/^For a pull request.*: //p' said)
    fi
    eval "$AFTER_PUSH"
    bash -lc "gh pr create --title 'Fix, take $RUN' --body 'Words $RUN' $head"
    eval "$AFTER_PULL"
"""


@pytest.mark.parametrize("moment", ["before", "after", "recorded"])
@pytest.mark.parametrize("kind", ["push", "pull"])
def test_one_branch_and_one_pull_request(box, github, kind, moment):
    def start(run, **variables):
        return box.spawn("sh", "-c", line, env={"RUN": run, **variables})

    origin = make_clone(box)
    git(box, "config", "user.name", "test")
    git(box, "config", "user.email", "test@example.invalid")
    (line,) = examples("idemrun-guard.7")["RESTART AN AGENT SAFELY"]
    (box.work / "agent").write_text(f"#!/bin/sh -e{AGENT}")
    (box.work / "agent").chmod(0o755)
    if kind == "pull" and moment != "recorded":
        crash_at(github, moment, "pull", lambda: start("1"))
    else:
        gate = box.gate()
        hook = origin / "hooks" / ("pre-receive" if moment == "before" else "post-receive")
        if moment != "recorded":
            hook.symlink_to(box.script("hook", gate.shell))
        process = start("1", **{f"AFTER_{kind.upper()}": gate.shell})
        gate.wait()
        process.crash()
        hook.unlink(missing_ok=True)

    for run in "23":
        ended = start(run).finish().expect(0)
        (pull,) = github.pulls
        assert ended.stdout.endswith(f"{pull.url}\n") and "resolve" not in ended.stderr
    branches = git(box, "-C", origin, "branch", "--format=%(refname:short)").split()
    assert branches == ["main", pull.head]
    assert git(box, "-C", origin, "rev-parse", pull.head) == git(box, "rev-parse", "HEAD")
    box.run("status").expect(0)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_restart_on_another_branch_asks_about_the_first_one(box, github, moment):
    """The first pull request has been merged meanwhile, so that only its commit shows it."""

    def start(run):
        branch = f"git switch -q -c try-{run} main; git -c user.name=a -c user.email=a@b commit"
        text = f"{branch} -q --allow-empty -m {run}; git push -q -u origin HEAD"
        return guard.start(f"{text}; gh pr create -t 'Take {run}' -b Words")

    make_clone(box)
    guard = Guard(box, "rules: [{name: gh-pr-create, settle: 0s}]", options="--once gh-pr-create")
    crash_at(github, moment, "pull", lambda: start(1))
    for pull in github.pulls:
        pull.state, pull.created = "MERGED", "2020-01-01T00:00:00Z"
    ended = start(2).finish().expect(0)
    (pull,) = github.pulls
    assert (pull.head, ended.stdout) == ("try-1" if moment == "after" else "try-2", f"{pull.url}\n")


def test_under_serial_a_reworded_issue_is_told_of_the_first(box, github):
    make_clone(box)
    guard = Guard(box, options="--serial")
    crash_at(github, "after", "issue", lambda: guard.start("gh issue create -t One -b Words"))
    told = guard.run("gh issue create -t Two -b Other").expect(121).stderr
    (issue,) = github.threads
    assert f"SUCCEEDED (id {issue.url})" in told
    guard.run("gh issue create -t Two -b Other").expect(0)
    assert len(github.threads) == 2
