"""Lines to paste. Each is one line, and works in sh, bash and zsh from any directory."""

import os
import sys
from functools import cache

from idemrun.core.quoting import Paste, shell_line, shell_option, shell_word
from idemrun.ledger import codec
from idemrun.ledger.store import Store
from idemrun.system import guards, plain_yaml


@cache
def program() -> str:
    """How to start idemrun from the user's shell, where it may not be on PATH."""
    import shutil

    if shutil.which("idemrun"):
        return "idemrun"
    if os.path.basename(sys.argv[0]) == "idemrun":
        return shell_word(os.path.abspath(sys.argv[0]))
    return shell_line([sys.executable, "-m", "idemrun"])


def _directory(place: str) -> str:
    return f"{place}/" if place.endswith("\n") else place  # $(...) would drop that newline


def ask_the_operator(place: str) -> str:
    return f"Stop, and ask the operator to look at the ledger {place}. Do not do it another way."


def idemrun(command: str, place: str, key: str | None = None, rest: str = "") -> str:
    """A command of idemrun on the ledger at `place`. `rest` must be quoted already.

    Under `guard` the reader may be a model, so a sentence stands in for any `resolve` line.
    """
    if command == "resolve" and guards.task():
        return ask_the_operator(place)
    words = [program(), command, shell_option("ledger", _directory(place))]
    return Paste(" ".join(filter(None, [*words, key and shell_option("key", key), rest])))


def resolve_done(store: Store, key: str, remote_id: str | None = None, force: bool = False) -> str:
    rest = ["--done", force and "--force", remote_id and shell_option("id", remote_id)]
    return idemrun("resolve", store.address, key, " ".join(word for word in rest if word))


def resolve_not_done(store: Store, key: str, force: bool = False) -> str:
    return idemrun("resolve", store.address, key, "--not-done --force" if force else "--not-done")


def accept_published(store: Store, key: str, remote_id: str | None) -> str:
    with_id = f" {shell_option('id', remote_id)}" if remote_id else ""
    return idemrun("resolve", store.address, key, f"--done --accept-published{with_id}")


def resolve_with_id(place: str, key: str) -> str:
    """An unfinished line, to which the user adds the id."""
    return idemrun("resolve", place, key, "--done --id")


def write_record_by_hand(store: Store, slug: str, remote_id: str | None) -> Paste:
    line = plain_yaml.dump({"remoteId": remote_id or ""}).decode().rstrip("\n")
    path = f"{store.address}/{slug}{codec.SUFFIX}"
    return Paste(f"(umask 077; printf '%s\\n' {shell_word(line)} > {shell_word(path)})")


def make_directory(place: str) -> Paste:
    return Paste(f"(umask 077; mkdir -p {shell_word(_directory(place))})")
