"""Keeping a spreadsheet from taking a report's text for a formula, in a way that can be undone."""

import re
from collections.abc import Sequence

# Where a cell begins, also for a spreadsheet that splits the line at another character than ours.
_SEPARATOR = r"[;\t\r\n]"
_START = f"(^|{_SEPARATOR})"
_FORMULA = r"(?='*[=+@-])"
_BARE, _MARKED = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")
_AFTER_SEPARATOR = re.compile(_SEPARATOR + _FORMULA)
_NEGATIVE = re.compile(r"-[0-9]+([.,][0-9]+)?")


def defused(cell: str) -> str:
    """Put an apostrophe before any text in the cell that a spreadsheet would run as a formula."""
    return cell if _NEGATIVE.fullmatch(cell) else _BARE.sub(r"\1'", cell)


def defused_row(cells: Sequence[str]) -> Sequence[str]:
    """Most rows hold no formula, which one search of the whole row can show."""
    has_formula = _AFTER_SEPARATOR.search("\t".join(("", *cells)))
    return [defused(cell) for cell in cells] if has_formula else cells


def restored(cell: str) -> str:
    """Undo `defused`, for a report that is read again as input."""
    return _MARKED.sub(r"\1", cell) if "'" in cell else cell
