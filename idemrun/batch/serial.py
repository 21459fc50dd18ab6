"""Taking steps through `once`, one after another."""

import os
import time

from idemrun import ledger
from idemrun.batch.steps import Step, id_variable
from idemrun.command.signals import inbox
from idemrun.core import ids
from idemrun.core.action import Action
from idemrun.core.errors import Interrupted, MissingId, Refused
from idemrun.core.outcome import Notify, Outcome, Status
from idemrun.core.record import CLEARED, DONE, FAILED
from idemrun.core.units import span
from idemrun.engine.once import once
from idemrun.ledger.recall import recall
from idemrun.ledger.store import Store

FIRST_BACK_OFF, LONGEST_BACK_OFF = 0.5, 30.0


def may_pass(step: Step, outcome: Outcome) -> bool:
    """Whether the batch can go on without ever having a second item in doubt."""
    if outcome.done:
        return True
    cleared = outcome.status is Status.FAILED and outcome.record and outcome.record.state == CLEARED
    return bool("keep-going" in step.values and cleared and not outcome.error)


class Serial:
    """What steps hand on to later ones: open ledgers, ids, and the pause that is due."""

    def __init__(self, steps: list[Step]) -> None:
        self._stores: dict[str | None, Store] = {}
        self._ids: dict[str, str] = {}
        self._origins: dict[str, tuple[str, str]] = {}  # the key and the ledger of each id
        self._pause_until = 0.0
        self.tried: Outcome | None = None  # the current step's last pass that started its command
        self._nothing = os.open(os.devnull, os.O_RDONLY)
        for step in steps:
            if (place := step.values.get("ledger")) not in self._stores:
                try:
                    self._stores[place] = ledger.open_store(*ledger.choose(place))
                except Refused as error:
                    self.close()
                    where = f"{step.where}: " if step.item is None else ""
                    raise Refused(f"{where}{error}", *error.advice) from None

    def close(self) -> None:
        os.close(self._nothing)
        for store in self._stores.values():
            store.close()

    def store(self, step: Step) -> Store:
        return self._stores[step.values.get("ledger")]

    def action(self, step: Step) -> Action:
        action = step.action()
        stream = "json" not in step.values and "print-id" not in step.values
        environment = {**self._ids, **action.environment}
        return action._replace(environment=environment, stdin=self._nothing, stream=stream)

    def remember(self, step: Step, outcome: Outcome) -> None:
        if step.name:
            variable = id_variable(step.name)
            self._ids[variable] = (outcome.done and ids.usable(outcome.remote_id)) or ""
            self._origins[variable] = outcome.key, self.store(step).place

    def missing_id(self, step: Step, action: Action) -> Refused | None:
        """A blank in place of an id would make a wrong effect, and record it as done."""
        lacking = sorted(variable for variable in step.needs if not self._ids.get(variable))
        if not lacking or self._is_done(step, action):
            return None
        return MissingId(lacking[0], *self._origins[lacking[0]])

    def _is_done(self, step: Step, action: Action) -> bool:
        record, _ = recall(self.store(step), action.key)
        return record is not None and record.state == DONE

    def take(self, step: Step, action: Action, notify: Notify) -> Outcome:
        inbox.stop_if_asked()
        self.tried = None
        try:
            if error := self.missing_id(step, action):
                raise error
            if time.monotonic() < self._pause_until and not self._is_done(step, action):
                inbox.sleep(self._pause_until - time.monotonic())
        except Refused as error:
            return Outcome(Status.REFUSED, action.key, error=error)
        outcome = self._tries(step, action, notify)
        self.remember(step, outcome)
        return outcome

    def _tries(self, step: Step, action: Action, notify: Notify) -> Outcome:
        store, tries = self.store(step), step.values.get("tries", 1)
        delay, back_off = step.values.get("delay", 0.0), FIRST_BACK_OFF
        while True:
            outcome = once(action, store, notify)
            if outcome.ending and outcome.ending.started:
                self._pause_until, self.tried = time.monotonic() + delay, outcome
            tries -= 1
            if not tries or not _could_change(outcome, action, store) or inbox.asked_to_stop():
                return self._with_earlier_try(outcome)
            if outcome.record and outcome.record.state == FAILED and not action.check:
                continue  # only to be told that it is in doubt, which no pause would change
            pause = max(back_off, delay)
            why = f"the command {outcome.ending.how}" if outcome.ending else outcome.status
            try:
                notify(f"{why.replace('_', ' ')}; deciding again in {span(pause)} ({tries} to go)")
                inbox.sleep(pause)
            except Interrupted:
                return self._with_earlier_try(outcome)
            back_off = min(2 * back_off, LONGEST_BACK_OFF)

    def _with_earlier_try(self, outcome: Outcome) -> Outcome:
        """The last pass alone would say that the command was not run."""
        if self.tried is None or self.tried is outcome or outcome.done:
            return outcome
        if outcome.ending and outcome.record is None:  # a signal came before this pass began
            return self.tried
        assert self.tried.ending
        return outcome.warning(f"it did run on an earlier try, and {self.tried.ending.how}")


def _could_change(outcome: Outcome, action: Action, store: Store) -> bool:
    """Whether another pass through the table could end differently."""
    if outcome.status is Status.FAILED:
        return bool(outcome.ending and outcome.ending.started)
    if outcome.status is Status.IN_DOUBT:
        return action.check is not None
    if outcome.status is Status.REFUSED:
        return store.shared  # a network comes back by itself
    return outcome.status in (Status.BUSY, Status.CANNOT_TELL)
