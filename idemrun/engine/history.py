"""What has happened to all keys, as one list of events."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.record import DONE, Event, Record
from idemrun.core.units import moment
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.selection import KeySelection


class Line(NamedTuple):
    key: str
    event: Event
    time: float | None
    seconds: float | None = None  # how long the attempt took, if this is its result


def log(
    ledger: Ledger, match: Callable[[str], object] | None, since: float | None
) -> tuple[list[Line], list[Refused]]:
    """The events, oldest first, and why any record could not be read."""
    found, problems = [], []
    for _, _, known, problem in ledger.select(KeySelection(match, since=since)):
        if problem:
            problems.append(problem)
        elif known and (record := known.record) and not record.is_roster:
            # Events are timed to the second. Within one, the finer end of an attempt gives order.
            rank = moment(record.ended_at) or float("inf"), record.slug
            found += [
                ((line.time or 0, *rank), line)
                for line in lines(record)
                if since is None or (line.time or 0) >= int(since)
            ]
    return [line for _, line in sorted(found, key=lambda pair: pair[0])], problems


def lines(record: Record) -> Iterator[Line]:
    """A record that a person wrote has no history, and the first release put no id in one."""
    events = list(record.history) or [{"when": record.created_at or "", "what": record.state}]
    if record.state == DONE and record.remote_id and not any("id" in event for event in events):
        events[-1] = {**events[-1], "id": record.remote_id}
    started: dict[object, float | None] = {}
    for event in events:
        time, attempt = moment(str(event.get("when"))), event.get("attemptId")
        is_result = "exit" in event or event.get("what") == record.ending
        start = started.pop(attempt, None) if is_result else None
        if event.get("what") == "started":
            started[attempt] = time
        yield Line(record.name, event, time, max(time - start, 0) if time and start else None)
