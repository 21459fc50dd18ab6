"""Printing the events in the histories of records, for `idemrun log` and `idemrun show`."""

from collections.abc import Sequence

from idemrun.cli.render import tables
from idemrun.core.units import span
from idemrun.engine.history import Line

_LOG = ("when", "key", "what", "user", "host", "took", "id", "note")
HISTORY = ("when", "what", "host", "user", "note", "took", "id")


def fields(line: Line) -> dict[str, object]:
    """The event as JSON. The usual fields are always there, and null if they are unknown."""
    always = dict.fromkeys(("when", "key", "what", "user", "host", "duration", "id"))
    return {**always, **line.event, "key": line.key, "duration": line.seconds}


def _cells(line: Line) -> dict[str, str]:
    cells = {name: str(value) for name, value in line.event.items()}

    def joined(*parts: tuple[str, str]) -> str:
        return " ".join(form.format(cells[name]) for name, form in parts if name in cells)

    return cells | {
        "key": line.key,
        "user": joined(("user", "{}"), ("sudoUser", "(sudo by {})")),
        "took": "" if line.seconds is None else span(line.seconds),
        "id": joined(("id", "{}"), ("formerId", "(was {})")),
        "note": joined(("note", "{}"), ("ciRun", "{}")),
    }


def table(lines: Sequence[Line], columns: Sequence[str] = _LOG) -> bool:
    rows = [[cells.get(name, "") for name in columns] for cells in map(_cells, lines)]
    return tables.table([name.upper() for name in columns], rows)
