"""Tables, for a terminal or for a pipe."""

import os
from collections.abc import Sequence

from idemrun.cli.render import streams
from idemrun.core.quoting import printable

Cell = str | tuple[str, str]  # text, or text and its style


def _text(cell: Cell) -> str:
    return printable(cell if isinstance(cell, str) else cell[0])


def _style(cell: Cell) -> str:
    return "" if isinstance(cell, str) else cell[1]


def table(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bool:
    """Print a table, and return False if stdout could not be written.

    On a terminal it is fitted to the width. In a pipe, each row is one line with tabs between the
    cells.
    """
    if not os.isatty(1):
        lines = ("\t".join(_text(cell) or "-" for cell in row) + "\n" for row in rows)
        return streams.write("".join(lines).encode())
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(force_terminal=True, color_system=None if is_colourless() else "standard")
    widths = {
        at: max(len(heading), *(cell_len(_text(row[at])) for row in rows)) + 2
        for at, heading in enumerate(headings)
        if any(_text(row[at]) for row in rows)
    }
    # Columns that do not fit go below their row: a key or a URL folded in a cell cannot be copied.
    across = list(widths)
    while len(across) > 2 and sum(widths[at] for at in across) > console.width:
        across.pop()
    drawn = Table(*(headings[at] for at in across), box=None, pad_edge=False, header_style="dim")
    for row in rows:
        drawn.add_row(*(Text(_text(row[at]), _style(row[at])) for at in across))
    console.width = sum(widths.values())  # so that each row is one line
    with console.capture() as captured:
        console.print(drawn)
    heading, *drawn_rows = captured.get().splitlines()
    shown = [heading]
    for row, line in zip(rows, drawn_rows, strict=True):
        below = (at for at in widths if at not in across and _text(row[at]))
        shown += [line.rstrip(), *(f"  {headings[at].lower()}: {_text(row[at])}" for at in below)]
    return streams.write("".join(f"{line}\n" for line in shown).encode())


def is_colourless() -> bool:
    return bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
