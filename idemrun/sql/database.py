"""Asking a database about its witnesses, through the user's own psql and connection options."""

import json
import subprocess
from collections.abc import Mapping
from typing import NamedTuple

from idemrun.core.errors import Refused, reason
from idemrun.core.quoting import excerpt
from idemrun.core.units import span
from idemrun.sql import passwords, witness
from idemrun.sql.cutter import TRICKY_ENCODINGS


class NoAnswer(Exception):
    """psql could not connect, met an error, or took too long."""


class Facts(NamedTuple):
    """What the server says of itself, of this connection, and of the table of witnesses."""

    is_standby: bool
    is_read_only: bool
    has_standard_strings: bool
    encoding: str
    has_table: bool
    may_read: bool
    may_write: bool

    @property
    def are_usual(self) -> bool:
        """Whether nothing about the connection stands in the way of a script."""
        may_run = self.may_read and self.may_write and not (self.is_standby or self.is_read_only)
        return may_run and self.has_standard_strings and self.encoding not in TRICKY_ENCODINGS


class WitnessRow(NamedTuple):
    fingerprint: str
    is_complete: bool
    has_session: bool  # it is incomplete, and the session that wrote it is still there


class Snapshot(NamedTuple):
    """What one query found. `rows` holds the witnesses by key."""

    facts: Facts
    rows: Mapping[str, WitnessRow]
    is_locked: bool  # a transaction is at work on the key that was asked about


class Database(NamedTuple):
    program: str
    connection: tuple[str, ...]
    timeout: float

    def look(
        self, environment: Mapping[str, str], key: str | None, patience: float | None = None
    ) -> Snapshot:
        """See `witness.look`. This writes nothing."""
        printed = self.run(environment, witness.look(key, patience))
        try:
            facts, is_free, found = json.loads(printed.rstrip().rpartition(b"\n")[2])
            rows = {bytes.fromhex(name).decode(): WitnessRow(*rest) for name, *rest in found}
            return Snapshot(Facts(**facts), rows, not is_free)
        except (ValueError, TypeError):
            said = excerpt(printed.decode(errors="replace"))
            raise NoAnswer(f"psql printed something other than the witnesses: {said}") from None

    def run(self, environment: Mapping[str, str], script: str) -> bytes:
        command = (self.program, "-X", "-q", "-v", "ON_ERROR_STOP=1", *self.connection)
        try:
            ended = subprocess.run(
                command,
                input=script.encode(),
                capture_output=True,
                env=environment,
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise NoAnswer(f"psql gave no answer within {span(self.timeout)}") from None
        except OSError as error:
            raise Refused(f"cannot start {self.program}: {reason(error)}") from None
        if ended.returncode:
            complaint = passwords.hidden_in(ended.stderr.decode(errors="replace"), self.connection)
            said = excerpt(" ".join(complaint.split()))
            raise NoAnswer(f"psql exited {ended.returncode}: {said}")
        return ended.stdout
