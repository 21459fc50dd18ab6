"""Letting many keys in doubt wait out their time to settle together.

That time counts from the end of an attempt, and only as far as this host can prove that it has
passed. So each end is noted first. The first key then waits, and the others have waited with it.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress

from idemrun.core.decision import Life
from idemrun.core.errors import Busy, Conflict, DamagedCopy, Refused, Unreadable
from idemrun.engine import inquiry
from idemrun.ledger.ledger import Ledger
from idemrun.system.caller import Caller

_AT_ONCE = 100  # each key that is held takes a file descriptor
_NOT_OVER = (Life.ALIVE, Life.MOVED)


def not_settled(keys: Sequence[str], ledger: Ledger) -> list[str]:
    """Those of the keys whose attempts are in doubt or alive."""
    found = []
    ledger.read_ahead(keys)
    for key in keys:
        with suppress(Unreadable, DamagedCopy):
            if ledger.read_cached(key).is_unsettled:
                found.append(key)
    ledger.read_ahead(keys)  # for the caller, who is about to read them all again
    return found


def start(keys: Iterable[str], ledger: Ledger, caller: Caller) -> None:
    """Note the end of each attempt that is over. Leases are watched together too.

    No key's state changes, and a key that cannot be held or written merely waits by itself later.
    """
    listed = list(dict.fromkeys(keys))
    for first in range(0, len(listed), _AT_ONCE):
        with ExitStack() as holding, suppress(Refused):
            held_keys = []
            for key in listed[first : first + _AT_ONCE]:
                with suppress(Busy, Refused):
                    if not caller.is_inside(ledger.mark(key)):
                        held = holding.enter_context(ledger.hold(key))
                        held_keys.append((held, held.read()))
            lives = ledger.lives([known for _, known in held_keys], caller)
            for (held, known), life in zip(held_keys, lives, strict=True):
                if known.record and not known.record.settled and life not in _NOT_OVER:
                    record = inquiry.with_end_on_this_host(known.record, life)
                    if record != known.stored:
                        with suppress(Conflict, Refused):
                            held.write(record)
