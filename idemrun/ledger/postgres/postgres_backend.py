"""Records as rows of one PostgreSQL table. A record's version is the hash of its bytes.

Every request is one statement that leaves nothing in its session, so a pooler may send each to
another connection. The table's name is written out, as a search path differs from role to role.
"""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from idemrun.ledger import codec
from idemrun.ledger.postgres.address import resolve
from idemrun.ledger.postgres.connection import Link, Rejected, Row
from idemrun.ledger.shared.backend import MANY, Backend, Blob, Fault, with_retries

# `settled` lets a survey count records without fetching them. An edit by hand empties it.
TABLE = """\
CREATE TABLE idemrun.records (
  ledger text COLLATE "C", name text COLLATE "C", data bytea NOT NULL,
  sent_at float8, written_at timestamptz, server_start timestamptz,
  seal text, seal_of bytea,
  settled text GENERATED ALWAYS AS
    (CASE WHEN seal_of = sha256(data) THEN seal END) STORED,
  PRIMARY KEY (ledger, name));
CREATE INDEX ON idemrun.records (settled, ledger);
"""
_MAKE = f"""DO $$ BEGIN
  IF to_regnamespace('idemrun') IS NULL THEN CREATE SCHEMA idemrun; END IF;
  IF to_regclass('idemrun.records') IS NULL THEN {TABLE} END IF;
END $$"""
# A role that could write an intent but not its result would find that out after the effect.
_FITNESS = """SELECT CASE
  WHEN relpersistence <> 'p' THEN 'its table is unlogged, so a crash would empty it'
  WHEN NOT (has_table_privilege(oid, 'INSERT') AND has_table_privilege(oid, 'UPDATE')
    AND has_table_privilege(oid, 'DELETE'))
  THEN 'permission denied: the role needs INSERT, UPDATE and DELETE on idemrun.records'
  END FROM pg_class WHERE oid = to_regclass('idemrun.records')"""
_NO_TABLE, _DENIED = "42P01", "42501"
_MADE_BY_A_RIVAL = ("23505", "42P06", "42P07", "42710")

# For this transaction only. remote_apply is the one setting that waits for more than `on` does.
_DURABLY = """set_config('synchronous_commit',
  CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END,
  true) || set_config('client_min_messages', 'warning', true)"""
_STANDBY = "WHEN pg_is_in_recovery() THEN 'its server is a standby, which may be behind'"
# Either would make a read leave out records, with no error.
_FLAW = f"""CASE {_STANDBY}
  WHEN row_security_active('idemrun.records') THEN 'row-level security may hide its records' END"""

# A row's age is unknown across a restart, during which nobody could renew a lease, and across a
# failover, which brings another clock.
_AGE = """CASE WHEN server_start = pg_postmaster_start_time() THEN
  least(extract(epoch FROM now() - written_at), $2::text::float8 - sent_at)::text END"""

_COLUMNS = "data, seal, seal_of, sent_at, written_at, server_start"
_NEW = """given.data, given.seal, sha256(given.data),
  given.sent_at, clock_timestamp(), pg_postmaster_start_time()"""
_CREATE = f"""INSERT INTO idemrun.records (ledger, name, {_COLUMNS})
  SELECT $1, name, {_NEW} FROM given ORDER BY name ON CONFLICT (ledger, name) DO NOTHING"""
_UNCHANGED = """was.ledger = $1 AND was.name IN ({names}) AND was.name = given.name
  AND sha256(was.data) = given.version"""
_REPLACE = f"UPDATE idemrun.records was SET ({_COLUMNS}) = ({_NEW}) FROM given WHERE {_UNCHANGED}"
_REMOVE = f"DELETE FROM idemrun.records was USING given WHERE {_UNCHANGED}"
_TALLY = """SELECT name, data, NULL FROM idemrun.records WHERE settled IS NULL AND ledger = $1
  UNION ALL SELECT settled, NULL, count(*)::text FROM idemrun.records
  WHERE settled IN ('done', 'cleared') AND ledger = $1 GROUP BY settled"""
_COUNTING_SILENCE = 120.0


class _Found(NamedTuple):
    name: str
    data: bytes | None
    number: float


class _Unsure(threading.local):
    """The names of this thread's last write, if it failed and has not been read back."""

    names: frozenset[str] = frozenset()


class PostgresBackend(Backend):
    def __init__(self, place: str) -> None:
        self._address = address = resolve(place)
        self.place, self._ledger = address.url(), address.ledger.encode()
        self._link, self._unsure = Link(address), _Unsure()

    @property
    def identity(self) -> str:
        return self._address.identity

    def pinned(self, given: str) -> str:
        return self._address.url(with_secrets=True)

    def locate(self, name: str) -> str:
        return f"{self.place}{'' if self._address.ledger else '#'}/{name}"

    def close(self) -> None:
        self._link.close()

    def _ask(
        self, sql: str, values: Sequence[bytes | None] = (), silence: float | None = None
    ) -> list[Row]:
        try:
            return self._link.ask(sql, values, silence)
        except Rejected as error:
            if error.code == _DENIED:
                raise Fault(f"{error}; idemrun-ci(7) has the table and the grants", True) from None
            raise

    def _select(
        self, query: str, *values: str, also: str = "NULL", silence: float | None = None
    ) -> list[_Found]:
        """Run a query in which $1 is this ledger, and the parameters after it are `values`."""
        sql = f"""SELECT {_FLAW}, extract(epoch FROM pg_postmaster_start_time())::text, found.*
          FROM (SELECT {also}) one LEFT JOIN ({query}) found ON true"""
        try:
            rows = self._ask(sql, [self._ledger, *map(str.encode, values)], silence)
        except Rejected as error:
            if error.code != _NO_TABLE:
                raise
            rows = self._ask(f"SELECT CASE {_STANDBY} END, NULL, NULL, NULL, NULL")
        if flaw := rows[0][0]:
            self.close()  # after a failover, a new connection finds the new primary
            raise Fault(flaw.decode())
        self.era = (rows[0][1] or b"").decode()
        return [_Found(name.decode(), data, float(n or 0)) for *_, name, data, n in rows if name]

    def get(self, names: Collection[str]) -> dict[str, Blob]:
        marks = ", ".join(f"${at}" for at in range(3, len(names) + 3))
        query = f"""SELECT name, data, {_AGE} FROM idemrun.records
          WHERE ledger = $1 AND name IN ({marks})"""
        if self._unsure.names.isdisjoint(names):
            rows = self._select(query, str(time.time()), *names)
        else:
            # A commit that was never answered can be visible before any standby has it. Locking
            # its row makes this read a commit too, which waits for all that came before.
            rows = self._select(f"{query} FOR SHARE", str(time.time()), *names, also=_DURABLY)
            self._unsure.names = self._unsure.names.difference(names)
        found = {name: _blob(data)._replace(age=max(age, 0)) for name, data, age in rows}
        return {name: found.get(name, Blob()) for name in names}

    def put(self, blobs: Mapping[str, Blob]) -> dict[str, Blob]:
        by_statement: dict[str, dict[str, Blob]] = {}
        for name, blob in blobs.items():
            statement = _REMOVE if blob.data is None else _REPLACE if blob.version else _CREATE
            by_statement.setdefault(statement, {})[name] = blob
        try:
            for statement, some in by_statement.items():
                self._write(statement, some)
        except Fault as fault:
            if not fault.lasting:
                self._unsure.names = frozenset(blobs)
            raise
        return {name: _blob(blob.data) for name, blob in blobs.items()}

    def _write(self, statement: str, blobs: Mapping[str, Blob]) -> None:
        values: list[bytes | None] = [self._ledger, b"%.3f" % time.time()]
        for name, (version, data, _) in blobs.items():
            seal = codec.sealed_state(data) if data and name.endswith(codec.SUFFIX) else None
            values += name.encode(), bytes.fromhex(version or ""), data
            values.append(seal.encode() if seal else None)
        firsts = range(3, len(values), 4)
        rows = ", ".join(
            f"(${n}::text, ${n + 1}::bytea, ${n + 2}::bytea, ${n + 3}::text, $2::text::float8)"
            for n in firsts
        )
        statement = statement.format(names=", ".join(f"${n}" for n in firsts))
        sql = f"""WITH given (name, version, data, seal, sent_at) AS (VALUES {rows}),
          changed AS ({statement} RETURNING 1) SELECT count(*)::text, {_DURABLY} FROM changed"""
        if self._ask(sql, values)[0][0] != b"%d" % len(blobs):
            raise Fault("the record has changed since it was read")

    def scan(self, suffix: str) -> Iterator[tuple[str, Blob]]:
        query = f"""SELECT name, data, NULL FROM idemrun.records
          WHERE ledger = $1 AND name > $2 ORDER BY name LIMIT {MANY}"""
        after = ""
        while page := with_retries(partial(self._select, query, after)):
            yield from _ending(suffix, page)
            after = max(row.name for row in page)

    def names(self, start: str) -> Iterable[str]:
        query = """SELECT name, NULL, NULL FROM idemrun.records
          WHERE ledger = $1 AND name >= $2 AND name < $2 || chr(127)"""  # slugs are ASCII
        return (row.name for row in with_retries(partial(self._select, query, start)))

    def tally(self, suffix: str) -> tuple[Counter[str], Iterable[tuple[str, Blob]]]:
        rows = with_retries(partial(self._select, _TALLY, silence=_COUNTING_SILENCE))
        counts = {state: int(count) for state, data, count in rows if data is None}
        return Counter(counts), _ending(suffix, rows)

    def vet(self) -> None:
        """Create the table if it is missing, and raise Fault if an existing one is unfit.

        If several runs race to create it, one wins. The others get a Fault that is worth retrying.
        """
        if not (found := self._ask(_FITNESS)):
            try:
                self._ask(_MAKE)
            except Rejected as error:
                lasting = error.lasting and error.code not in _MADE_BY_A_RIVAL
                raise Fault(str(error), lasting) from None
        elif flaw := found[0][0]:
            raise Fault(flaw.decode(), lasting=True)


def _ending(suffix: str, rows: list[_Found]) -> Iterator[tuple[str, Blob]]:
    return ((name, _blob(data)) for name, data, _ in rows if name.endswith(suffix))


def _blob(data: bytes | None) -> Blob:
    return Blob() if data is None else Blob(sha256(data).hexdigest(), data)
