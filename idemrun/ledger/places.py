"""Opening the ledger that --ledger or IDEMRUN_LEDGER names: a directory, or a URL."""

import os
import re

from idemrun.core.errors import Refused
from idemrun.core.quoting import shell_word
from idemrun.ledger import codec
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.local.local_store import LocalStore
from idemrun.ledger.store import Store
from idemrun.system import home as homes
from idemrun.system import host
from idemrun.system.home import Home

VARIABLE = "IDEMRUN_LEDGER"
# How a shared ledger's URL begins, and the module whose `backend` function opens it.
_SCHEMES = {
    "git+": "git.git_backend",
    "s3://": "s3.open_s3",
    "postgresql://": "postgres.open_postgres",
    "postgres://": "postgres.open_postgres",
}


def named(given: str | None) -> str | None:
    """The ledger's place as given, or else from IDEMRUN_LEDGER. None means the default ledger."""
    return os.environ.get(VARIABLE) if given is None else given


def is_shared(given: str | None) -> bool:
    return (named(given) or "").startswith(tuple(_SCHEMES))


def open_ledger(given: str | None, source: str = "--ledger") -> Ledger:
    """Open a ledger, which is not created until a key is held.

    Error messages name `source` as the option or variable that gave the place.
    """
    home, place = homes.find(), named(given)
    if place is None:
        return Ledger(LocalStore(home.default_ledger()), home)
    return Ledger(_store(place, VARIABLE if given is None else source, home), home)


def pinned(given: str | None, ledger: Ledger) -> str:
    """The place with any credentials, spelled so that every child process finds the same ledger."""
    if not is_shared(given):
        return ledger.store.place
    from idemrun.ledger.shared.shared_store import SharedStore

    assert isinstance(ledger.store, SharedStore)
    return ledger.store.backend.pinned(named(given) or "")


def _store(place: str, source: str, home: Home) -> Store:
    if not place.strip():
        raise Refused(f"{source} is empty (an unset variable?); give the ledger's absolute path")
    for scheme, module in _SCHEMES.items():
        if place.startswith(scheme):
            from importlib import import_module

            from idemrun.ledger.shared.shared_store import SharedStore

            try:
                backend = import_module(f"idemrun.ledger.{module}").backend(place)
            except Refused as error:
                raise error.at(source) from None
            return SharedStore(backend, home)
    # A URL that was mistyped may hold a password, so no more of it is repeated than its scheme.
    if not place.startswith("/") and re.search(r":/|:.*@|password\s*=", place):
        kind = found[0] if (found := re.match(r"[\w+.-]+://", place)) else "this"
        kinds = ", ".join(_SCHEMES)
        raise Refused(f"{source}: {kind} is no kind of ledger; use a path, or one of {kinds}")
    if not place.startswith("/"):
        raise Refused(
            f"{source} is the relative path {place}, which would be an empty ledger from another "
            f"directory; {_absolute_path_advice(place)}"
        )
    # Not normpath: it would take `link/..` for a different directory than the kernel does.
    return LocalStore("/" + "/".join(part for part in place.split("/") if part not in ("", ".")))


def _absolute_path_advice(place: str) -> str:
    """Advice on which absolute path to use for a relative one.

    It prefers a ledger that has records, here or in a parent directory, because a new, empty one
    would run everything again.
    """
    directories = [host.working_directory()]
    while (parent := os.path.dirname(directories[-1])) != directories[-1]:
        directories.append(parent)
    paths = [os.path.normpath(os.path.join(at, os.path.expanduser(place))) for at in directories]
    if used := list(filter(_has_records, dict.fromkeys(paths))):
        return f"use {' or '.join(map(shell_word, used))}, which has records"
    return f"use {shell_word(paths[0])} to start a new one"


def _has_records(path: str) -> bool:
    try:
        with os.scandir(path) as files:
            return any(file.name.endswith(codec.SUFFIX) for file in files)
    except OSError:
        return False
