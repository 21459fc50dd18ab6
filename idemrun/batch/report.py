"""--report: every item of a batch with what became of it, as CSV or JSON Lines."""

import csv
import io
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from idemrun.batch import reported
from idemrun.batch.columns import JSON_LINES, REPORTED, Columns
from idemrun.batch.formulas import defused_row
from idemrun.batch.reported import UNKNOWN, ReportedItem
from idemrun.batch.steps import Step
from idemrun.command.job import Job
from idemrun.core.errors import Refused, reason
from idemrun.core.outcome import Outcome, Status
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.summary import Summary
from idemrun.options import batch_table, table
from idemrun.options.values import Values
from idemrun.system import durable

_SKIPPED = Status.SKIPPED.value
Column = tuple[str, int]  # a name, and how many columns before it have the same one


class Report:
    """The report's file. Call `begin` and then `note` for each step in order, except repeats."""

    def __init__(self, values: Values, steps: list[Step]) -> None:
        self._given, self._steps = values[batch_table.REPORT], steps
        self._path = os.path.realpath(self._given)
        self._results: list[ReportedItem] = []
        self._parts: dict[int, list[Step]] = {}  # by the id() of the step that they stand for
        self._refuse_unfit(values)
        # Writing now proves that the file can be written. And after a power cut the file says
        # `unknown`, where an older report or `not_run` would deny that some rows had run.
        self.write()

    def _refuse_unfit(self, values: Values) -> None:
        given, there = self._given, _stat(self._given)
        if given == "-" or given.endswith("/") or (there and not stat.S_ISREG(there.st_mode)):
            raise Refused(f"--report {given} must be a regular file; --json prints the results")
        if given.lower().endswith((".json", ".xlsx", ".xls", ".ods")):
            raise Refused(f"--report {given}: name a .csv, .tsv or .jsonl file")
        if there is None:
            return
        for path in self._inputs(values):
            if (other := _stat(path)) and os.path.samestat(there, other):
                raise Refused(f"--report {given} would replace a file that the batch uses")
        if there.st_size and not _is_report(given):
            raise Refused(f"--report {given} would replace a file that is no report")

    def _inputs(self, values: Values) -> Iterator[str | int]:
        yield from (0, 1, 2)
        yield from filter(
            None, map(values.get, (batch_table.ROWS, batch_table.FROM, batch_table.PLAN))
        )
        named = (table.CONTAINS_FILE, table.CREATES)
        for step in self._steps:
            if table.INPUT in step.values or any(option in step.values for option in named):
                filled = step.filled()[0]
                yield from (*filled.get(table.INPUT, ()), *filter(None, map(filled.get, named)))

    def replace(self, step: Step, parts: list[Step]) -> None:
        """List the actions that a rule has made of `step`, in its place."""
        self._parts[id(step)] = parts

    def _listed(self) -> list[Step]:
        return [part for step in self._steps for part in self._parts.get(id(step), [step])]

    def begin(self, step: Step) -> None:
        """List the step as `unknown`. That stays if a signal ends the batch before `note`."""
        self._results.append(ReportedItem(step.key, UNKNOWN))

    def note(
        self,
        step: Step,
        outcome: Outcome,
        job: Job | None = None,
        ledger: Ledger | None = None,
        exit: int | None = None,
    ) -> None:
        """`exit` is the item's exit status, where that is not the outcome's own."""
        key, exit = step.key and outcome.key, outcome.exit if exit is None else exit
        self._results[-1] = reported.item(key, outcome, job, ledger, exit)

    def note_unchanged(self, done: Summary) -> None:
        """In place of `begin` and `note`, for a step that was done as it is now."""
        remote_id = done.remote_id or None
        self._results.append(ReportedItem(done.key, _SKIPPED, remote_id, 0, done.created_at, False))

    def write(self, is_of_a_run: bool = False) -> None:
        """A step that was not reached is `not_run` in the report of a run, and else `unknown`."""
        unreached = Status.NOT_RUN.value if is_of_a_run else UNKNOWN
        lines = zip(self._listed(), self._each_result(unreached), strict=True)
        name = self._given.lower()
        if name.endswith(JSON_LINES):
            data = b"".join(_json_line(step, result) for step, result in lines)
        else:
            data = self._csv(lines, "\t" if name.endswith(".tsv") else ",")
        try:
            durable.replace(self._path, data)
        except OSError as error:
            raise Refused(f"cannot write --report {self._given}: {reason(error)}") from None

    def _each_result(self, unreached: str) -> Iterator[ReportedItem]:
        results = iter(self._results)
        firsts = dict.fromkeys(step.key for step in self._steps if step.repeats)
        earlier: dict[tuple[str | None, str], ReportedItem] = {}
        for step in self._listed():
            if step.repeats:
                unknown = ReportedItem(step.key, unreached)
                result = earlier.get((step.values.get(table.LEDGER), step.key), unknown)
                is_new = result.status == Status.CREATED
                yield result._replace(status=_SKIPPED) if is_new else result
                continue
            yield (result := next(results, None) or ReportedItem(step.key, unreached))
            if step.key in firsts:
                earlier[step.values.get(table.LEDGER), step.key] = result

    def _csv(self, lines: Iterable[tuple[Step, ReportedItem]], separator: str) -> bytes:
        places, headings = self._layout()
        raw = io.BytesIO()
        text = io.TextIOWrapper(raw, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(defused_row((*headings, *REPORTED)))
        for step, result in lines:
            if (row := step.row) and row.columns in places:
                given = row.cells
                cells = ["" if at is None else given[at] for at in places[row.columns]]
            else:
                cells = [cell for _, cell in _input_cells(step)]
            writer.writerow(defused_row(cells + result.cells()))
        # Without a byte order mark, Excel or an --encoding would misread a cell and its key alike.
        # If the report were then used as input, that row would run as a new one.
        text.flush()
        data = raw.getvalue()
        return data if data.isascii() else "\ufeff".encode() + data

    def _layout(self) -> tuple[dict[Columns, list[int | None]], list[str]]:
        """The headings, and which cell of each kind of row goes under each, if any does.

        In JSON Lines, each row may have other fields.
        """
        if not (self._steps and self._steps[0].is_row):
            return {}, [heading for step in self._steps[:1] for heading, _ in _input_cells(step)]
        kinds: dict[Columns, dict[Column, int]] = {}
        headings: dict[Column, str] = {}
        for columns in dict.fromkeys(step.row.columns for step in self._steps if step.row):
            kinds[columns], counts = {}, dict.fromkeys(columns.names, 0)
            for at in columns.own_places:
                name = columns.names[at]
                kinds[columns][name, counts[name]] = at
                headings.setdefault((name, counts[name]), columns.headings[at])
                counts[name] += 1
        places = {kind: [has.get(each) for each in headings] for kind, has in kinds.items()}
        return places, [*headings.values()]


def _input_cells(step: Step) -> list[tuple[str, str]]:
    if step.row and step.is_row:
        return step.row.own()
    return [("step", step.name or step.where)] if step.item is None else [("item", step.item)]


def _json_line(step: Step, result: ReportedItem) -> bytes:
    added = zip(REPORTED, (result.key or None, *result[1:]), strict=True)
    return json.dumps({**dict(_input_cells(step)), **dict(added)}).encode() + b"\n"


def _is_report(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return b"idemrun_status" in file.read(1 << 20)
    return False


def _stat(path: str | int) -> os.stat_result | None:
    with suppress(OSError):
        return os.stat(path)
    return None
