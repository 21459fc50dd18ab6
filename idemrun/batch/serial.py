"""Taking steps through `once`, one after another."""

import os
import time
from collections.abc import Callable

from idemrun.batch.steps import Step, id_variable
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.command.tries import Tried, persistently
from idemrun.core import ids
from idemrun.core.errors import MissingId, Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import CLEARED
from idemrun.ledger import places
from idemrun.ledger.door import Ledger
from idemrun.options import batch, table


def may_pass(step: Step, outcome: Outcome) -> bool:
    """Whether the batch can go on without ever having a second item in doubt."""
    if outcome.done:
        return True
    cleared = outcome.status is Status.FAILED and outcome.record and outcome.record.state == CLEARED
    return bool(batch.KEEP_GOING in step.values and cleared and not outcome.error)


class Serial:
    """What steps hand on to later ones: open ledgers, ids, and the pause that is due.

    Unless it is only for a dry run, the recorder must have taken over before one is made.
    """

    def __init__(self, steps: list[Step]) -> None:
        self._ledgers: dict[str | None, Ledger] = {}
        self._ids: dict[str, str] = {}
        self._origins: dict[str, tuple[str, str]] = {}  # the key and the ledger of each id
        self._pause_until = 0.0
        self._nothing = os.open(os.devnull, os.O_RDONLY)
        for step in steps:
            if (place := step.values.get(table.LEDGER)) not in self._ledgers:
                try:
                    self._ledgers[place] = places.open_ledger(place)
                except Refused as error:
                    self.close()
                    where = f"{step.where}: " if step.item is None else ""
                    raise Refused(f"{where}{error}", *error.advice) from None
        for ledger in self._ledgers.values():
            ledger.read_ahead(step.key for step in steps if self.ledger(step) is ledger)

    def close(self) -> None:
        os.close(self._nothing)
        for ledger in self._ledgers.values():
            ledger.close()

    def ledger(self, step: Step) -> Ledger:
        return self._ledgers[step.values.get(table.LEDGER)]

    def job(self, step: Step) -> Job:
        job = step.job()
        stream = table.JSON not in step.values and table.PRINT_ID not in step.values
        environment = {**self._ids, **job.environment}
        return job._replace(environment=environment, stdin=self._nothing, stream=stream)

    def remember(self, step: Step, outcome: Outcome) -> None:
        if step.name:
            variable = id_variable(step.name)
            self._ids[variable] = (outcome.done and ids.usable(outcome.remote_id)) or ""
            self._origins[variable] = outcome.key, self.ledger(step).store.address

    def missing_id(self, step: Step, job: Job) -> Refused | None:
        """A blank in place of an id would make a wrong effect, and record it as done."""
        lacking = sorted(variable for variable in step.needs if not self._ids.get(variable))
        if not lacking or self.ledger(step).recall(job.key).done:
            return None
        return MissingId(lacking[0], *self._origins[lacking[0]])

    def take(self, step: Step, job: Job, tell: Callable[[Notice], None]) -> Tried:
        inbox.stop_if_asked()
        ledger, delay = self.ledger(step), step.values.get(batch.DELAY, 0.0)
        try:
            if error := self.missing_id(step, job):
                raise error
            if time.monotonic() < self._pause_until and not ledger.recall(job.key).done:
                inbox.sleep(self._pause_until - time.monotonic())
        except Refused as error:
            return Tried(Outcome(Status.REFUSED, job.key, error=error), False)
        tried = persistently(job, ledger, tell, step.values.get(table.TRIES, 1), delay)
        if tried.ran:
            self._pause_until = time.monotonic() + delay
        self.remember(step, tried.outcome)
        return tried
