"""Leases: the owner of an attempt rewrites its record, and a rival watches for that.

Only lengths of time are compared, and no one clock that can be set. Nothing here frees a key.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from idemrun.core.decision import Life
from idemrun.core.errors import Conflict, Unreadable, WriteFailed
from idemrun.core.record import ATTEMPTING, Record, is_open
from idemrun.ledger.shared.compare_and_swap import CompareAndSwap, few_tries, signed

_LONGEST_PAUSE = 5.0
# Details of an attempt, about what its owner knew of its processes.
UNTRACKED, LEFTOVERS = "untracked", "leftovers"


class Renewer(threading.Thread):
    """Has a slot of its own, so that the result never waits for a renewal that hangs."""

    def __init__(self, slot: CompareAndSwap, intent: Record, lease: float, sent: float) -> None:
        super().__init__(daemon=True)
        self.slot, self._intent, self._sent = slot, intent, sent
        self._period = min(lease / 3, threading.TIMEOUT_MAX)
        self.over = threading.Event()

    def run(self) -> None:
        due = self._sent + self._period
        while not self.over.wait(due - time.monotonic()):
            due = time.monotonic() + self._period
            try:
                with suppress(WriteFailed):  # the store may be back by the next time
                    self.slot.swap(signed(self._intent), self._turns(), self._rebase)
            except Conflict:
                return

    def _turns(self) -> Iterator[None]:
        for _ in few_tries():
            if self.over.is_set():
                return
            yield

    def _rebase(self, current: Record | None) -> Record | None:
        still = is_open(self._intent, current) and not self.over.is_set()
        return signed(self._intent) if still else None


def at_a_glance(record: Record, here: Life | None) -> Life | None:
    """By the record, and the attempt's file if that is on this host. None: it must be watched."""
    if here is Life.ALIVE:
        return here
    if record.state != ATTEMPTING:
        return (here or gone_quiet(record)) if LEFTOVERS in record.details else Life.DEAD
    # An end time is the mark of an earlier watch, which any renewal since would have wiped out.
    # With no lease it came from a local ledger, so nobody is going to renew it.
    return gone_quiet(record) if record.ended_at or not record.lease else None


def gone_quiet(record: Record) -> Life:
    return Life.UNSEEN if UNTRACKED in record.details else Life.SILENT


class Look(NamedTuple):
    record: Record | Unreadable | None
    age: float  # the least time for which it has stood still


def watch(
    records: Sequence[Record],
    look: Callable[[list[str]], dict[str, Look]],
    sleep: Callable[[list[Record], float], None] | None,
) -> dict[str, Life]:
    """By slug. Returns when each record has changed or has stood still for its whole lease.

    With no `sleep` it looks once, and leaves out those of which it cannot tell yet.
    """
    watched, pause = {record.slug: record for record in records}, 0.25
    found: dict[str, Life] = {}
    due: dict[str, float] = {}
    while True:
        # Before the read: an answer that was slow in coming says nothing about the time it took.
        asked = time.monotonic()
        for slug, (current, age) in look(list(watched)).items():
            left = (watched[slug].lease or 0) - age
            if current != watched[slug]:
                renewed = isinstance(current, Record) and _renews(watched[slug], current)
                found[slug] = Life.ALIVE if renewed else Life.MOVED
            elif left <= 0 or asked >= due.setdefault(slug, time.monotonic() + left):
                found[slug] = gone_quiet(watched[slug])
            else:
                continue
            del watched[slug]
        if not watched or sleep is None:
            return found
        soonest = min(due[slug] for slug in watched) - time.monotonic()
        sleep(list(watched.values()), max(min(pause, soonest), 0))
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def _renews(record: Record, current: Record) -> bool:
    return is_open(record, current) and current.ended_at is None
