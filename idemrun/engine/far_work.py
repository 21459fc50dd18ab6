"""Work that goes on somewhere else after its command has been cut off.

When ssh or psql dies, the other host or the server may carry on for hours. The attempt looks over
from here, and a correct check says "absent" until the work ends. The default time to settle is far
too short for that, so whoever has not chosen a time is warned.
"""

from idemrun.core.action import SETTLE, Action
from idemrun.core.errors import TIMED_OUT
from idemrun.core.record import Record

_LOST_CONNECTION = {"ssh": 255, "psql": 2}  # how each program exits then
_KILLED = 128  # and above: the status that is recorded for a signal


def may_go_on(earlier: Record, action: Action) -> bool:
    """Whether to warn before the check's "absent" is believed about this attempt."""
    if action.settle is not None or earlier.settle not in (None, SETTLE):
        return False
    if (lost := _LOST_CONNECTION.get(earlier.program or "")) is None:
        return False
    return earlier.exit is None or earlier.exit in (lost, TIMED_OUT) or earlier.exit > _KILLED
