"""Asking the check about an earlier call, on behalf of a later call that its doubt stops.

An agent is killed while it opens a pull request. Started again, it words the call differently, so
the call has another key, and nobody will ever repeat the first one. So an attempt keeps the data
that its check is given. The later call makes a check from that data and from the present code.
"""

from collections.abc import Callable

from idemrun.core.action import Action, Watched
from idemrun.core.decision import Answer, Check, Verdict
from idemrun.core.light_typing import Any, NamedTuple
from idemrun.core.record import Record
from idemrun.engine import evidence
from idemrun.ledger.ledger import Ledger


class Recheck(NamedTuple):
    """What a front end gives to its gate, if its check reads nothing but its data.

    `data` is what this call's check is given, as a value that JSON can hold. It must hold no
    secret. With None, this call keeps nothing, but can still ask about earlier calls.

    `check_from` is given an earlier call's key and data, and makes the check for that call. It
    gives None if the data does not fit the present check, as after the code has been changed.
    """

    data: object
    check_from: Callable[[str, Any], Check | None]

    def check_for(self, record: Record | None, ledger: Ledger) -> Check | None:
        """The check for the record's latest attempt, if that attempt left data on this host."""
        if record is None or record.settled:
            return None
        data = evidence.check_data(ledger, record)
        return None if data is None else self.check_from(record.name, data)

    def as_check(self, ledger: Ledger) -> Check:
        """This finds the data only once the key is held, so that it is the latest attempt's."""

        def ask(earlier: Record | None) -> Verdict:
            check = self.check_for(earlier, ledger)
            return check(earlier) if check else Verdict(Answer.NO_CHECK)

        return ask

    def before(self, check: Check, ledger: Ledger) -> Check:
        """For the call's own key, which an attempt with other data may have left in doubt.

        Two wordings can share a key. A check that looks for the new words would miss the old.
        """

        def ask(earlier: Record | None) -> Verdict:
            as_then = self.check_for(earlier, ledger)
            if earlier and as_then and not evidence.has_check_data(ledger, earlier, self.data):
                verdict = as_then(earlier)
                if verdict.answer is not Answer.ABSENT:
                    return verdict
            return check(earlier)

        return ask


def earlier_action(key: str, present: Action) -> Action:
    """The action with that key: decided as the `present` one is, but with none of its arguments."""
    return Action(
        key,
        is_file=present.is_file,
        settle=present.settle,
        lease=present.lease,
        watched=Watched(texts=present.watched.texts),
    )
