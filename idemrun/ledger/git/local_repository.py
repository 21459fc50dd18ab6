"""A git ledger on this machine's disk, where idemrun must check access and sync files itself."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from idemrun.core.errors import WriteFailed, reason
from idemrun.ledger.git import program
from idemrun.ledger.shared.backend import Fault
from idemrun.system import durable

UPLOAD_PACK = "--upload-pack=git -c 'uploadpack.hideRefs=!refs' upload-pack"
# From 2.36 git syncs a ref before renaming it into place, which we cannot do for it afterwards.
RECEIVE_PACK = "--receive-pack=git -c core.fsync=all -c core.fsyncMethod=fsync receive-pack"


def _first_repository(*paths: str) -> str | None:
    """The first repository among these: a bare one, a checkout's, or a file that points to one."""
    found = (each for path in paths for each in (f"{path}/.git", path))
    return next((it for it in found if os.path.isfile(it) or os.path.exists(f"{it}/HEAD")), None)


class LocalRepository:
    def __init__(self, url: str) -> None:
        path = url.removeprefix("file://").partition("/")[2]
        self._path = "/" + unquote(path, errors="surrogateescape").rstrip("/")

    @property
    def identity(self) -> str:
        """The path that names this repository, however it was spelled. git takes `L` for `L.git`,
        so the two share a name unless each is a repository of its own.
        """
        real = os.path.realpath(self._path)
        stem = real.removesuffix(".git")
        one, other = _first_repository(stem), _first_repository(f"{stem}.git")
        if one and other and os.path.realpath(one) != os.path.realpath(other):
            return f"{real}/."  # no other path gives this name
        return stem

    @cached_property
    def _directory(self) -> str:
        found = _first_repository(self._path, f"{self._path}.git")
        if found is None:
            raise Fault(f"{self._path} does not appear to be a git repository")
        if not os.path.isdir(f"{found}/objects"):  # a linked work tree, or a submodule
            with program.scratch() as env:
                asked = (f"--git-dir={found}", "rev-parse", "--git-common-dir")
                found = os.fsdecode(program.run(asked, env)).removesuffix("\n")
        return found

    def _path_and_parents(self, name: str) -> list[str]:
        """A file's path, then that of each directory above it in the repository."""
        parts = [self._directory, *name.split("/")]
        return ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]

    def check_readable(self, prefix: str) -> None:
        """Raise Fault if the refs' directory cannot be read, which git would list as empty."""
        for path in self._path_and_parents(prefix)[:-1]:
            if os.path.lexists(path) and not os.access(path, os.R_OK | os.X_OK):
                raise Fault(f"this user may not read {path}", lasting=True)

    def sync(self, objects: Iterable[str], refs: Iterable[str]) -> None:
        """Flush a push to disk. git never syncs the directories that it renames files into, and
        before version 2.36 it does not sync the files either.
        """
        names = [f"objects/{name[:2]}/{name[2:]}" for name in objects]
        names += ("objects/pack", *refs, "packed-refs", "reftable")
        for path in dict.fromkeys(path for name in names for path in self._path_and_parents(name)):
            try:
                # Whatever is not there is in a pack, or was removed.
                with suppress(FileNotFoundError, NotADirectoryError):
                    descriptor = os.open(path, os.O_RDONLY)
                    try:
                        durable.sync(descriptor)
                    finally:
                        os.close(descriptor)
            except OSError as error:  # not a Fault, as reading back would take the write for safe
                raise WriteFailed(path, reason(error)) from None
