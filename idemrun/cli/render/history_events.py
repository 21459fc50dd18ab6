"""Printing the events in the histories of records, for `idemrun log` and `idemrun show`."""

from collections.abc import Iterable, Iterator, Sequence

from idemrun.cli.render import tables
from idemrun.core.units import span
from idemrun.engine.history import Line

_LOG = ("when", "key", "what", "user", "host", "took", "id", "note")
HISTORY = ("when", "what", "host", "user", "note", "took", "id")
# Facts of an event that have no column of their own: the column that each joins, and how.
_ADDITIONS = {
    "sudoUser": ("user", "(sudo by {})"),
    "formerId": ("id", "(was {})"),
    "ciRun": ("note", "{}"),
}


def fields(line: Line) -> dict[str, object]:
    """The event as JSON. The usual fields are always there, and null if they are unknown."""
    always = dict.fromkeys(("when", "key", "what", "user", "host", "duration", "id"))
    return {**always, **line.event, "key": line.key, "duration": line.seconds}


def _cells(line: Line) -> dict[str, object]:
    event = line.event
    cells = {**event, "key": line.key, "took": "" if line.seconds is None else span(line.seconds)}
    for name, (column, form) in _ADDITIONS.items():
        if name in event:
            addition = form.format(event[name])
            cells[column] = f"{cells[column]} {addition}" if column in cells else addition
    return cells


def table(lines: Iterable[Line], columns: Sequence[str] = _LOG) -> bool:
    """`lines` is read twice if the table goes to a terminal."""

    def rows() -> Iterator[list[str]]:
        return ([str(cells.get(name, "")) for name in columns] for cells in map(_cells, lines))

    return tables.long_table([name.upper() for name in columns], rows)
