"""Tables, for a terminal or for a pipe."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence

from idemrun.cli.render import streams
from idemrun.core.quoting import printable

Cell = str | tuple[str, str]  # text, or text and its style
Rows = Callable[[], Iterable[Sequence[Cell]]]


def _text(cell: Cell) -> str:
    return printable(cell if isinstance(cell, str) else cell[0])


def _style(cell: Cell) -> str:
    return "" if isinstance(cell, str) else cell[1]


def table(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bool:
    """Print a table, and return False if stdout could not be written.

    On a terminal it is fitted to the width. In a pipe, each row is one line with tabs between the
    cells.
    """
    return long_table(headings, lambda: rows)


def long_table(headings: Sequence[str], rows: Rows) -> bool:
    """As `table`, for more rows than should be held at once. `rows` gives them anew each time."""
    if os.isatty(1):
        return streams.write_lines(_fitted(headings, rows))
    return streams.write_lines("\t".join([_text(cell) or "-" for cell in row]) for row in rows())


def _fitted(headings: Sequence[str], rows: Rows) -> Iterator[str]:
    """Rich's own tables would hold every row, and take minutes over a long log."""
    import shutil

    from rich.cells import cell_len
    from rich.color import ColorSystem
    from rich.style import Style

    widths: dict[int, int] = {}  # of the columns that have anything in them, with the gap
    for row in rows():
        for at, cell in enumerate(row):
            if text := _text(cell):
                widths[at] = max(widths.get(at, len(headings[at]) + 2), cell_len(text) + 2)
    # Columns that do not fit go below their row: a key or a URL folded in a cell cannot be copied.
    across, below = sorted(widths), list[int]()
    while len(across) > 2 and sum(widths[at] for at in across) > shutil.get_terminal_size().columns:
        below.insert(0, across.pop())
    colours = None if is_colourless() else ColorSystem.STANDARD

    def drawn(row: Sequence[Cell]) -> str:
        parts = []
        for at in across:
            text, style = _text(row[at]), Style.parse(_style(row[at]))
            parts += [style.render(text, color_system=colours), " " * (widths[at] - cell_len(text))]
        return "".join(parts).rstrip()

    yield drawn([(heading, "dim") for heading in headings])
    for row in rows():
        yield drawn(row)
        yield from (f"  {headings[at].lower()}: {_text(row[at])}" for at in below if _text(row[at]))


def is_colourless() -> bool:
    return bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM") == "dumb"
