"""`idemrun prune`."""

from idemrun.cli.commands import console
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import describe, streams
from idemrun.core.errors import Refused
from idemrun.engine import prune


def main(request: Request) -> int:
    console.refuse_words(request)
    if "older-than" not in request.values:
        raise Refused("prune needs --older-than, as in: idemrun prune --older-than 90d")
    apply = "apply" in request.values
    with console.opened(request, must_exist=True) as store:
        found, listed = prune.find_old(store, request.values["older-than"]), []
        try:
            for old in prune.remove(store, found) if apply else found:
                listed.append(old)
        finally:  # if the store failed half way, what went must still be named
            if listed:
                rows = [[old.state, old.name, describe.age(old.changed_at)] for old in listed]
                console.table(("STATUS", "KEY", "AGE"), rows)
        debris = store.sweep(apply)
    if not listed and not debris:
        return streams.show(f"Nothing to remove in {store.place}")
    counts = f"{_count(len(listed), 'record')} and {_count(len(debris), 'stale file')}"
    lines = [f"{'Removed' if apply else 'Would remove'} {counts} from {store.place}"]
    if listed:
        lines.append(f"Those keys {'can now' if apply else 'could then'} run again.")
    return streams.show(*lines, *([] if apply else ["Nothing was removed: add --apply."]))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
