"""What is known about a key, from its record and its rescue copies together.

A rescue copy is a result that its ledger could not take. Since then the ledger may have been
restored, pruned, ruled on or run in by others, so a copy wins only where it is provably later.
"""

from collections.abc import Iterable
from enum import Enum, auto

from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import CLEARED, DISPUTED, DONE, FAILED, Record, completed


class RescueCopy(NamedTuple):
    record: Record
    path: str
    foreign: bool = False  # saved when the ledger's path was a link to another directory


class Weight(Enum):
    """How a rescue copy relates to the ledger's record."""

    SPENT = auto()  # it adds nothing to the record, and may be removed
    LATER = auto()  # it is what became of the record
    RIVAL = auto()  # neither is provably later


class Known(NamedTuple):
    """A key's state once its rescue copies are taken into account."""

    record: Record | None  # the record that decisions go by
    stored: Record | None  # what the ledger has
    copies: tuple[RescueCopy, ...] = ()  # those that are not spent
    rivals: tuple[Record, ...] = ()  # the successes among them that did not become the record

    @property
    def done(self) -> bool:
        return self.record is not None and self.record.state == DONE

    @property
    def is_unsettled(self) -> bool:
        """Whether its latest attempt is still at work, or is in doubt."""
        return self.record is not None and not self.record.settled

    @property
    def is_fresh(self) -> bool:
        """Whether no attempt under this key has had an effect, or may have had one."""
        return not (self.done or self.is_unsettled)

    @property
    def rescued(self) -> bool:
        """Whether the rescue copies add something that the ledger does not have yet."""
        return self.record != self.stored


def weigh(copy: RescueCopy, record: Record | None) -> Weight:
    result = copy.record
    if record is None:
        if copy.foreign:
            return Weight.SPENT if result.state == CLEARED else Weight.RIVAL
        return Weight.LATER
    if record.has_ruling_on(result):
        return Weight.SPENT
    own, shown = result.is_attempt_of(record), record.includes(result)
    if own and not record.settled and not shown:
        return Weight.LATER
    if result.state == CLEARED:  # it says nothing about any other attempt
        return Weight.SPENT
    if result.includes(record) and not shown:
        return Weight.LATER
    if result.state != DONE:
        return Weight.SPENT if shown or record.state == DONE else Weight.RIVAL
    by_hand = record.attempt_id is None and result.remote_id in (None, "", record.remote_id)
    return Weight.SPENT if record.state == DONE and (own or shown or by_hand) else Weight.RIVAL


def combine(stored: Record | None, copies: Iterable[RescueCopy]) -> Known:
    unspent = [copy for copy in copies if weigh(copy, stored) is not Weight.SPENT]
    unspent.sort(key=lambda copy: (copy.record.state != DONE, copy.record.state == CLEARED))
    record, rivals = stored, []
    for copy in unspent:
        weight = weigh(copy, record)
        if weight is Weight.LATER:
            record = completed(copy.record, record) or copy.record
        elif weight is Weight.RIVAL:
            record = _contested(record, copy.record)
            rivals += [copy.record] if copy.record.state == DONE else []
    return Known(record, stored, tuple(unspent), tuple(rivals))


def _contested(record: Record | None, rival: Record) -> Record:
    """Add a rival rescue copy's last event to the record, which is then in doubt unless done."""
    if record is None or record.state == CLEARED:
        past = record or rival._replace(attempt_id=None)
        record = rival._replace(
            state=FAILED,
            attempt=max(rival.attempt, past.attempt),
            attempt_id=past.attempt_id,
            created_at=None,
            ended_at=None,
            output=None,
            history=past.history,
            extra=past.extra,
        )
    if rival.state == DONE and record.state != DONE:  # tell hosts that lack the copy
        record = record.detailed({DISPUTED: rival.attempt_id or ""})
    if record.includes(rival):
        return record
    record = record if record.state == DONE else record._replace(ended_at=None)
    return record.followed_by(*rival.history[-1:])
