"""Lines to paste. Each is one line, and works in sh, bash and zsh from any directory."""

import os
import sys
from functools import cache

from idemrun.core.quoting import Paste, shell_line, shell_option, shell_word
from idemrun.ledger.store import Store
from idemrun.system import yamltext

GUARDED = "IDEMRUN_GUARD"  # set for a call that `guard` intercepted


def is_guarded() -> bool:
    """If so, the caller typed no idemrun options and is not the one to decide on a retry."""
    return bool(os.environ.get(GUARDED))


@cache
def program() -> str:
    import shutil

    if shutil.which("idemrun"):
        return "idemrun"
    if os.path.basename(sys.argv[0]) == "idemrun":
        return shell_word(os.path.abspath(sys.argv[0]))
    return shell_line([sys.executable, "-m", "idemrun"])


def _directory(place: str) -> str:
    return f"{place}/" if place.endswith("\n") else place  # $(...) would drop that newline


def idemrun(command: str, place: str, key: str | None = None, rest: str = "") -> Paste:
    words = [program(), command, shell_option("ledger", _directory(place))]
    return Paste(" ".join(filter(None, [*words, key and shell_option("key", key), rest])))


def done(store: Store, key: str, remote_id: str | None = None, force: bool = False) -> Paste:
    rest = ["--done", force and "--force", remote_id and shell_option("id", remote_id)]
    return idemrun("resolve", store.place, key, " ".join(word for word in rest if word))


def choice(store: Store, key: str, remote_id: str | None = None, force: bool = False) -> list[str]:
    """Both ways to settle a key. An agent pastes what it is shown, so it is not shown a retry."""
    happened = ["If it happened:", done(store, key, remote_id, force)]
    if is_guarded():
        return [*happened, "If it did not, or you cannot tell, stop and ask the operator."]
    not_done = idemrun("resolve", store.place, key, "--not-done --force" if force else "--not-done")
    return [*happened, "If it did not, this lets the command run again:", not_done]


def by_hand(path: str, remote_id: str | None) -> Paste:
    line = yamltext.dump({"remoteId": remote_id or ""}).decode().rstrip("\n")
    return Paste(f"(umask 077; printf '%s\\n' {shell_word(line)} > {shell_word(path)})")


def vanished(place: str) -> list[str]:
    return [
        "The directory held every other record too: restore it. Only if it is lost for good,",
        "start an empty one, in which every other key can run again:",
        Paste(f"(umask 077; mkdir -p {shell_word(_directory(place))})"),
    ]
