"""What a git command would push, found by asking git itself.

A push can make a branch through a refspec, `push.default`, `remote.NAME.push`, `--all`, `--mirror`
and more. None of that is worked out here: `git push --dry-run --porcelain` says it.
"""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from idemrun.checks.shell import ShellRun
from idemrun.core.errors import DryRunFailed, Refused
from idemrun.core.units import span
from idemrun.system import host

HEADS = "refs/heads/"
# git's own options whose value is the next word.
VALUED = (
    *("-C", "-c", "--git-dir", "--work-tree", "--namespace"),
    *("--config-env", "--super-prefix", "--attr-source", "--shallow-file"),
)
_PUSH_VALUED = ("--push-option", "--repo", "--receive-pack", "--exec", "--recurse-submodules")
_REHEARSAL = ("--dry-run", "--porcelain", "--no-quiet", "--no-verify")
_USAGE = 129  # git's exit status for a bad option, and for -h


class GitResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Git(NamedTuple):
    """The real git, with the options that the caller gave before its command."""

    words: tuple[str, ...]
    timeout: float

    def run(self, *arguments: str) -> GitResult:
        words = (*self.words, *arguments)
        run = ShellRun.of_program(words, {**host.environment(), "LC_ALL": "C"}, self.timeout)
        stdout = os.fsdecode(b"".join(run.output()))
        if run.status is None:
            raise Refused(f"git did not answer within {span(self.timeout)} (check-timeout)")
        return GitResult(run.status, stdout, run.stderr.decode(errors="replace"))


class Update(NamedTuple):
    source: str  # what is pushed, such as HEAD
    branch: str
    is_new: bool


class Push(NamedTuple):
    git: Git
    arguments: tuple[str, ...]
    urls: tuple[str, ...]  # as git shows them, which is with no user name and no password
    updates: tuple[Update, ...]  # of branches only
    remotes: list[tuple[str, str]]  # each remote's name, with each URL that it pushes to


def rehearse(executable: str, arguments: Sequence[str], timeout: float) -> Push | None:
    """What `git ARGUMENTS` would do to the remote's branches. None if it is no push."""
    git, command = _without_aliases(Git((executable,), timeout), list(arguments))
    if command[:1] != ["push"]:
        return None
    end, is_dry_run = _read_options(given := command[1:])
    if is_dry_run:
        return None
    # Ours come last, so that they win, and first, so that no misreading can make this a real push.
    said = git.run("push", "--dry-run", *given[:end], *_REHEARSAL, *given[end:])
    if said.status == _USAGE:
        return None
    lines = re.findall(r"^(.)\t([^\t]*):([^\t:]*)\t", said.stdout, re.MULTILINE)
    urls = tuple(re.findall(r"^To (.+)$", said.stdout, re.MULTILINE))
    # A rejected ref explains a failure. After any other, the real push might yet make a branch.
    if said.status and not any(flag == "!" for flag, _, _ in lines):
        status = said.status if said.status > 0 else 128 - said.status
        cause = f"a dry run of this push exited {status}, and git said:"
        raise DryRunFailed(status, cause, *said.stderr.splitlines())
    updates = (
        Update(source, target.removeprefix(HEADS), flag == "*")
        for flag, source, target in lines
        if target.startswith(HEADS) and flag != "-"
    )
    remotes = re.findall(r"^(\S+)\t(.*) \(push\)$", git.run("remote", "-v").stdout, re.MULTILINE)
    return Push(git, tuple(given), urls, tuple(updates), remotes)


def _without_aliases(git: Git, words: list[str]) -> tuple[Git, list[str]]:
    """git with all of its own options, and the command that it would come to."""
    seen: set[str] = set()
    while True:
        while words and words[0].startswith("-"):
            size = 2 if words[0] in VALUED else 1
            git, words = git._replace(words=(*git.words, *words[:size])), words[size:]
        if not words or words[0] == "push" or words[0] in seen:
            return git, words
        seen.add(words[0])
        alias = git.run("config", "--get", f"alias.{words[0]}").stdout
        # git ignores an alias that has the name of a command.
        if not alias or words[0] in git.run("--list-cmds=main,others").stdout.split():
            return git, words
        try:
            words = [*shlex.split(alias), *words[1:]]
        except ValueError:  # which git will complain of too
            return git, words


def _read_options(given: Sequence[str]) -> tuple[int, bool]:
    """Where the options of `git push` end, and whether they ask for a dry run.

    git takes the start of a long option for the whole.
    """
    at, is_dry_run = 0, False
    while at < len(given) and given[at] not in ("--", "--end-of-options"):
        word = given[at]
        if word.startswith("--"):
            is_dry_run |= len(word) > 3 and "--dry-run".startswith(word)
            is_dry_run &= not (len(word) > 6 and "--no-dry-run".startswith(word))
            at += any(name.startswith(word) for name in _PUSH_VALUED)
        elif word.startswith("-"):
            flags, is_valued, value = word.partition("o")
            is_dry_run |= "n" in flags
            at += bool(is_valued and not value)
        at += 1
    return min(at, len(given)), is_dry_run


def as_git_shows(url: str) -> str:
    return re.sub(r"^(\w[\w+.-]*://)[^/]*@|^[^/:]*@(?=[^/]*:)", r"\1", url)
