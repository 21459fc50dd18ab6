"""git-new-branch, with the real git. An effect is a branch of a bare repository."""

import re

import pytest

from support.git import git, make_checkout
from support.guarded import Guard

HASTY = "rules: [{name: git-new-branch, settle: 0s}]"
thorough = pytest.mark.thorough


@pytest.fixture
def guard(box):
    make_checkout(box)
    git(box, "config", "user.name", "test")
    git(box, "config", "user.email", "test@example.invalid")
    work_on(box, "one")
    return Guard(box, HASTY, options="--once git-new-branch")


def work_on(box, branch):
    git(box, "switch", "-q", "-c", branch)
    git(box, "commit", "-q", "--allow-empty", "-m", branch)


def branches(box, remote="origin"):
    listed = git(box, "-C", box.root / f"{remote}.git", "branch", "--format=%(refname:short)")
    return [name for name in listed.split() if name != "main"]


def is_pushed(box, branch):
    return git(box, "-C", box.root / "origin.git", "rev-parse", branch) == git(
        box, "rev-parse", "@"
    )


def offered(refused):
    return re.search("^  (git push .*)", refused.stderr, re.MULTILINE)[1]


def add_remote(box, name):
    git(box, "init", "-q", "--bare", box.root / f"{name}.git")
    git(box, "remote", "add", name, f"../{name}.git")


def hook(box, name, text):
    (path := box.root / "origin.git/hooks" / name).symlink_to(box.script(name, text))
    return path


def test_a_second_branch_is_refused_with_the_line_that_pushes_to_the_first(box, guard):
    guard.run("git push -u origin HEAD; git commit --allow-empty -m more; git push").expect(0)
    assert is_pushed(box, "one")
    work_on(box, "two")
    refused = guard.run("git push -u origin HEAD").expect(125)
    assert "has made one on origin" in refused.stderr
    assert offered(refused) == "git push -u origin HEAD:one"
    guard.run(offered(refused)).expect(0)
    assert branches(box) == ["one"] and is_pushed(box, "one")


WAYS = [
    "git push origin two",
    "git push -q origin +HEAD:refs/heads/two",
    "git push origin 'refs/heads/*:refs/heads/*'",
    "git -c push.default=current push",
    "git -c push.autoSetupRemote=true push",
    "git -c remote.origin.push=HEAD:refs/heads/two push origin",
    "git push --all",
    "git push --mirror",
    "git push -n --no-dry-run --no-porcelain --verify -- origin two",
    "git push --dry-run --no-dry-run --repo --dry-run origin two",
    'cd /; git --no-pager -C "$OLDPWD" push origin two',
    "git push ../origin.git two",
    "git config alias.up 'push -u'; git up origin two",
    "git -c alias.a=b -c 'alias.b=-c x.y=z \"push\"' a origin two",
    "git config alias.out '!f() { git push origin \"$1\"; }; f'; git -c alias.o=out o two",
]


@thorough
@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_make_a_branch_counts_and_is_limited(box, guard, way):
    git(box, "branch", "-m", "two")
    guard.run(way).expect(0)
    assert branches(box) == ["two"]
    git(box, "-C", box.root / "origin.git", "branch", "-D", "two")
    assert "has made two" in guard.run("git push origin HEAD:three").expect(125).stderr
    other = Guard(box, task="other", options="--once git-new-branch")
    other.run("git push origin HEAD:first").expect(0)
    assert "has made first" in other.run(way).expect(125).stderr
    assert branches(box) == ["first"]


@thorough
def test_two_at_once_are_refused(box, guard):
    work_on(box, "two")
    refused = guard.run("git push --all").expect(125)
    assert "would make 2: one, two" in refused.stderr and branches(box) == []
    guard.run(offered(refused)).expect(0)
    assert branches(box) == ["two"]


@thorough
def test_all_else_passes(box, guard):
    git(box, "push", "-q", "origin", "HEAD:theirs", "HEAD:stale")
    guard.run(
        """git push -n origin HEAD:a; git push --dry origin HEAD:b; git push -un origin HEAD:c
        git tag v1; git push --tags; git push origin HEAD:refs/notes/x
        git commit --allow-empty -m more; git push origin HEAD:theirs; git push -d origin stale
        git -c alias.rev-list=push rev-list -1 HEAD"""
    ).expect(0)
    assert guard.run("git push origin main:theirs").expect(1).stderr.count("[rejected]") == 1
    assert "has no upstream branch" in guard.run("git push").expect(128).stderr
    guard.run("git push -h").expect(129)
    said = guard.run("""git -c 'alias.say=!printf "[%s]"' say 'a b' '' '*'""").expect(0)
    assert said.stdout == "[a b][][*]"
    assert (guard.recorded(), branches(box)) == ([], ["theirs"])
    # The task's own branch may be made again, as after a merge has deleted it.
    guard.run("git push origin one; git push -d origin one; git push origin one").expect(0)
    assert is_pushed(box, "one")
    Guard(box).run("git push origin HEAD:unguarded").expect(0)


def test_a_command_that_is_no_push_starts_no_python(box, guard):
    git(box, "config", "alias.st", "status --short")
    lines = "git status; git -C . -c a.b=push log --grep push; git st; git stash push; git tag"
    shim = guard.run("command -v git").stdout.strip()
    said = guard.run(lines.replace("git ", f"sh -x {shim} ")).expect(0).stderr
    assert said.count("+ exec ") >= 5 and "-I -S" not in said


@thorough
def test_several_remotes(box, guard):
    add_remote(box, "fork")
    add_remote(box, "copy")
    for name in ("fork", "copy"):
        git(box, "remote", "set-url", "--add", "--push", "fork", f"../{name}.git")
    guard.run("mkdir deep; cd deep; git push fork one").expect(0)
    refused = guard.run("git push origin one").expect(125)
    assert offered(refused) == "git push -u fork HEAD:one"
    assert [branches(box, name) for name in ("origin", "fork", "copy")] == [[], ["one"], ["one"]]


@thorough
def test_a_push_that_fails_uses_up_nothing_and_keeps_its_status(box, guard):
    hook(box, "update", "case $1 in */bad) exit 1; esac")
    guard.run("git push origin HEAD:bad").expect(1)
    guard.run("git tag bad; git push origin one bad").expect(1)
    assert "has made one" in guard.run("git push origin HEAD:two").expect(125).stderr
    box.run("status").expect(0)


@thorough
@pytest.mark.parametrize("again", ["one", "two"])
@pytest.mark.parametrize("moment", ["pre-receive", "post-receive"])
def test_a_killed_push_is_settled_by_the_next(box, guard, moment, again):
    gate = box.gate()
    paused = hook(box, moment, gate.shell)
    process = guard.start("git push origin one")
    gate.wait()
    process.crash()
    paused.unlink()
    is_second = (moment, again) == ("post-receive", "two")
    guard.run(f"git push origin HEAD:{again}").expect(125 if is_second else 0)
    assert branches(box) == ["one" if is_second else again]
    box.run("status").expect(0)


@thorough
@pytest.mark.parametrize("url", ["deploy@server:{}", "ssh://deploy@server{}"])
def test_the_check_logs_in_as_the_push_did(box, guard, url):
    """git leaves the user's name out of the URL that it shows. This ssh only runs the command."""
    ssh = box.script("local-ssh", '[ "$1" = deploy@server ] && exec sh -c "git ${2#git-}"')
    box.env |= {"GIT_SSH": str(ssh), "GIT_SSH_VARIANT": "simple"}
    git(box, "remote", "set-url", "origin", url.format(box.root / "origin.git"))
    gate = box.gate()
    paused = hook(box, "post-receive", gate.shell)
    process = guard.start("git push origin one")
    gate.wait()
    process.crash()
    paused.unlink()
    refused = guard.run("git push origin HEAD:two").expect(125)
    assert (offered(refused), branches(box)) == ("git push -u origin HEAD:one", ["one"])


@thorough
def test_a_remote_that_cannot_be_asked_gets_no_branch(box, guard):
    """The first contact fails, and the second would not."""
    flaky = box.script("flaky", 'mkdir tried 2> /dev/null && exit 1; exec git receive-pack "$@"')
    guard.run(f"git push --receive-pack={flaky} origin one").expect(128)
    assert branches(box) == []


@thorough
def test_racing_pushes_make_one_branch(box, guard):
    racers = [guard.start(f"git push origin HEAD:try-{number}") for number in range(4)]
    assert sorted(racer.finish().status for racer in racers) == [0, 125, 125, 125]
    assert len(branches(box)) == 1


@thorough
@pytest.mark.parametrize("name", ["origin.git", "a=b.git"])
def test_the_check_asks_where_the_push_went_and_not_a_mirror_that_lags(box, guard, name):
    gate = box.gate()
    origin, mirror = box.root / name, box.root / "mirror.git"
    git(box, "clone", "-q", "--bare", box.root / "origin.git", mirror)
    hook(box, "post-receive", f'[ -z "$PAUSE" ] || {gate.shell}')
    if not origin.exists():
        origin.symlink_to("origin.git")
    git(box, "remote", "set-url", "origin", origin)
    git(box, "config", f"url.{mirror}.insteadOf", origin)
    git(box, "config", f"url.{origin}.pushInsteadOf", origin)
    process = guard.start("git push origin one", env={"PAUSE": 1})
    gate.wait()
    process.crash()
    guard.run("git push origin HEAD:two").expect(125)
    assert branches(box) == ["one"]


@thorough
def test_a_password_that_git_prints_is_not_recorded(box, guard):
    guard.run(f"git push -u file://me:hunter2@{box.root}/origin.git one").expect(0)
    assert branches(box) == ["one"]
    assert not [path for path in box.ledger.glob("*.yaml") if "hunter2" in path.read_text()]
