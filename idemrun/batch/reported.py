"""What the report says of one item, in the columns that it adds."""

from typing import NamedTuple

from idemrun.command.job import Job
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import excerpt
from idemrun.core.record import Record
from idemrun.engine import changed_inputs, evidence
from idemrun.ledger.ledger import Ledger
from idemrun.wording import attempt_lines, reconciled

UNKNOWN = "unknown"
_LONGEST_REPLY = 300


class ReportedItem(NamedTuple):
    """The fields are in the order of `columns.REPORTED`."""

    key: str
    status: str
    id: str | None = None
    exit: int | None = None
    done_at: str | None = None
    changed: bool | None = None
    detail: str | None = None

    def cells(self) -> list[str]:
        """For a spreadsheet, in which only a changed row has a mark."""
        key, status, remote_id, exit, done_at, changed, detail = self
        number, mark = "" if exit is None else str(exit), "true" if changed else ""
        return [key or "", status, remote_id or "", number, done_at or "", mark, detail or ""]


def item(
    key: str, outcome: Outcome, job: Job | None, ledger: Ledger | None, exit: int
) -> ReportedItem:
    """A step that always runs has no `key` and no `ledger`."""
    status, record = str(outcome.status), outcome.record
    if outcome.ending and outcome.ending.signal and not outcome.ending.started:
        return ReportedItem(key, Status.NOT_RUN.value)
    if outcome.status is Status.FAILED and record and not record.settled and key:
        status = Status.IN_DOUBT.value  # `failed` would invite someone to do it again by hand.
    made = outcome.done or outcome.is_recorded_done or outcome.status is Status.UNRECORDED
    done = record if key and outcome.is_recorded_done else None
    changed = None
    if done and job and done.fingerprint:
        what = changed_inputs.content_changed(job.action, done)
        changed = bool(what) and not job.is_keyed_by_rule
    return ReportedItem(
        key,
        status,
        outcome.remote_id if made else None,
        exit,
        done.created_at if done else None,
        changed,
        None if outcome.done else "; ".join(_details(outcome, job, ledger)) or None,
    )


def _details(outcome: Outcome, job: Job | None, ledger: Ledger | None) -> list[str]:
    if outcome.status is Status.MISSING:
        return [reconciled.missing_in_report(outcome)]
    parts = []
    if how := _how_it_failed(outcome):
        keeps_evidence = outcome.record and job and job.evidence and ledger
        reply = _reply(outcome.record, ledger) if keeps_evidence else ""
        parts.append(f"{how}: {reply}" if reply else how)
    if outcome.error:
        parts.append(excerpt(str(outcome.error)))
    # Only the first line, since the others may quote what the check wrote to stderr.
    return parts + [f"check: {line}" for line in outcome.verdict.evidence[:1]]


def _how_it_failed(outcome: Outcome) -> str | None:
    """How this run's attempt ended, or else the latest one on record, unless that succeeded."""
    record = outcome.record
    if outcome.ending and outcome.status is not Status.UNRECORDED:
        return outcome.ending.how
    if record is None or outcome.is_recorded_done:
        return None
    if not record.settled:
        return attempt_lines.how_it_ended(record, alive=outcome.status is Status.BUSY)
    # A key that a check or a person has cleared keeps the ending only in its history.
    of_latest = (event for event in record.history if event.get("attemptId") == record.attempt_id)
    return record.ending or next((str(e["what"]) for e in of_latest if e.get("exit")), None)


def _reply(record: Record | None, ledger: Ledger | None) -> str:
    """The start of what the attempt printed, on one line. stderr may hold tokens, and stays out."""
    if record is None or ledger is None:
        return ""
    printed, cut = record.output or b"", ""
    if not printed and (found := evidence.find(ledger, record)):
        printed = found.stdout.last
        cut = "..." if found.stdout.size > len(printed) else ""  # only its end was kept
    words = printed[: evidence.KEPT].decode(errors="backslashreplace").split()
    return cut + excerpt(" ".join(words), _LONGEST_REPLY)
