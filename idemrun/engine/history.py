"""What has happened to all keys, as one list of events."""

import marshal
import math
import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.record import DONE, Event, Record
from idemrun.core.units import moment
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.selection import KeySelection

_TIMES = struct.Struct(">dd")  # numbers that are not negative sort as these bytes do


class Line(NamedTuple):
    key: str
    event: Event
    time: float | None
    seconds: float | None = None  # how long the attempt took, if this is its result


class Log:
    """Events, oldest first. They are packed, because as objects they take far more memory."""

    def __init__(self) -> None:
        self._packed: list[bytes] = []

    def __bool__(self) -> bool:
        return bool(self._packed)

    def add(self, record: Record, since: float | None) -> None:
        # Events are timed to the second. Within one, the finer end of an attempt gives the order.
        ended, slug = moment(record.ended_at) or math.inf, record.slug.encode(errors="replace")
        for position, line in enumerate(lines(record)):
            if since is None or (line.time or 0) >= int(since):
                rank = _TIMES.pack(max(line.time or 0, 0), max(ended, 0)) + slug
                fields: Any = tuple(line)
                self._packed.append(b"%b\0%06x%b" % (rank, position, marshal.dumps(fields)))

    def __iter__(self) -> Iterator[Line]:
        self._packed.sort()
        for packed in self._packed:
            yield Line(*marshal.loads(packed[packed.index(0, _TIMES.size) + 7 :]))


def log(
    ledger: Ledger, match: Callable[[str], object] | None, since: float | None
) -> tuple[Log, list[Refused]]:
    """The events of the matching keys, and why any record could not be read."""
    found, problems = Log(), []
    for _, _, known, problem in ledger.select(KeySelection(match, since=since)):
        if problem:
            problems.append(problem)
        elif known and (record := known.record) and not record.is_roster:
            found.add(record, since)
    return found, problems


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
