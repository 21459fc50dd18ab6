"""The rows of the decision table for an attempt that may still be at work on another host."""

import pytest

from idemrun.core.action import Action
from idemrun.core.decision import Answer, Decision, Life, decide, standing
from idemrun.core.record import FAILED, PAUSED, Record

FAILURE = Record("k", FAILED, "k", exit=1)


@pytest.mark.parametrize(
    ("record", "action"),
    [
        pytest.param(FAILURE, Action("k"), id="a check"),
        pytest.param(FAILURE, Action("k", is_file=True), id="a file"),
        pytest.param(FAILURE.detailed({PAUSED: "half"}), Action("k", resumes="half"), id="a pause"),
    ],
)
@pytest.mark.parametrize("life", [Life.SILENT, Life.UNSEEN])
def test_absent_lets_nothing_run_until_the_attempt_is_known_to_be_over(record, action, life):
    def decision(life):
        return decide(standing(record, life, action), Answer.ABSENT)

    assert decision(life) is Decision.IN_DOUBT
    assert decision(Life.DEAD) in (Decision.RUN, Decision.RUN_SETTLED)
