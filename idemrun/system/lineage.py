"""Marks in the environment that show which keys a process's ancestors hold.

The command and the check of a key get that key's mark, and pass it on to whatever they start. So
idemrun can find their leftover processes, and can tell when it is called from inside one.
"""

import os

from idemrun.core import keys

VARIABLE = "IDEMRUN_HELD"


def key_mark(place: str, slug: str) -> str:
    """The mark of the key that has this slug in the ledger at `place`."""
    return keys.digest(os.fsencode(f"{place}/{slug}"))[:16]


def inherited() -> list[str]:
    return os.environ.get(VARIABLE, "").split()


def marking(environment: dict[str, str], mark: str) -> dict[str, str]:
    """A copy of `environment` with `mark` added to the marks that it already has."""
    marks = [*environment.get(VARIABLE, "").split(), mark]
    return {**environment, VARIABLE: " ".join(marks)}
