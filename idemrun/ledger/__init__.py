"""Where records are kept."""

import os

from idemrun.core.errors import Refused
from idemrun.core.quoting import shell_word
from idemrun.ledger.local.store import LocalStore
from idemrun.ledger.store import Store
from idemrun.system import host

DEFAULT = "the default, as neither --ledger nor IDEMRUN_LEDGER is given"


def state_directory() -> str:
    import platformdirs

    return platformdirs.user_state_dir("idemrun")


def choose(option: str | None) -> tuple[str, str]:
    """The place in force, and what named it."""
    if option is not None:
        return option, "--ledger"
    if "IDEMRUN_LEDGER" in os.environ:
        return os.environ["IDEMRUN_LEDGER"], "IDEMRUN_LEDGER"
    return f"{state_directory()}/ledger", DEFAULT


def open_store(place: str, source: str) -> Store:
    """The store at `place`. Nothing is created until a key is held."""
    if not place.strip():
        raise Refused(f"{source} is empty (an unset variable?); give the ledger's absolute path")
    if place.startswith(("git+", "s3://")):
        from idemrun.ledger.shared.places import open_shared

        return open_shared(place, source)
    if not place.startswith("/"):
        if "://" in place:
            scheme = place.partition("://")[0]
            raise Refused(f"{source}: {scheme}:// is no kind of ledger; use a path, git+ or s3://")
        meant = os.path.normpath(os.path.join(host.working_directory(), os.path.expanduser(place)))
        raise Refused(
            f"{source} is the relative path {place}, which would be an empty ledger from another "
            f"directory; use {shell_word(meant)}"
        )
    # Not normpath: it would take `link/..` for a different directory than the kernel does.
    return LocalStore("/" + "/".join(part for part in place.split("/") if part not in ("", ".")))
