"""Telling `git push` what to write, and what each ref must still be for that.

Never with --force or a + refspec: either would override a lease without a word.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from idemrun.core.errors import reason
from idemrun.ledger.git.remote import ALIAS
from idemrun.ledger.shared.backend import Fault


class Move(NamedTuple):
    old: str | None
    new: str | None


def one(ref: str, move: Move) -> list[str]:
    return ["push", f"--force-with-lease={ref}:{move.old or ''}", ALIAS, f"{move.new or ''}:{ref}"]


def many(scratch: str, moves: Mapping[str, Move]) -> list[str]:
    """The arguments for a push of many refs, which must all be written or all be removed.

    git compares each named ref and lease with every ref of the remote, at a microsecond a pair.
    Patterns and remote-tracking refs say the same, and cost next to nothing. A ref that has no
    tracking ref is pushed only if it does not exist, so a pattern that matches too much is
    harmless.
    """
    try:
        made = (f"{new} refs/new/{ref}\n" for ref, (_, new) in moves.items() if new)
        Path(scratch, "packed-refs").write_text("".join(made))
        for ref, (old, _) in moves.items():
            if old:  # not packed, as git would write that file again for each that it removes
                path = Path(scratch, "refs/seen", ref)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{old}\n")
    except OSError as error:
        raise Fault(f"cannot write in TMPDIR: {reason(error)}") from None
    remote = ("-c", f"remote.idemrun-many.url={ALIAS}")
    tracking = ("-c", "remote.idemrun-many.fetch=refs/*:refs/seen/refs/*")
    push = [*remote, *tracking, "push", "--force-with-lease", "idemrun-many"]
    if any(move.new for move in moves.values()):
        return [*push, "refs/new/refs/*:refs/*"]
    return [*push, "--prune", *(f"refs/none/x*:*{ref}" for ref in moves)]
