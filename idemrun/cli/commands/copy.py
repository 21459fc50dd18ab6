"""`idemrun copy`: copying the records of one ledger into another."""

from contextlib import closing

from idemrun.cli.commands import operator_arguments
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams, tables
from idemrun.core.errors import IN_DOUBT, Refused
from idemrun.core.record import Record
from idemrun.engine.copying import CopiedKey, Fate, LedgerCopy, WhyNotCopied
from idemrun.ledger.places import open_ledger
from idemrun.ledger.store import Store
from idemrun.options.operator_table import FROM, TO
from idemrun.wording import done_lines, paste, refusals

_WHY_NOT_COPIED = {
    WhyNotCopied.STRAY: "no key has a record of that name",
    WhyNotCopied.BLOCKED: "its key is busy there, or its record there cannot be read",
    WhyNotCopied.CUT_SHORT: "the copy was cut short",
}


def main(request: Request) -> int:
    operator_arguments.refuse_words(request)
    values = request.values
    if FROM not in values or TO not in values:
        raise Refused(
            "copy needs both ledgers, as in: idemrun copy --from /srv/ledger --to git+origin"
        )
    with (
        closing(open_ledger(values[FROM], "--from")) as source,
        closing(open_ledger(values[TO], "--to")) as target,
    ):
        operator_arguments.refuse_if_missing(source, "--from")
        if set(source.store.names) & set(target.store.names):
            raise Refused(f"--from and --to are the same ledger, {source.store.place}")
        copy = LedgerCopy(source, target)
        try:
            copy.run()
        except Refused as error:
            progress = f"Copied so far: {copy.totals[Fate.COPIED]}. It is safe to copy again."
            raise Refused(*refusals.refusal(error), progress) from None
        return _report(copy, source.store, target.store)


def _summary(record: Record) -> str:
    when = record.created_at or record.started_at
    return f"{record.state}{done_lines.id_suffix(record.remote_id)}{f' at {when}' if when else ''}"


def _why(item: CopiedKey) -> str:
    if isinstance(item.why, tuple):
        return "{} in --from, {} in --to".format(*map(_summary, item.why))
    return _WHY_NOT_COPIED[item.why] if isinstance(item.why, WhyNotCopied) else str(item.why)


def _report(copy: LedgerCopy, source: Store, target: Store) -> int:
    totals = copy.totals
    left = [item for item in copy.items.values() if item.fate in (Fate.DIFFERS, Fate.FAILED)]
    left.sort(key=lambda item: item.name)
    if left:
        tables.table(("STATUS", "KEY", "WHY"), [[it.fate, it.name, _why(it)] for it in left])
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
        lines.append(paste.idemrun("status", target.address))
    failed = streams.show(*lines)
    return IN_DOUBT if left else failed
