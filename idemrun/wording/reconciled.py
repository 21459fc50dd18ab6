"""What --reconcile found about a key, and about all of them."""

from collections import Counter

from idemrun.core.decision import Standing
from idemrun.core.outcome import Outcome, Status
from idemrun.engine import acceptance
from idemrun.ledger.store import Store
from idemrun.wording import command_stops, done_lines, paste, recovery

NEEDS_CHECK = "--reconcile needs a check to ask: give --check or --creates, or a rule that has one"
_WAS_ACCEPTED = "A change was accepted since, so the check may be looking for other values."

_TOTALS = {
    Status.SKIPPED: "done and there",
    Status.ALREADY_EXISTED: "found by the check",
    Status.NOT_RUN: "not run",
    Status.MISSING: "MISSING",
    Status.IN_DOUBT: "IN DOUBT",
    Status.BUSY: "busy",
    Status.CANNOT_TELL: "unanswered",
    Status.REFUSED: "refused",
}


def in_order(outcome: Outcome, is_dry: bool) -> str:
    """For a key about which the record and the target agree, or now do."""
    with_id, verb = done_lines.id_suffix(outcome.remote_id), "would be" if is_dry else "now"
    if outcome.status is Status.SKIPPED:
        return f"done and there{with_id}"
    if outcome.status is Status.ALREADY_EXISTED:
        return f"found by the check{with_id}; {verb} recorded as done"
    if outcome.row is None:
        return "not run; it has no record, since it runs every time"
    if outcome.row is Standing.FRESH:
        return 'not run; the check says "absent"'
    if is_dry and outcome.row is Standing.DOUBT_WITNESSED:
        return "in doubt; would be cleared, since it has no witness"
    if is_dry:
        return 'in doubt; would be cleared, if the check still says "absent" after --settle'
    return 'not run; it was in doubt, and the check says "absent", so it may run again'


def missing(outcome: Outcome, store: Store) -> list[str]:
    assert outcome.record
    when = done_lines.time_and_id_suffix(outcome)
    lines = [f'MISSING: it was done{when}, but the check says "absent"; it stays done']
    if acceptance.has_accepted_change(outcome.record):
        lines.append(_WAS_ACCEPTED)
    if recovery.is_guarded():
        return [*lines, "Stop, and ask the operator."]
    return [
        *lines,
        "A check can miss an old effect, so look at the target first.",
        "If the effect is really not there, this lets the command run again:",
        paste.resolve_not_done(store, outcome.key, force=True),
    ]


def missing_in_report(outcome: Outcome) -> str:
    detail = 'recorded as done, but the check says "absent"'
    was_accepted = outcome.record and acceptance.has_accepted_change(outcome.record)
    return f"{detail}. {_WAS_ACCEPTED}" if was_accepted else detail


def unanswered(outcome: Outcome) -> list[str]:
    state = "it stays done" if outcome.is_recorded_done else "nothing was changed"
    return [
        f"unanswered: no check has said whether the effect exists; {state}",
        *command_stops.evidence_and_advice(outcome.verdict),
    ]


def summary(totals: Counter[Status], is_dry: bool) -> list[str]:
    counts = ", ".join(f"{totals[each]} {word}" for each, word in _TOTALS.items() if totals[each])
    nothing = "no command was started" + (", and no record was written" if is_dry else "")
    lines = [f"reconciled {totals.total()}: {counts or 'no items'}; {nothing}"]
    if totals[Status.NOT_RUN]:
        lines.append("To run what has not run, give the same command without --reconcile.")
    return lines
