"""Guarding a command that is safe to repeat, of which a task may have only one effect of a kind.

`git push` is such a command under git-new-branch. It is never skipped, because it may do more than
make the branch. So it runs as an attempt, or runs unrecorded, or is refused.
"""

from collections.abc import Sequence
from contextlib import suppress

from idemrun.core.errors import Refused
from idemrun.core.record import Record
from idemrun.engine import gateway
from idemrun.engine.series import Order
from idemrun.ledger.ledger import Ledger
from idemrun.rules import ruled_call
from idemrun.rules.ruled_call import RuledCall
from idemrun.system.caller import Caller


def settle_doubts(calls: Sequence[RuledCall], ledger: Ledger, caller: Caller) -> None:
    """For a command that uses effects which exist. An attempt that was killed may have made one."""
    for call in calls:
        with suppress(Refused):
            known, check = ledger.read(call.job.key), call.job.check(ledger)
            if known.is_unsettled and check:
                gateway.settle(call.job.action, ledger, check, caller)


def effect_so_far(call: RuledCall, ledger: Ledger, caller: Caller) -> Record | None:
    """The record of the effect that the task has had under this rule, if one is known."""
    job = ruled_call.ready(call, ledger, Order.ONCE)
    if (own := ledger.read(job.key)).done:
        return own.record
    if (other := job.gate.obstacle_in_sight()) is None or other.known is None:
        return None
    if other.known.done or job.gate.recheck is None:
        return other.known.record if other.known.done else None
    found = gateway.settle_earlier_call(other.key, job.action, ledger, job.gate.recheck, caller)
    return found.record if found.done else None
