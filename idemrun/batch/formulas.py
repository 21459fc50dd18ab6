"""Keeping a spreadsheet from taking a report's text for a formula, in a way that can be undone."""

import re

# Where a cell begins, also for a spreadsheet that splits the line at another character than ours.
_START = r"(^|[;\t\r\n])"
_FORMULA = r"(?='*[=+@-])"
_BARE, _MARKED = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")
_NEGATIVE = re.compile(r"-[0-9]+([.,][0-9]+)?")


def defused(cell: str) -> str:
    """Put an apostrophe before any text in the cell that a spreadsheet would run as a formula."""
    return cell if _NEGATIVE.fullmatch(cell) else _BARE.sub(r"\1'", cell)


def restored(cell: str) -> str:
    """Undo `defused`, for a report that is read again as input."""
    return _MARKED.sub(r"\1", cell) if "'" in cell else cell
