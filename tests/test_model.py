"""Runs, crashes, failures, checks, rescues and resolutions in any order.

The run logic is the real one, and so are the ledger's files. Only the edges are stand-ins: the
command and the check work on a counter, and a crash is an exception at a chosen step.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from itertools import product
from unittest import mock

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from idemrun.command import recorder
from idemrun.core.action import Action, Check
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import Refused, WriteFailed
from idemrun.core.outcome import Ending, Status
from idemrun.engine import attempt, inquiry, resolve
from idemrun.engine.once import once
from idemrun.ledger import rescue
from idemrun.ledger.local.hold import LocalHold
from idemrun.ledger.local.store import LocalStore
from idemrun.system import durable
from idemrun.system.capture import Capture

STEPS = ("write", "begin", "finish")
FAULTS = st.just((None,)) | st.sampled_from(
    list(product((*STEPS, "command"), ("before", "after"), ("crash", "error")))
)
# Whether the command has its effect, and its exit status. 7 is declared to mean "no effect".
COMMANDS = st.sampled_from([(True, 0), (True, 28), (False, 28), (False, 7)])
CHECKS = st.sampled_from([None, "honest", "down"])


class Crash(BaseException):
    pass


class Machine(RuleBasedStateMachine):
    intends = True

    def __init__(self):
        super().__init__()
        self.root = tempfile.mkdtemp()
        self.store = LocalStore(f"{self.root}/ledger")
        self.effects, self.fault, self.command = 0, (None,), None
        self.patches = ExitStack()
        for owner, name, value in self.stand_ins():
            self.patches.enter_context(mock.patch.object(owner, name, value))

    def stand_ins(self):
        yield recorder, "take_over", lambda: None
        yield durable, "sync", lambda _: None  # only for speed: these crashes lose no cache
        yield rescue, "_roots", lambda: (f"{self.root}/rescue",)
        yield inquiry, "ask", self.ask
        yield attempt, "Child", self.child
        for step in STEPS:
            yield LocalHold, step, self.faulty(step, getattr(LocalHold, step))

    def teardown(self):
        self.patches.close()
        shutil.rmtree(self.root)

    def strike(self, step, when):
        if self.fault[:2] == (step, when):
            crash = self.fault[2] == "crash" or step == "command"
            raise Crash if crash else WriteFailed("the record", "injected")

    def faulty(self, step, real):
        def method(*arguments):
            self.strike(step, "before")
            result = real(*arguments)
            self.strike(step, "after")
            return result

        return method

    def ask(self, action, *_):
        if action.check is None:
            return Verdict(Answer.NO_CHECK)
        if action.check.shell == "down":
            return Verdict(Answer.UNKNOWN, ("down",))
        return Verdict(Answer.THERE if self.effects else Answer.ABSENT)

    def child(self, *_):
        def run(_lock):
            self.strike("command", "before")
            self.effects += self.command[0]
            self.strike("command", "after")
            return Ending(self.command[1], "ended", exited=True)

        tap = mock.Mock(capture=Capture(), collect_late=lambda: False, close=tuple)
        return mock.Mock(run=run, tap=tap)

    def action(self, check):
        question = check and Check(check)
        return Action("k", ("c",), check=question, settle=0, no_effect_on=frozenset({7}))

    # Several at a time, or the other rules would leave most histories with hardly a run.
    @rule(runs=st.lists(st.tuples(COMMANDS, CHECKS, FAULTS), min_size=2, max_size=4))
    def runs(self, runs):
        for each in runs:
            self.run(*each)

    def run(self, command, check, fault):
        self.command, self.fault, before = command, fault, self.effects
        with suppress(Crash):
            outcome = once(self.action(check), self.store, print)
            if not self.intends:
                return
            assert not outcome.done or self.effects, "a silently skipped effect"
            assert outcome.ending or self.effects == before, "ran, but said that it had not"
            if check == "honest" and fault[0] is None and command == (True, 0):
                assert outcome.done, "stuck, although the check works"
            if outcome.status is Status.UNRECORDED:
                assert once(self.action(None), self.store, print).skipped, "the rescue was lost"

    @rule(fault=FAULTS, force=st.booleans())
    def operator_tells_the_truth(self, fault, force):
        self.fault = fault
        with suppress(Crash, Refused):
            ruling = resolve.Ruling(bool(self.effects), force=force)
            resolve.declare(self.store, Action("k"), ruling, print)

    @rule(check=CHECKS.filter(bool), fault=FAULTS)
    def operator_asks_a_check(self, check, fault):
        self.fault = fault
        with suppress(Crash, Refused):
            resolve.by_check(self.store, self.action(check)._replace(command=()), False, print)

    @rule()
    def rescue_copies_are_lost(self):
        shutil.rmtree(f"{self.root}/rescue", ignore_errors=True)

    @rule()
    def debris_is_swept(self):
        self.store.sweep(apply=True)

    @precondition(lambda self: (record := self.store.read("k")) and record.state == "done")
    @rule()
    def another_action_begins(self):
        shutil.rmtree(self.root)
        os.mkdir(self.root)
        self.effects = 0

    @invariant()
    def never_twice(self):
        assert self.effects <= 1, "a duplicate effect"

    @invariant()
    def a_settled_record_is_true(self):
        record = self.store.read("k")
        if record and record.settled and self.intends:
            assert (record.state == "done") == bool(self.effects)


class WithoutIntent(Machine):
    intends = False  # turns off the lesser assertions, so that what is found is the duplicate

    def stand_ins(self):
        yield from super().stand_ins()
        yield attempt.Attempt, "intend", lambda _: None


SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=250,
    stateful_step_count=12,
    phases=[Phase.generate],
    report_multiple_bugs=False,
)


def test_no_order_of_events_makes_a_duplicate():
    run_state_machine_as_test(Machine, settings=SEEDED)


def test_the_model_finds_a_duplicate_when_the_intent_is_not_written():
    with pytest.raises(AssertionError, match="a duplicate effect"):
        run_state_machine_as_test(WithoutIntent, settings=SEEDED)
