"""`idemrun prune`: removing old settled records and stale files."""

from idemrun.cli.commands import operator_arguments
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams, tables
from idemrun.core.errors import Refused
from idemrun.engine import pruning
from idemrun.guard.shims import lifetime as shims
from idemrun.options.operator_table import APPLY, MATCH, OLDER_THAN
from idemrun.wording import attempt_lines


def main(request: Request) -> int:
    operator_arguments.refuse_words(request, "to choose keys, give --match")
    if OLDER_THAN not in request.values:
        raise Refused("prune needs --older-than, as in: idemrun prune --older-than 90d")
    apply, match = APPLY in request.values, request.values.get(MATCH)
    age = request.values[OLDER_THAN]
    with operator_arguments.open_ledger(request, must_exist=True) as ledger:
        store = ledger.store
        # Stale files go first, because only its record proves that a lock file is ours.
        stale_files = [] if match else store.sweep(apply) + shims.sweep(ledger.home, apply)
        found, listed = pruning.find_old(ledger, age, match), []
        try:
            for old in pruning.remove(ledger, found) if apply else found:
                listed.append(old)
            stale_files += pruning.sweep_evidence(ledger, age, match, listed, apply)
        finally:  # if the store failed half way, we must still list what was removed
            rows = [[old.state, old.name, attempt_lines.age(old.changed_at)] for old in listed]
            if rows := rows + [["stale file", path, ""] for path in stale_files]:
                tables.table(("STATUS", "KEY", "AGE"), rows)
    if not listed and not stale_files:
        return streams.show(f"Nothing to remove in {store.place}")
    counts = f"{_count(len(listed), 'record')} and {_count(len(stale_files), 'stale file')}"
    lines = [f"{'Removed' if apply else 'Would remove'} {counts} from {store.place}"]
    if listed:
        lines.append(f"Those keys {'can now' if apply else 'could then'} run again.")
    return streams.show(*lines, *([] if apply else ["Nothing was removed: add --apply."]))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
