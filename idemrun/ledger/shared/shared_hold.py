"""Changing a record in a shared ledger. No other host is kept out: a loser finds out on writing."""

import time
from collections.abc import Callable
from contextlib import suppress

from idemrun.core.errors import Conflict, Refused, Taken, TooLarge, WriteFailed
from idemrun.core.record import FAILED, Record, completed, is_open
from idemrun.ledger import codec
from idemrun.ledger.shared.backend import Backend, Blob, Fault, tries
from idemrun.ledger.shared.compare_and_swap import CompareAndSwap, few_tries, with_nonce
from idemrun.ledger.shared.lease import LEFTOVERS, UNTRACKED, Renewer
from idemrun.ledger.shared.presence import Presence
from idemrun.ledger.store import Hold
from idemrun.system import host

_RESULT_PATIENCE = 20.0
_SLOW = 2.0  # time enough for a person's ruling to land before the reply to an intent does


class SharedHold(Hold):
    def __init__(
        self, backend: Backend, slug: str, fetch: Callable[[], Blob], presence: Presence
    ) -> None:
        self._backend, self._slug, self._fetch, self._presence = backend, slug, fetch, presence
        self._writer = CompareAndSwap(backend, slug, Blob())
        self._current: Record | None = None
        self._renewer: Renewer | None = None
        self.tracks = presence.tracks

    def read(self) -> Record | None:
        self._writer.seen = self._fetch()
        self._current = self._writer.decode(self._writer.seen)
        return self._current

    def _built_on(self, record: Record) -> Callable[[Record], bool]:
        """A test of whether a stored record was made from `record`, judging by its history.

        Someone may build on our write before we have read it back. If we took that for a lost race,
        we would write a "not done" again, over the attempt that the first one allowed.
        """
        events, count = record.history, len(record.history)
        is_new = bool(events) and events != (self._current.history if self._current else ())
        return lambda found: is_new and found.history[:-1][:count] == events

    def _wrote(self, record: Record | None) -> None:
        if record is None or record.settled:
            self._presence.forget(self._current)
        self._current = record

    def write(self, record: Record) -> None:
        self._stop_renewing()
        self._writer.swap(with_nonce(record), few_tries(), built_on=self._built_on(record))
        self._wrote(record)

    def begin(self, intent: Record, lease: float) -> int | None:
        intent = intent._replace(lease=lease)
        descriptor = self._presence.begin(intent)
        intent = intent.detailed(self._presence.details())
        if not self._presence.tracks:
            intent = intent.detailed({UNTRACKED: "true"})
        sent = self._claim(intent, lease)
        self._presence.forget(self._current)
        self._current = intent
        renewer = Renewer(
            CompareAndSwap(self._backend, self._slug, self._writer.seen), intent, lease, sent
        )
        renewer.start()
        self._renewer = renewer
        return descriptor

    def _claim(self, intent: Record, lease: float) -> float:
        """Write the intent, and again if the write took longer than the lease.

        Returns the monotonic time at which the last write was sent, from which the lease counts.
        """
        for _ in range(3):
            sent, wall = time.monotonic(), time.time()
            self._writer.swap(
                with_nonce(intent),
                few_tries(),
                lambda found: with_nonce(intent) if is_open(intent, found) else None,
            )
            if time.monotonic() - sent > _SLOW:
                with suppress(Refused):
                    if not is_open(intent, self._writer.decode(self._fetch())):
                        raise Conflict
            # The wall clock too, which alone goes on while a machine is suspended.
            if max(time.monotonic() - sent, time.time() - wall) < lease:
                return sent
        raise WriteFailed(
            self._writer.location, "each write took longer than its lease; raise that"
        )

    def _stop_renewing(self) -> None:
        """Stop the renewer.

        A renewal that is under way either lands before our next write, or fails because the version
        has changed.
        """
        if self._renewer and not self._renewer.over.is_set():
            self._renewer.over.set()
            self._writer.seen = self._renewer.writer.seen

    def finish(self, result: Record) -> Record:
        self._stop_renewing()
        assert self._current
        result = result._replace(lease=self._current.lease)
        result = result._replace(details={**self._current.details, **result.details})
        if result.state == FAILED and self._presence.has_leftovers():
            result = result._replace(ended_at=None).detailed({LEFTOVERS: "true"})
        try:
            written = self._writer.swap(
                with_nonce(result),
                tries(_RESULT_PATIENCE),
                lambda found: (merged := completed(result, found)) and with_nonce(merged),
                self._built_on(result),
            )
        except Conflict:
            raise Taken(self._writer.location) from None
        except TooLarge:
            if result.output is None:
                raise
            return self.finish(result._replace(output=None, output_dropped=True))
        self._wrote(written)
        return written or result

    def set_aside(self) -> str:
        backend, aside = self._backend, f"{self._slug}{codec.SUFFIX}.damaged-{host.token()[:8]}"
        try:
            backend.put({aside: Blob(None, self._writer.seen.data)})
        except Fault as fault:
            raise WriteFailed(backend.locate(aside), str(fault)) from None
        return backend.locate(aside)

    def remove(self) -> None:
        self._stop_renewing()
        self._writer.swap(None, few_tries())
        self._wrote(None)

    def release(self) -> None:
        self._stop_renewing()
        if self._renewer:
            self._renewer.join()  # it may have a process and scratch files to clear away
        self._presence.release(keep_file=bool(self._current and LEFTOVERS in self._current.details))
