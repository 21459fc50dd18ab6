"""The rule `psql`: the SQL runs in one transaction with a witness, which is also the check."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from idemrun.checks import freshness
from idemrun.core import keys
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import Refused
from idemrun.core.record import CLEARED, WITNESS, Record
from idemrun.options import build, relations, table
from idemrun.options.values import Values
from idemrun.rules.caught import Caught
from idemrun.rules.ruled_call import RuledCall
from idemrun.sql import arguments, obstacles, overview, script, sources, witness
from idemrun.sql.database import Database, NoAnswer, Snapshot
from idemrun.system import files, host, text_forms

_PATIENCE = 2.0  # for a server that is just finishing, or rolling back, a cut-off attempt


def calls(caught: Caught) -> list[RuledCall]:
    given = arguments.parse(caught.command[1:])
    if not given.runs_sql:
        return []
    relations.enforce(caught.values, relations.MARKING)  # a rules file may have added a check
    read = script.read(given, partial(_stdin, caught))
    database = Database(caught.real_program, given.connection, caught.check_timeout)
    content = keys.content(read.content)
    # The SQL is in the content already, in a form that no change of line ends alters.
    inputs = [path for path in caught.line.get(table.INPUT, ()) if not _is_among(path, read.paths)]
    fingerprint = keys.fingerprint(read.content, [_text_digest(caught, each) for each in inputs])
    run = _Run(caught, given, read, database, fingerprint)
    line = caught.line.without(table.MARK_APPLIED)
    if not caught.line_names_key:
        # Or a second load in the same task, with other rows, would be skipped.
        line = line.having(table.INPUT, tuple(dict.fromkeys([*inputs, *_data(read)])))
    call = caught._replace(line=line).call(content, ask=run.ask)
    plain, is_check = call.job.action, caught.uses_own_check
    action = caught.refingerprinted(plain, fingerprint)
    action = action._replace(
        details={**action.details, WITNESS: witness.TABLE},
        plain_fingerprint=plain.fingerprint,
        reads_witness=is_check,
        distrusts=(lambda _, details: WITNESS in details) if is_check else None,
    )
    mark = run.mark if table.MARK_APPLIED in caught.line else None
    control = None if is_check else call.job.control  # a witness's key holds its period
    job = call.job._replace(action=action, stage=run.stage, mark=mark, control=control)
    return [call._replace(job=job)]


def known_keys(values: Values, command: Sequence[str], start: str) -> list[str]:
    """The keys that begin with `start` and have a witness, whatever the ledger knows."""
    timeout = build.check_timeout(values)
    database = Database(command[0], arguments.parse(command[1:]).connection, timeout)
    return overview.of(database).keys(host.environment(), freshness.era(), start)


def _stdin(caught: Caught) -> bytes:
    if not caught.inputs.has_stdin or os.isatty(0):
        raise Refused("it names no SQL; give it -f FILE or -c SQL")
    return files.read_bytes(caught.inputs.stdin_path(), "the SQL on", sources.LARGEST_MIB)


def _data(read: script.Script) -> tuple[str, ...]:
    for path in read.data:
        if path != "-" and not os.path.isfile(path):
            raise Refused(
                f"\\copy reads {path}, which is missing or is not a regular file",
                "With --task, the key is made from the data too. Give that file, or a --key.",
            )
    return read.data


def _text_digest(caught: Caught, path: str) -> str:
    """The digest of a file's text without CRLF or a byte order mark.

    A witness holds only one fingerprint, which must fit the file however it is saved.
    """
    digest = files.digest(caught.inputs.stdin_path() if path == "-" else path)
    source = caught.inputs.stdin if path == "-" else path
    return digest if source is None else text_forms.digests(source, digest)[0]


def _is_among(path: str, scripts: Sequence[str]) -> bool:
    name = "stdin" if path in files.STDIN else path
    return os.path.abspath(name) in map(os.path.abspath, scripts)


class _Run:
    """One psql command: its check, and how it is started."""

    def __init__(
        self,
        caught: Caught,
        given: arguments.Arguments,
        read: script.Script,
        database: Database,
        fingerprint: str,
    ) -> None:
        self._given, self._script, self._database = given, read, database
        self._fingerprint = fingerprint
        self._is_in_batch = not caught.inputs.has_stdin
        self._has_other_check = not caught.uses_own_check

    def ask(self, environment: dict[str, str], earlier: Record | None) -> Verdict:
        try:
            return self._verdict(environment, self._look(environment, earlier))
        except NoAnswer as error:
            return Verdict(Answer.UNKNOWN, (str(error),))

    def _look(self, environment: dict[str, str], earlier: Record | None) -> Snapshot:
        """Only a key in doubt needs to know whether a transaction is at work on it.

        Any other run would wait for that transaction when it came to claim the key.
        """
        key = environment["IDEMRUN_KEY"]
        if earlier and not earlier.settled:
            return self._database.look(environment, key, _PATIENCE)
        if not self._is_in_batch or self._script.needs_standard_strings:
            return self._database.look(environment, key)
        known = overview.of(self._database)
        # An outdated "absent" does no harm before a first attempt: the claim would be refused.
        is_new = earlier is None or earlier.state == CLEARED
        if is_new and (old := known.latest) and key not in old.rows and old.facts.are_usual:
            return old
        snapshot = known.current(environment, freshness.era())
        row = snapshot.rows.get(key)
        # Anything else would stop the batch, and another runner may have changed it meanwhile.
        if row.is_complete if row else is_new:
            return snapshot
        return self._database.look(environment, key)

    def _verdict(self, environment: dict[str, str], snapshot: Snapshot) -> Verdict:
        key = environment["IDEMRUN_KEY"]
        obstacles.refuse_to_read(snapshot.facts)
        row = snapshot.rows.get(key)
        if row and row.is_complete:
            return Verdict(
                Answer.THERE,
                details={WITNESS: witness.TABLE},
                fingerprint=row.fingerprint,
                accept=partial(self._accept, environment),
            )
        if snapshot.is_locked or (row and row.has_session):
            return Verdict(Answer.AT_WORK, ("a session of the server is running this key's SQL",))
        if row:
            return Verdict(Answer.PARTLY, (f"its row in {witness.TABLE} is not complete",))
        lacks = "row for this key in" if snapshot.facts.has_table else "table"
        said = f"this database has no {lacks} {witness.TABLE}"
        return Verdict(
            Answer.ABSENT, (said,), refusal=obstacles.to_run(self._script, snapshot.facts)
        )

    def _accept(self, environment: dict[str, str]) -> None:
        self._write(environment, witness.accept(environment["IDEMRUN_KEY"], self._fingerprint))

    def mark(self, environment: dict[str, str], _: Record | None) -> Verdict:
        """Write the witness and no more. The verdict is what the database says afterwards."""
        key = environment["IDEMRUN_KEY"]
        try:
            snapshot = self._database.look(environment, key, _PATIENCE)
            if snapshot.is_locked:
                return self._verdict(environment, snapshot)
            if refusal := obstacles.to_write(snapshot.facts):
                raise refusal
            self._write(environment, witness.mark(key, self._fingerprint))
            return self._verdict(environment, self._database.look(environment, key, _PATIENCE))
        except NoAnswer as error:
            return Verdict(Answer.UNKNOWN, (str(error),))

    def _write(self, environment: Mapping[str, str], sql: str) -> None:
        freshness.outdate()
        try:
            self._database.run(environment, sql)
        except NoAnswer as error:
            raise Refused(f"cannot write the witness: {error}") from None

    @contextmanager
    def stage(self, environment: dict[str, str]) -> Iterator[tuple[str, ...]]:
        from idemrun.sql.staging import staged

        if self._has_other_check:  # so nothing has yet looked for a reason to refuse
            verdict = self.ask(environment, None)
            if verdict.answer is not Answer.ABSENT:
                raise Refused(
                    f'the check says "absent", but the witness says "{verdict.answer.value}"',
                    *verdict.evidence,
                    "Leave out the check, since the witness needs none.",
                )
            if verdict.refusal:
                raise verdict.refusal
        with staged(
            self._script, self._given, environment["IDEMRUN_KEY"], self._fingerprint
        ) as words:
            yield words
