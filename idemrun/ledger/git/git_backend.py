"""Records as refs of a git remote.

Each ref points at a commit with no parent and one file, so a read fetches three small objects
however long the key's past. A push with --force-with-lease is the compare-and-swap.
"""

import io
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from idemrun.core.quoting import excerpt
from idemrun.core.redact import redacted
from idemrun.ledger.git import local_repository, program, push_leases
from idemrun.ledger.git import remote as git_remote
from idemrun.ledger.git.push_leases import Move
from idemrun.ledger.git.remote import ALIAS
from idemrun.ledger.shared.backend import MANY, TIMEOUT, Backend, Blob, Fault, with_retries

FILE = "record.yaml"
_BULK_TIMEOUT = 300.0
# These override the user's git settings, such as hooks and signing, which must not affect records.
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsync=none", "gc.auto=0", "maintenance.auto=false"),
    *("fetch.unpackLimit=1", "fetch.writeCommitGraph=false", "fetch.recurseSubmodules=no"),
    *("push.recurseSubmodules=no", "push.followTags=false", "push.gpgSign=false"),
    *("push.pushOption=", "push.negotiate=false", "fastimport.unpackLimit=0", "color.ui=false"),
    "push.useForceIfIncludes=false",
)
_GIT = [word for setting in _SETTINGS for word in ("-c", setting)]
_MESSAGE = b"Record an action [skip ci]\n"  # for a prefix under refs/heads

Env = Mapping[str, str]


def backend(place: str) -> Backend:
    return GitBackend(place)


class GitBackend(Backend):
    keep_output = 0  # the repository may be public

    def __init__(self, place: str) -> None:
        self._remote = remote = git_remote.resolve(place)
        self._ending = "" if remote.prefix == git_remote.PREFIX else f"#{remote.prefix}"
        self.place = f"git+{remote.shown}{self._ending}"
        is_local = remote.shown.startswith("file://")
        self._local = local_repository.LocalRepository(remote.shown) if is_local else None
        self._fetching = [local_repository.UPLOAD_PACK] if is_local else []
        self._writes_show = self._just_failed = False
        # Each request lists every ref, so few large ones are best. Over HTTP, git's helper names
        # each ref again whatever we do, and a large push would only run out of time.
        self.many = MANY if remote.shown.startswith("http") else 8 * MANY

    @property
    def identity(self) -> str:
        url = self._remote.shown.rstrip("/").removesuffix(".git")
        return f"git+{self._local.identity if self._local else url}{self._ending}"

    def _ref(self, name: str) -> str:
        """The ref for a record's name. A ref cannot hold two dots in a row, so they are escaped."""
        return self._remote.prefix + "/" + re.sub(r"\.(?=\.)", "%2E", name)

    def locate(self, name: str) -> str:
        return f"git+{self._remote.shown}#{self._ref(name)}"

    @contextmanager
    def _scratch(self) -> Iterator[dict[str, str]]:
        try:
            if self._local:
                self._local.check_readable(self._remote.prefix)
            with program.scratch() as env:
                # In the environment, where neither `ps` nor a file left by a crash shows a token.
                first = int(env.get("GIT_CONFIG_COUNT") or 0)
                for at, (name, value) in enumerate(self._remote.settings, first):
                    env[f"GIT_CONFIG_KEY_{at}"], env[f"GIT_CONFIG_VALUE_{at}"] = name, value
                    env["GIT_CONFIG_COUNT"] = str(at + 1)
                yield env
        except Fault as fault:
            text = excerpt(redacted(str(fault), self._remote.secrets), 500)
            if text.endswith("terminal prompts disabled"):
                text += " (git has no token here, or the server refused it)"
            raise Fault(text, fault.lasting) from None

    def _fetch(self, env: Env, refspecs: Iterable[str], depth: str, timeout: float) -> None:
        """Fetch into the scratch repository.

        `depth` is required, because without such an option git passes over the refs of a shallow
        mirror and exits 0.
        """
        fetch = ("fetch", "--no-tags", "--no-write-fetch-head", "--quiet", "--stdin", depth)
        lines = "".join(f"{refspec}\n" for refspec in refspecs).encode()
        program.run([*_GIT, *fetch, *self._fetching, ALIAS], env, lines, timeout)

    def _fetch_matching(self, env: Env, pattern: str, depth: str, timeout: float) -> dict[str, str]:
        """Fetch the refs that match, and return the commit of each.

        A pattern is used because git treats a missing ref as an error, but not a pattern that
        matches nothing.
        """
        self._fetch(env, [f"+{pattern}:{pattern}"], depth, timeout)
        return _commits(program.run(["for-each-ref", "--format=%(objectname) %(refname)"], env))

    def _list(self, env: Env, timeout: float) -> dict[str, str]:
        """The commit of each of this ledger's refs, leaving out any ledger with a longer prefix."""
        ask = [*_GIT, "ls-remote", "--refs", *self._fetching, ALIAS, self._ref("*")]
        listed = _commits(program.run(ask, env, b"", timeout)).items()
        return {ref: it for ref, it in listed if ref.rpartition("/")[0] == self._remote.prefix}

    def _read_one(self, ref: str) -> dict[str, Blob]:
        with self._scratch() as env:
            commits = self._fetch_matching(env, ref + "*", "--update-shallow", TIMEOUT)
            return self._blobs(env, commits, TIMEOUT)

    def _read_many(self, is_wanted: Callable[[str], bool], timeout: float) -> dict[str, Blob]:
        """Read every wanted ref that the server lists. Raises Fault if one of them does not arrive.

        Commits are fetched by id, which makes no local refs: a disk that ignores letter case could
        take two names for one. Asking for a depth makes the fetch fail on a plain web server, whose
        listing is a file that may be out of date.
        """
        with self._scratch() as env:
            commits = {ref: it for ref, it in self._list(env, timeout).items() if is_wanted(ref)}
            try:
                if commits:
                    self._fetch(env, set(commits.values()), "--depth=1", timeout)
            except Fault:  # git's older protocol will not send a commit that was replaced since
                newer = self._fetch_matching(env, self._ref("*"), "--depth=1", timeout)
                if missing := commits.keys() - newer.keys():
                    raise Fault(f"{min(missing)} is listed, but git did not fetch it") from None
                commits = {ref: newer[ref] for ref in commits}
            return self._blobs(env, commits, timeout)

    def _blobs(self, env: Env, commits: Mapping[str, str], timeout: float) -> dict[str, Blob]:
        if not commits:
            return {}
        wanted = "".join(f"{commit}:{FILE}\n" for commit in commits.values()).encode()
        files = io.BytesIO(program.run(["cat-file", "--batch"], env, wanted, timeout))
        return {ref: Blob(commit, _next_file(files)) for ref, commit in commits.items()}

    def get(self, names: Collection[str]) -> dict[str, Blob]:
        refs = {self._ref(name): name for name in names}
        if len(refs) == 1:
            found = self._read_one(*refs)
        else:
            found = self._read_many(refs.__contains__, _timeout(names))
        return {name: found.get(ref, Blob()) for ref, name in refs.items()}

    def scan(self, suffix: str) -> Iterator[tuple[str, Blob]]:
        found = with_retries(
            lambda: self._read_many(lambda ref: ref.endswith(suffix), _BULK_TIMEOUT)
        )
        return ((_name(ref), blob) for ref, blob in found.items())

    def names(self, start: str) -> Iterable[str]:
        with self._scratch() as env:
            refs = with_retries(lambda: self._list(env, _BULK_TIMEOUT))
        return (name for name in map(_name, refs) if name.startswith(start))

    def put(self, blobs: Mapping[str, Blob]) -> dict[str, Blob]:
        written: dict[str, Blob] = {}
        for removing in {blob.data is None for blob in blobs.values()}:
            written |= self._push({n: b for n, b in blobs.items() if (b.data is None) == removing})
        if not self._writes_show:
            self._read_back(*next(iter(blobs.items())))
        return written

    def _push(self, blobs: Mapping[str, Blob]) -> dict[str, Blob]:
        files = {name: blob.data for name, blob in blobs.items() if blob.data is not None}
        with self._scratch() as env:
            stream = b"".join(map(_commit, files.values()))
            made = program.run([*_GIT, "fast-import", "--quiet"], env, stream, _timeout(blobs))
            objects = re.findall("[0-9a-f]{40}", made.decode())
            commits = dict(zip(files, objects[::3], strict=True))
            moves = {self._ref(n): Move(blob.version, commits.get(n)) for n, blob in blobs.items()}
            if len(moves) == 1:
                push = push_leases.one(*next(iter(moves.items())))
            else:
                push = push_leases.many(env["GIT_DIR"], moves)
                # Without --atomic the server may rewrite its packed refs once for each ref. A
                # second try goes without it, as some servers lack it and one lost race fails all.
                push += [] if self._just_failed else ["--atomic"]
            push += [
                "--quiet",
                "--no-verify",
                *([local_repository.RECEIVE_PACK] if self._local else []),
            ]
            try:
                self._just_failed = True
                program.run([*_GIT, *push], env, b"", _timeout(blobs))
                self._just_failed = False
            finally:  # a push that fails may have landed, and reading back will count it
                if self._local:
                    self._local.sync(objects, moves)
        return {name: Blob(commits.get(name), files.get(name)) for name in blobs}

    def _read_back(self, name: str, replaced: Blob) -> None:
        """Make sure that a push can be fetched.

        A server may take a push and then hide the ref, drop it, or keep it somewhere else.
        """
        if self.get([name])[name].version == replaced.version:
            raise Fault("the server took a push, but a fetch does not show it (hideRefs? a hook?)")
        self._writes_show = True


def _name(ref: str) -> str:
    return ref.rpartition("/")[2].replace("%2E", ".")


def _commits(listing: bytes) -> dict[str, str]:
    """Parse lines of `COMMIT REF` into the commit of each ref."""
    return {
        ref: commit
        for commit, ref in (map(os.fsdecode, line.split()) for line in listing.splitlines())
    }


def _timeout(names: Collection[str]) -> float:
    return min(TIMEOUT + (len(names) - 1) / 2, _BULK_TIMEOUT)


def _commit(data: bytes) -> bytes:
    """Input for git-fast-import(1) that commits `data` and prints the three new objects' ids.

    Unlike `git commit`, fast-import needs no configured user.
    """
    return (
        b"reset refs/made\ncommit refs/made\nmark :1\n"
        + b"committer idemrun <idemrun@idemrun.invalid> %d +0000\n" % time.time()
        + b"data %d\n%b" % (len(_MESSAGE), _MESSAGE)
        + b"M 100644 inline %b\ndata %d\n%b\n\nget-mark :1\n" % (FILE.encode(), len(data), data)
        + b'ls :1 ""\nls :1 %b\n' % FILE.encode()
    )


def _next_file(batch: io.BytesIO) -> bytes:
    """The next file in the output of `git cat-file --batch`.

    A commit that lacks the file reads as an empty record, which is an error, and never as a key
    with no record.
    """
    header = batch.readline().split()
    return b"" if header[-1] == b"missing" else batch.read(int(header[-1]) + 1)[:-1]
