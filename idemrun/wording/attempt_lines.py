"""An attempt in words: when and where it ran, and how it ended."""

import time
from collections.abc import Iterable

from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.record import ATTEMPTING, Record
from idemrun.core.units import moment, span
from idemrun.wording.done_lines import id_suffix


def age(since: float | None) -> str:
    return "" if since is None else span(round(time.time() - since))


def time_and_age(text: str | None) -> str:
    return f"{text} ({age(moment(text))} ago)" if moment(text) else text or "at an unknown time"


def how_it_ended(record: Record, alive: bool = False) -> str:
    """Completes "the command ..."."""
    if record.state != ATTEMPTING:
        how = record.ending or "failed"
        return f"{how}, and left processes running" if alive else how
    if alive:
        return "is still running"
    lost = "its host went silent" if record.lease else "killed, crashed, or the write failed"
    return f"left no result ({lost})"


def labelled(*pairs: tuple[str, object]) -> list[str]:
    """An indented "label: value" line for each pair that has a value."""
    return [f"  {label + ':':8} {value}" for label, value in pairs if value]


def rescued_success(record: Record) -> str:
    """For an attempt whose success is in a rescue copy, and not in the ledger."""
    when = time_and_age(record.created_at)
    return f"an attempt succeeded {when}{id_suffix(record.remote_id)}, but could not be recorded"


def rescued_successes(successes: Iterable[Record]) -> list[str]:
    return labelled(*(("rescued", rescued_success(record)) for record in successes))


def latest_attempt(record: Record, alive: bool = False) -> list[str]:
    """When, where and how the latest attempt went."""
    where = f" on {record.host} by {record.user}" if record.host else ""
    program = shell_line(record.command) if record.command else record.program
    return labelled(
        ("started", time_and_age(record.started_at) + where),
        ("command", program and excerpt(program)),
        ("result", f"attempt {record.attempt or 1} {how_it_ended(record, alive)}"),
        ("printed", record.remote_id),
        ("note", record.note and excerpt(record.note, 1000)),
    )
