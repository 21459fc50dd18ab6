"""`idemrun doctor`: proving that the ledger works, and warning of a risky place for it."""

import os
import sys
from collections.abc import Iterator

from idemrun import environment
from idemrun.cli.commands import operator_arguments
from idemrun.cli.commands.ledgers import THROWN_AWAY
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.core.quoting import shell_word
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.system import host, mounts
from idemrun.wording import notice_lines, paste

_IN_MEMORY = ("tmpfs", "ramfs")
_DEFAULT = "the default, as neither --ledger nor IDEMRUN_LEDGER is given"


def main(request: Request) -> int:
    operator_arguments.refuse_words(request)
    source = operator_arguments.ledger_source(request)
    with operator_arguments.open_ledger(request) as ledger:
        store = ledger.store
        streams.show(f"ledger:  {store.place}", f"from:    {source or _DEFAULT}")
        ledger.refuse_if_vanished()
        made = ["the ledger was missing, and has been made"] if store.is_missing() else []
        proofs = [f"ok:      {proof}" for proof in (*made, *store.prove())]
        return streams.show(*proofs, *(f"warning: {text}" for text in _warnings(ledger, source)))


def _warnings(ledger: Ledger, source: str | None) -> Iterator[str]:
    store = ledger.store
    if store.shared and not any(os.access(path, os.W_OK) for path in ledger.home.made("live")):
        yield notice_lines.UNTRACKED
    if not store.shared:
        kind = mounts.file_system(store.place)
        if kind in _IN_MEMORY:
            yield f"it is on {kind}, so a restart empties it and every key runs again"
        elif kind == "overlay":
            yield "it is in a container's own file system, which goes with the container"
        elif mounts.has_unsure_locks(kind):
            yield notice_lines.unsure_locks(kind)
        if environment.is_ci():
            yield f"{THROWN_AWAY}; use git+origin or s3://"
    # In a crontab, a % that is not escaped ends the command.
    advice = f"give cron --ledger {shell_word(store.place)}".replace("%", r"\%")
    if (
        source is None
        and os.environ.get("XDG_STATE_HOME")
        and _differs_from_usual_place(store.place)
    ):
        yield f"cron will not have your XDG_STATE_HOME, so it would use another ledger; {advice}"
    if source == places.VARIABLE:
        yield f"cron will not have your IDEMRUN_LEDGER unless the crontab sets it; or {advice}"
    if copies := len(ledger.rescued_slugs()):
        listing = paste.idemrun("status", store.address)
        yield f"it lacks {copies} rescued record(s); see {listing}"
    if not host.shell().endswith("bash"):
        yield "there is no bash on PATH, so a pipe in a check can hide a failed read"


def _differs_from_usual_place(default: str) -> bool:
    base = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return default != os.path.expanduser(f"{base}/idemrun/ledger")
