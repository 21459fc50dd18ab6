"""`idemrun copy`."""

from contextlib import closing

from idemrun import ledger, paste
from idemrun.cli.commands import console
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import streams
from idemrun.core.errors import IN_DOUBT, Refused
from idemrun.engine.copy import Copy, Fate
from idemrun.ledger import rescue
from idemrun.ledger.store import Store


def main(request: Request) -> int:
    console.refuse_words(request)
    values = request.values
    if "from" not in values or "to" not in values:
        raise Refused(
            "copy needs both ledgers, as in: idemrun copy --from /srv/ledger --to git+origin"
        )
    with (
        closing(ledger.open_store(values["from"], "--from")) as source,
        closing(ledger.open_store(values["to"], "--to")) as target,
    ):
        if source.is_missing() and not rescue.every(source):
            raise Refused(f"there is no ledger at {source.place} (from --from)")
        copy = Copy(source, target)
        try:
            copy.run()
        except Refused as error:
            progress = f"Copied so far: {copy.totals[Fate.COPIED]}. It is safe to copy again."
            raise Refused(str(error), *error.advice, progress) from None
        return _report(copy, source, target)


def _report(copy: Copy, source: Store, target: Store) -> int:
    totals = copy.totals
    left = sorted(item for item in copy.items.values() if item.fate in (Fate.DIFFERS, Fate.FAILED))
    if left:
        console.table(("STATUS", "KEY", "WHY"), [[it.fate, it.name, it.detail] for it in left])
    counts = ", ".join(f"{totals[fate]} {fate}" for fate in Fate if totals[fate]) or "no records"
    lines = [f"From {source.place} to {target.place}: {counts}"]
    if copy.outputs_left_out:
        lines.append("Kept output was left out, as a repository may be public; skips print the id.")
    if totals[Fate.DIFFERS]:
        lines.append(
            "Nothing was overwritten. Compare with `idemrun show`, and settle with `resolve`."
        )
    if totals[Fate.FAILED]:
        lines.append(
            "A key that was not copied may run again there. Mend the cause, and copy again."
        )
    if copy.unsettled:
        lines.append("Keys that were running or in doubt are in doubt there. To list them:")
        lines.append(paste.idemrun("status", target.place))
    failed = streams.show(*lines)
    return IN_DOUBT if left else failed
