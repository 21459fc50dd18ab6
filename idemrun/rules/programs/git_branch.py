"""The rule git-new-branch: a task may make one branch on a remote.

The action is the making of the branch, and not the push. So a push is never skipped: it may carry
new commits. It either runs, or is refused because it would make a second branch.
"""

import os
import re
from functools import partial
from typing import Any

from idemrun.checks.question import Ask
from idemrun.core import keys
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import Refused
from idemrun.core.quoting import Paste, excerpt, shell_line
from idemrun.core.record import Record
from idemrun.rules.caught import Caught
from idemrun.rules.programs import git_push
from idemrun.rules.programs.git_push import HEADS, Git, GitResult, Push, Update
from idemrun.rules.rechecking import CodedCheck
from idemrun.rules.ruled_call import Allowance, RuledCall

_BRANCH, _REMOTE = "branch", "remote"  # details of an attempt
_MADE_UP = "idemrun-push-url:"


def calls(caught: Caught) -> list[RuledCall]:
    """One call if the push would make a branch. Otherwise one for each branch that it updates."""
    push = git_push.rehearse(caught.real_program, caught.command[1:], caught.check_timeout)
    if push is None or not push.updates:
        return []
    new = list({each.branch: each for each in push.updates if each.is_new}.values())
    urls = [_reachable(push, url) for url in push.urls]
    allowance = Allowance(len(new), partial(_refusal, push, new))
    updates = new[:1] or {each.branch: each for each in push.updates}.values()
    found = (_call(caught, push, urls, each.branch) for each in updates)
    return [call._replace(allowance=allowance) for call in found]


def _call(caught: Caught, push: Push, urls: list[str], branch: str) -> RuledCall:
    def ask_from(data: Any) -> Ask:
        """A password is not kept with the data, so it comes from the present remotes."""
        by_public = {_without_password(url): url for url in urls}
        return _check(push.git, [by_public.get(url, url) for url in data["urls"]], data[_BRANCH])

    remote = git_push.as_git_shows(urls[0])
    call = caught.call(keys.content([remote, branch]), ask=_check(push.git, urls, branch))
    action = call.job.action._replace(details={_BRANCH: branch, _REMOTE: remote})
    # A push is never replayed, and `push -u URL` prints the URL with its password.
    output = call.job.output._replace(find_id=lambda _: branch, keep_output=0)
    job = call.job._replace(action=action, output=output)
    data = {"urls": list(map(_without_password, urls)), _BRANCH: branch}
    return call._replace(job=job, coded_check=CodedCheck(data, ask_from))


def _reachable(push: Push, shown: str) -> str:
    """The URL that git showed, with its login again, and in a form that works in any directory."""
    given = (*(url for _, url in push.remotes), *push.arguments)
    url = next((each for each in given if git_push.as_git_shows(each) == shown), shown)
    return _absolute(push.git, url)


def _absolute(git: Git, url: str) -> str:
    """git takes a relative path from the top of the checkout."""
    if re.match(r"[^/]*:|[/~]", url):
        return url
    top = git.run("rev-parse", "--show-toplevel")
    top = git.run("rev-parse", "--absolute-git-dir") if top.status else top
    return os.path.normpath(os.path.join(top.stdout.removesuffix("\n"), url))


def _without_password(url: str) -> str:
    """Over HTTP the user's name is often a token. Over ssh it is needed, and is no secret."""
    return url if url.startswith("ssh://") or "://" not in url else git_push.as_git_shows(url)


def _check(git: Git, urls: list[str], branch: str) -> Ask:
    def ask(_environment: dict[str, str], _earlier: Record | None) -> Verdict:
        for url in urls:
            try:
                said = _list_remote(git, url, HEADS + branch)
            except Refused as error:
                return Verdict(Answer.UNKNOWN, (str(error),))
            if said.status:
                why = excerpt(said.stderr.strip().partition("\n")[0])
                return Verdict(Answer.UNKNOWN, (f"git ls-remote exited {said.status}: {why}",))
            if f"\t{HEADS}{branch}\n" in said.stdout:
                return Verdict(Answer.THERE, remote_id=branch)
        return Verdict(Answer.ABSENT)

    return ask


def _list_remote(git: Git, url: str, ref: str) -> GitResult:
    """Ask this very URL, although `url.*.insteadOf` may send reads to a mirror that lags.

    git rewrites a URL only once, so it is given a made-up name that rewrites to the URL.
    """
    start, equals, rest = url.partition("=")  # the name of a setting ends at the first "="
    setting = f"url.{start}.insteadOf={_MADE_UP}"
    return git.run("-c", setting, "ls-remote", "--", _MADE_UP + equals + rest, ref)


def _refusal(push: Push, new: list[Update], first: Record | None) -> Refused:
    """`first` is the record of the branch that the task has made, if it has made one."""
    names = ", ".join(each.branch for each in new)
    head = push.git.run("symbolic-ref", "-q", "HEAD").stdout.strip()
    meant = next((each for each in new if each.source in ("HEAD", head)), new[0])
    source = "HEAD" if meant.source == head else meant.source.removeprefix(HEADS)
    made = first.details if first else {}
    branch = made.get(_BRANCH, meant.branch)
    url = made.get(_REMOTE, git_push.as_git_shows(_reachable(push, push.urls[0])))
    named = {
        git_push.as_git_shows(_absolute(push.git, to)): name for name, to in push.remotes[::-1]
    }
    remote = named.get(url, url)
    where, to = ("git", *_location(push.git)), ["--"] * remote.startswith("-") + [remote]
    target = branch if head else HEADS + branch  # from a detached HEAD, git wants the whole name
    line = Paste(shell_line([*where, "push", "-u", *to, f"{source}:{target}"]))
    if first is None:
        cause = f"this task may make one branch, but this push would make {len(new)}: {names}"
        return Refused(cause, "Push only one of them:", line)
    return Refused(
        f"this task may make one branch, and has made {branch} on {remote}, "
        f"but this push would make {names}" + (" elsewhere" if names == branch else ""),
        "Push to that branch instead:",
        line,
        "If git rejects that, the branch holds this task's earlier work. Take that in first:",
        Paste(shell_line([*where, "pull", "--rebase", *to, HEADS + branch])),
        f"For a pull request, give gh this option: {shell_line(['--head', branch])}",
    )


def _location(git: Git) -> list[str]:
    """The caller's options that say which repository is meant. Others may hold a password."""
    kept, words = [], iter(git.words[1:])
    for word in words:
        option = [word, next(words, "")] if word in git_push.VALUED else [word]
        if word.partition("=")[0] in ("-C", "--git-dir", "--work-tree"):
            kept += option
    return kept
