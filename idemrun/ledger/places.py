"""From the name of a ledger to the ledger."""

import os
import re
from importlib import import_module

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
# How a shared ledger's name begins, and the module in `shared` whose `backend` opens it.
# For each kind of place, the module whose `backend` function opens it.
_SCHEMES = {
    "git+": "git.git_backend",
    "s3://": "s3.open_s3",
    "postgresql://": "postgres.open_postgres",
    "postgres://": "postgres.open_postgres",
}


def named(given: str | None) -> str | None:
    """The place in force. None stands for the default one."""
    return os.environ.get(VARIABLE) if given is None else given


def is_shared(given: str | None) -> bool:
    return (named(given) or "").startswith(tuple(_SCHEMES))


def open_ledger(given: str | None, source: str = "--ledger") -> Ledger:
    """`source` is what gave the place, for messages. Nothing is made until a key is held."""
    home, place = homes.find(), named(given)
    if place is None:
        return Ledger(LocalStore(home.default_ledger()), home)
    return Ledger(_store(place, VARIABLE if given is None else source, home), home)


def pinned(given: str | None, ledger: Ledger) -> str:
    """The place with any credentials, spelled so that every descendant finds the same ledger."""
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
            from idemrun.ledger.shared.shared_store import SharedStore

            try:
                backend = import_module(f"idemrun.ledger.{module}").backend(place)
            except Refused as error:
                raise Refused(f"{source}: {error}", *error.advice) from None
            return SharedStore(backend, home)
    # A URL that was mistyped may hold a password, so no more of it is repeated than its scheme.
    if not place.startswith("/") and re.search(r":/|:.*@|password\s*=", place):
        kind = found[0] if (found := re.match(r"[\w+.-]+://", place)) else "this"
        kinds = ", ".join(_SCHEMES)
        raise Refused(f"{source}: {kind} is no kind of ledger; use a path, or one of {kinds}")
    if not place.startswith("/"):
        raise Refused(
            f"{source} is the relative path {place}, which would be an empty ledger from another "
            f"directory; {_absolute(place)}"
        )
    # Not normpath: it would take `link/..` for a different directory than the kernel does.
    return LocalStore("/" + "/".join(part for part in place.split("/") if part not in ("", ".")))


def _absolute(place: str) -> str:
    """Advice to follow. An empty ledger below the one that was meant would run everything again."""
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
