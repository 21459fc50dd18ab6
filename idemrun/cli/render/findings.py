"""Printing what --reconcile finds, key by key, and counting it for the exit status."""

from collections import Counter

from idemrun.cli.render import outcomes, streams
from idemrun.command.job import Job
from idemrun.core.errors import IN_DOUBT, REFUSED
from idemrun.core.outcome import Outcome, Status
from idemrun.engine import reconciling
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.options.values import Values
from idemrun.wording import reconciled


def exit_status(outcome: Outcome) -> int:
    if reconciling.is_in_order(outcome):
        return 0
    return REFUSED if reconciling.is_ledger_unusable(outcome) else IN_DOUBT


class Findings:
    def __init__(self, values: Values) -> None:
        self.status = 0  # the exit status so far
        self._values, self._is_dry = values, table.DRY_RUN in values
        self._totals = Counter[Status]()

    def add(
        self,
        outcome: Outcome,
        job: Job | None,
        ledger: Ledger | None,
        labels: dict[str, object] | None = None,
        where: str = "",
    ) -> list[str]:
        """Print one finding, and return its message if it needs attention.

        A step that has no key comes with no job and no ledger, and is called by `where`.
        """
        status, name = exit_status(outcome), outcome.key or where
        self.status = max(self.status, status)
        self._totals[outcome.status] += 1
        lines = self._explain(outcome, job, ledger) if status else []
        if lines:
            streams.say_about(name, lines)
        elif table.QUIET not in self._values:
            streams.say(f"{name}: {reconciled.in_order(outcome, self._is_dry)}")
        if job and ledger:
            differs = outcome.differs and not job.is_keyed_by_rule
            outcomes.warn(outcome._replace(differs=differs), ledger)
        remote_id = outcome.remote_id if outcome.is_recorded_done else None
        if table.JSON in self._values:
            fields = outcomes.as_json(outcome, ledger, status, lines) | {"id": remote_id}
            streams.show_json(fields | {"check": outcome.verdict.answer.value} | (labels or {}))
        elif table.PRINT_ID in self._values and outcome.done and remote_id:
            streams.write(f"{remote_id}\n".encode())
        return lines

    def _explain(self, outcome: Outcome, job: Job | None, ledger: Ledger | None) -> list[str]:
        if outcome.status is Status.CANNOT_TELL or not (job and ledger):
            return reconciled.unanswered(outcome)
        if outcome.status is Status.MISSING:
            return reconciled.missing(outcome, ledger.store)
        return outcomes.explain(outcome, job, ledger, self._values)

    def summarize(self) -> None:
        if self.status or table.QUIET not in self._values:
            streams.say(*reconciled.summary(self._totals, self._is_dry))
