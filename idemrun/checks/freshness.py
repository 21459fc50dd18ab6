"""Whether what a check saw earlier in this process can still be believed.

A check in Python may read a whole target once, and answer for every item of a batch from that. The
batch calls `outdate` whenever it has run a command or waited, since the target may have changed.
"""

_era = 0


def era() -> int:
    """A number that stays the same until `outdate` is called."""
    return _era


def outdate() -> None:
    global _era
    _era += 1
