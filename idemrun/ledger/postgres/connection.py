"""Sending one statement to PostgreSQL, as a transaction of its own, and giving up on silence.

This uses psycopg's libpq layer. Its cursors wait without limit, and answer Ctrl-C with a cancel,
which makes a commit stop waiting for its synchronous standby.
"""

import os
import select
import weakref
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg.pq.abc import PGconn, PGresult

from idemrun.core.quoting import excerpt
from idemrun.core.redact import redacted
from idemrun.core.units import span
from idemrun.ledger.postgres.address import Address
from idemrun.ledger.shared.backend import TIMEOUT, Fault

SILENCE = TIMEOUT / 2  # which leaves a result the time for a second connection
_MOST_IDLE = 4
_LASTING = ("0A", "22", "25", "28", "3D", "3F", "42")  # classes of SQLSTATE

Row = list[bytes | None]
Idle = defaultdict[int, deque[psycopg.Connection]]


class Rejected(Fault):
    """The server answered with an error."""

    def __init__(self, text: str, code: str) -> None:
        super().__init__(text, code.startswith(_LASTING))
        self.code = code


class Link:
    """A pool of connections. Each thread borrows one, so no request waits behind one that hangs."""

    def __init__(self, address: Address) -> None:
        ours = {"target_session_attrs": "primary", "client_encoding": "UTF8"}
        self._options = {**address.defaults, **address.options, **ours}
        secrets = (*address.secrets.values(), os.environ.get("PGPASSWORD", ""))
        # A password that equals part of the URL is not masked, as the mask would give it away.
        self._secrets = [it for it in secrets if it not in address.url()]
        self._idle: Idle = defaultdict(deque)  # by process: a fork must not use its parent's
        weakref.finalize(self, _close_all, self._idle)

    def close(self) -> None:
        _close_all(self._idle)

    def ask(
        self, sql: str, values: Sequence[bytes | None] = (), silence: float | None = None
    ) -> list[Row]:
        """Run one statement and return its rows. It must be a statement that does no harm twice.

        An idle connection may have died, and then the statement is sent again on a new one. Values
        and cells are in binary form, which for text and bytea is just their bytes.
        """
        idle = self._idle[os.getpid()]
        while True:
            try:
                connection, is_new = idle.pop(), False
            except IndexError:
                connection, is_new = self._connect(), True
            try:
                results, warnings = _exchange(connection.pgconn, sql, values, silence or SILENCE)
                break
            except BaseException as error:
                connection.close()
                if not isinstance(error, psycopg.Error | TimeoutError):
                    raise
                self.close()  # the others have most likely gone the same way
                if is_new:
                    raise Fault(self._redacted_message(error)) from None
        if len(idle) < _MOST_IDLE and not warnings:
            idle.append(connection)
        else:
            connection.close()
        # A failed commit is reported after the statement's own result. A commit that did not reach
        # the synchronous standby gives only a warning.
        for result in results:
            if code := result.error_field(pq.DiagnosticField.SQLSTATE):
                if not code.decode().startswith(_LASTING[-1]):
                    self.close()  # after a failover, a new connection finds the new primary
                raise Rejected(self._redacted_message(_message(result)), code.decode())
        if warnings:
            raise Fault(self._redacted_message(warnings[0]))
        columns, cell = range(results[0].nfields), results[0].get_value
        return [[cell(row, column) for column in columns] for row in range(results[0].ntuples)]

    def _connect(self) -> psycopg.Connection:
        try:
            return psycopg.connect(make_conninfo("", **self._options), autocommit=True)
        except psycopg.errors.ConnectionTimeout:
            seconds = self._options["connect_timeout"]
            raise Fault(
                f"the server gave no answer in {seconds}s (connect_timeout); if it is a pooler, "
                "the database behind it may be missing or down"
            ) from None
        except (psycopg.Error, UnicodeError) as error:
            raise Fault(self._redacted_message(error)) from None

    def _redacted_message(self, problem: object) -> str:
        lines = (line.strip() for line in str(problem).splitlines() if not line.startswith("\t"))
        text = " ".join("; ".join(dict.fromkeys(lines)).split())
        return excerpt(redacted(text.removeprefix("connection failed: "), self._secrets), 500)


def _close_all(idle: Idle) -> None:
    with suppress(IndexError):
        while True:
            idle[os.getpid()].pop().close()


def _message(result: PGresult) -> str:
    text = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    return text.decode(errors="replace")


def _exchange(
    wire: PGconn, sql: str, values: Sequence[bytes | None], silence: float
) -> tuple[list[PGresult], list[str]]:
    """Send a statement, and return its results and warnings once the server has committed it."""
    results: list[PGresult] = []
    warnings: list[str] = []

    def notice(result: PGresult) -> None:
        if result.error_field(pq.DiagnosticField.SEVERITY_NONLOCALIZED) == b"WARNING":
            warnings.append(_message(result))

    def wait(events: int) -> None:
        poller = select.poll()
        poller.register(wire.socket, events)
        if not poller.poll(silence * 1000):
            raise TimeoutError(f"the server gave no answer in {span(silence)}")
        wire.consume_input()

    wire.notice_handler = notice
    binary = pq.Format.BINARY
    # The early versions of psycopg 3.2 take the values only as a list.
    wire.send_query_params(sql.encode(), list(values), None, [binary] * len(values), binary)
    while wire.flush():
        wait(select.POLLIN | select.POLLOUT)
    while True:
        while wire.is_busy():
            wait(select.POLLIN)
        if (result := wire.get_result()) is None:
            break
        results.append(result)
    if wire.status != pq.ConnStatus.OK or not results:
        raise psycopg.OperationalError(wire.error_message.decode(errors="replace"))
    return results, warnings
