"""What a cell looks like. This never changes a cell: it helps to tell a row from what is none."""

import re

ADDRESS = re.compile(r"[^\s@/]+@[^\s@/]+")
# With any separator of thousands, and a currency before or after it.
AMOUNT = re.compile(
    r"(?:[A-Z]{3}\s|[$€£¥]\s?)?(?P<whole>-?[0-9](?:[0-9.,'\s]{0,30}?[0-9])??)"
    r"(?:[.,](?P<cents>[0-9]{1,2}))?(?:\s[A-Z]{3}|\s?[$€£¥])?"
)


def kind_of(cell: str) -> str | None:
    """`address`, `number`, or None for any other text."""
    return "address" if ADDRESS.fullmatch(cell) else "number" if AMOUNT.fullmatch(cell) else None


def hundredths(cell: str) -> int | None:
    """123450 for `1,234.5` and for `1.234,50 €`. None if the cell is not a number."""
    if (found := AMOUNT.fullmatch(cell)) is None:
        return None
    return int(re.sub(r"[^-0-9]", "", found["whole"]) + (found["cents"] or "").ljust(2, "0"))
