"""One action, made through each of idemrun's front ends, so that a test need not know which.

    @through(*EVERY)
    def test_a_rule(front):
        front.run("ann", check=LOOK, settle=0).expect(DONE)

A new front end needs a subclass of `FrontEnd`, and a place in the lists below.
"""

import pytest

from support.front_ends.base import (
    ABSENT,
    BUSY,
    CANNOT_TELL,
    DONE,
    IN_DOUBT,
    LOOK,
    NOT_DONE,
    REFUSED,
    UNRECORDED,
)
from support.front_ends.commands import (
    BatchItem,
    GuardedCall,
    GuardedOnce,
    GuardedSerially,
    KeepGoingItem,
    PlanStep,
    RuledRun,
    SingleRun,
)
from support.front_ends.function import FunctionToolOnce, PythonFunction, SerialFunction
from support.front_ends.tool import McpCall, McpOnce

__all__ = [
    "ABSENT",
    "BUSY",
    "CANNOT_TELL",
    "DONE",
    "IN_DOUBT",
    "LOOK",
    "NOT_DONE",
    "REFUSED",
    "UNRECORDED",
]

EVERY = (SingleRun, BatchItem, PlanStep, GuardedCall, PythonFunction, McpCall)
# These ask the check as soon as an attempt has failed. The others leave that to the next run.
ASKING_AT_ONCE = (KeepGoingItem, RuledRun, GuardedSerially, GuardedOnce, McpOnce, SerialFunction)
# These start no action while another one is in doubt.
SERIAL = (BatchItem, KeepGoingItem, PlanStep, GuardedSerially, GuardedOnce, McpCall, McpOnce)
SERIAL += (SerialFunction, FunctionToolOnce)
# These keep their check's data under `recheck`, so that a later call can ask about an earlier one.
RECHECKING_SERIALLY = (GuardedSerially, McpCall, SerialFunction)
RECHECKING_ONCE = (GuardedOnce, McpOnce, FunctionToolOnce)
RECHECKING = (*RECHECKING_SERIALLY, *RECHECKING_ONCE)


def through(*front_ends, needing=()):
    """Run a test with its `front` as each of these that has all the options in `needing`."""
    fit = [each for each in front_ends if not each.lacks & set(needing)]
    return pytest.mark.parametrize("front", fit, ids=lambda each: each.__name__, indirect=True)
