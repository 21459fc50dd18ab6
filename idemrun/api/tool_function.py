"""One call of a function by a model. A stop becomes text for the model, as under `idemrun mcp`.

The model is never shown how to settle a key, so the operator's lines go to the logger `idemrun`.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from idemrun.api import results_as_json
from idemrun.api.function_call import CallPlan, FunctionCall
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome
from idemrun.ledger.ledger import Ledger
from idemrun.wording import tool_calls

_LOGGER = logging.getLogger("idemrun")


class OnStop(NamedTuple):
    """What the user's `on_stop=` makes of the text for the model."""

    function: Callable[[str], object] | None

    def answer(self, text: str) -> object:
        answer = self.function(text) if self.function else text
        if isinstance(answer, BaseException):
            raise answer
        return answer


class ToolFunctionCall(FunctionCall):
    def __init__(self, ledger: Ledger, plan: CallPlan, on_stop: OnStop) -> None:
        super().__init__(ledger, plan)
        self._on_stop = on_stop

    def _stopped(self, outcome: Outcome) -> Any:
        key, store = self._plan.action.key, self._ledger.store
        lines = tool_calls.stop_for_operator(key, outcome, store)
        _log([f"{outcome.key}: {lines[0]}", *lines[1:]])
        if self._check_error:  # its message may hold a secret
            _LOGGER.debug("idemrun: the check raised this", exc_info=self._check_error)
        return self._on_stop.answer(tool_calls.stop_for_model(key, outcome, store))

    def _recalled(self, outcome: Outcome) -> Any:
        assert outcome.record
        # A record that a person made has at most an id, which is not a typed result.
        id_will_do = outcome.remote_id and not self._plan.returns.names_a_type()
        if results_as_json.has_value(outcome.record) or id_will_do:
            with suppress(ValueError):
                return results_as_json.stored(outcome.record, self._plan.returns)
        is_error = self._on_stop.function is not None
        text = tool_calls.skip_for_model(self._plan.action.key, outcome, False, not is_error)
        return self._on_stop.answer(text)


def refused(error: Refused, on_stop: OnStop) -> object:
    """For a call that was refused before it had a key."""
    _log(tool_calls.refusal_for_operator(error))
    return on_stop.answer(tool_calls.refusal_for_model(error))


def _log(lines: list[str]) -> None:
    _LOGGER.warning("idemrun: %s", "\n  ".join(lines))
