"""A record in words."""

import time
from collections.abc import Iterable

from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.record import ATTEMPTING, Record
from idemrun.core.units import moment, span


def age(since: float | None) -> str:
    return "" if since is None else span(round(time.time() - since))


def when(text: str | None) -> str:
    return f"{text} ({age(moment(text))} ago)" if moment(text) else text or "at an unknown time"


def ending(record: Record, alive: bool = False) -> str:
    """Completes "the command ..."."""
    if record.state != ATTEMPTING:
        how = record.ending or "failed"
        return f"{how}, and left processes running" if alive else how
    if alive:
        return "is still running"
    lost = "its host went silent" if record.lease else "killed, crashed, or the write failed"
    return f"left no result ({lost})"


def labelled(*pairs: tuple[str, object]) -> list[str]:
    return [f"  {label + ':':8} {value}" for label, value in pairs if value]


def success(record: Record) -> str:
    named = f" (id {record.remote_id})" if record.remote_id else ""
    return f"an attempt succeeded {when(record.created_at)}{named}, but could not be recorded"


def rivals(successes: Iterable[Record]) -> list[str]:
    return labelled(*(("rescued", success(record)) for record in successes))


def attempt(record: Record, alive: bool = False) -> list[str]:
    """When, where and how the latest attempt went."""
    where = f" on {record.host} by {record.user}" if record.host else ""
    program = shell_line(record.command) if record.command else record.program
    return labelled(
        ("started", when(record.started_at) + where),
        ("command", program and excerpt(program)),
        ("result", f"attempt {record.attempt or 1} {ending(record, alive)}"),
        ("printed", record.remote_id),
        ("note", record.note and excerpt(record.note, 1000)),
    )
