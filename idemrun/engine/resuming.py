"""Passing quickly over the many keys of a long batch that are already done.

This knows one case, in which the decision table has nothing to weigh and `gateway.skip` nothing to
tidy: a sealed `done` record with the action's own fingerprint, no rescue copy and no evidence.
Every other case, and every error, is left to the gateway. It is not for an action that distrusts
its record or watches texts, since a fingerprint does not say all about those.
"""

from collections.abc import Collection

from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.engine import evidence
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.summary import Summary, summary


class DoneKeys:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._with_evidence = evidence.attempt_ids(ledger)
        self._rescued: Collection[str] | None = None

    def outdate(self) -> None:
        """Time has passed, in which another run may have left a rescue copy."""
        self._rescued = None

    def unchanged(self, key: str, fingerprint: str) -> Summary | None:
        slug = keys.slug(key)
        try:
            found = summary(self._ledger.store.peek(slug) or b"")
            if not (found and found.key == key and found.fingerprint == fingerprint):
                return None
            if self._rescued is None:
                self._rescued = self._ledger.rescued_slugs()
        except (Refused, UnicodeError):
            return None
        if self._with_evidence and not self._with_evidence.isdisjoint(found.attempt_ids()):
            return None
        return None if slug in self._rescued else found
