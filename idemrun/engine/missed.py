"""Which of a series of periodic keys are still to be run."""

from collections.abc import Sequence

from idemrun.ledger.door import Ledger


def first_due(ledger: Ledger, earlier: Sequence[str]) -> int | None:
    """The position after the newest done key, else that of the oldest one with a record.

    None if no key has a record: the job may be new, and must not be run for days before it began.
    """
    ledger.read_ahead(reversed(earlier))
    oldest = None
    for at in reversed(range(len(earlier))):
        known = ledger.recall(earlier[at])
        if known.done:
            return at + 1
        if known.record:
            oldest = at
    return oldest
