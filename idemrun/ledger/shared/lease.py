"""Leases: the owner of an attempt keeps rewriting its record, and a rival watches for that.

Only lengths of time are compared, and no clock that can be reset is trusted alone. Nothing here
frees a key.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from idemrun.core.decision import Life
from idemrun.core.errors import Conflict, Unreadable, WriteFailed
from idemrun.core.record import ATTEMPTING, Record, is_open
from idemrun.ledger.shared.compare_and_swap import CompareAndSwap, few_tries, with_nonce
from idemrun.system import threads

_LONGEST_PAUSE = 5.0
# Names of attempt details: the owner could not track the attempt's processes, and some of those
# processes outlived the command.
UNTRACKED, LEFTOVERS = "untracked", "leftovers"


class Renewer:
    """Rewrites an intent three times per lease, to show that its attempt is alive.

    It has its own CompareAndSwap, so that the result never waits for a renewal that hangs.
    """

    def __init__(self, writer: CompareAndSwap, intent: Record, lease: float, sent: float) -> None:
        self.writer, self._intent, self._sent = writer, intent, sent
        self._period = min(lease / 3, threading.TIMEOUT_MAX)
        self.over, self._ended = threading.Event(), threading.Event()
        self._pid = os.getpid()

    def start(self) -> None:
        if not threads.start(self._run):
            raise WriteFailed(self.writer.location, "its lease cannot be kept: no thread can start")

    def join(self) -> None:
        if os.getpid() == self._pid:  # a forked child has no such thread, and would wait for ever
            self._ended.wait()

    def _run(self) -> None:
        try:
            self.run()
        finally:
            self._ended.set()

    def run(self) -> None:
        due = self._sent + self._period
        while not self.over.wait(due - time.monotonic()):
            due = time.monotonic() + self._period
            try:
                self.writer.swap(with_nonce(self._intent), self._turns(), self._rebase)
            except Conflict:
                return
            except Exception:  # to stop would make a live attempt look dead to other hosts
                continue

    def _turns(self) -> Iterator[None]:
        for _ in few_tries():
            if self.over.is_set():
                return
            yield

    def _rebase(self, current: Record | None) -> Record | None:
        still = is_open(self._intent, current) and not self.over.is_set()
        return with_nonce(self._intent) if still else None


def life_without_watching(record: Record, here: Life | None) -> Life | None:
    """Whether an attempt is alive, or None if only watching its lease can tell.

    `here` is what the attempt's live file shows, if that file is on this host.
    """
    if here:
        return here
    if record.state != ATTEMPTING:
        return gone_quiet(record) if LEFTOVERS in record.details else Life.DEAD
    # An end time means that an earlier watch saw the lease run out; a renewal would have removed
    # it. A record with no lease came from a local ledger, so nobody will renew it.
    return gone_quiet(record) if record.ended_at or not record.lease else None


def gone_quiet(record: Record) -> Life:
    return Life.UNSEEN if UNTRACKED in record.details else Life.SILENT


class Look(NamedTuple):
    record: Record | Unreadable | None
    age: float  # the least time for which the record has been unchanged


def watch(
    records: Sequence[Record],
    look: Callable[[list[str]], dict[str, Look]],
    sleep: Callable[[list[Record], float], None] | None,
) -> dict[str, Life]:
    """Watch records until each has changed or stayed unchanged for its whole lease.

    Returns the life of each attempt, by slug. With no `sleep` it reads once, and leaves out the
    records about which it cannot tell yet.
    """
    watched, pause = {record.slug: record for record in records}, 0.25
    found: dict[str, Life] = {}
    due: dict[str, float] = {}
    while True:
        # Taken before the read, because a slow answer may show the record as it was long ago.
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
