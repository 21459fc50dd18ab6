"""A function that `once` or `tool` has decorated: each call of it becomes a `FunctionCall`."""

import functools
import inspect
import time
import warnings
from collections.abc import Callable
from typing import Any

from idemrun.api import annotations, earlier_arguments, function_call, wording
from idemrun.api.function_call import CallPlan, FunctionCall
from idemrun.api.keywords import Settings
from idemrun.api.naming import Naming
from idemrun.api.parameters import Arguments, Parameters
from idemrun.api.tool_function import OnStop, ToolFunctionCall, refused
from idemrun.core.decision import Check
from idemrun.core.errors import Refused
from idemrun.engine.gate import Gate
from idemrun.engine.recheck import Recheck
from idemrun.engine.series import Order, Series, SeriesGate
from idemrun.ledger.ledger import Ledger

_USERS_FRAME = 3  # above `wrapper`: the decorator, and whoever applied that


class Decorated:
    """With `on_stop`, the function is a tool: a model calls it, and is told of each stop."""

    def __init__(
        self,
        ledger: Ledger,
        function: Callable[..., Any],
        parameters: Parameters,
        naming: Naming,
        settings: Settings,
        order: Order,
        on_stop: OnStop | None = None,
    ) -> None:
        self._ledger, self._function, self._parameters = ledger, function, parameters
        self._naming, self._settings, self._order = naming, settings, order
        self._on_stop = on_stop
        self._returns = annotations.of_result(None if settings.keep else function)

    def wrapper(self) -> Callable[..., Any]:
        for keyword, name in self._naming.unfilled_fields():
            warnings.warn(wording.unfilled(keyword, name), RuntimeWarning, _USERS_FRAME)

        def plain(*args: Any, **kwargs: Any) -> Any:
            try:
                call = self._call((args, kwargs))
            except Refused as error:
                return self._refuse(error)
            return function_call.make(call, self._function)

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            from idemrun.api import awaited

            try:
                call = self._call((args, kwargs))
            except Refused as error:
                return self._refuse(error)
            return await awaited.make(call, self._function)

        is_async = inspect.iscoroutinefunction(self._function)
        return functools.wraps(self._function)(awaiting if is_async else plain)

    def _refuse(self, error: Refused) -> object:
        if self._on_stop is None:
            raise wording.refused(error, None, None) from None
        return refused(error, self._on_stop)

    def _call(self, arguments: Arguments) -> FunctionCall:
        name = self._naming.name(arguments, self._settings.model.strict)
        action = self._settings.action(name, program(self._function), time.time())
        check = self._ask if self._settings.check else None
        plan = CallPlan(action, self._settings, arguments, self._returns, check, name.lenient)
        if self._order is not Order.FREE:
            series = Series(name.task, self._naming.step, self._order)
            plan = plan._replace(
                gate=functools.partial(self._gate, series, action.key),
                snapshot=functools.partial(earlier_arguments.kept, self._parameters, arguments),
            )
        if self._on_stop:
            return ToolFunctionCall(self._ledger, plan, self._on_stop)
        return FunctionCall(self._ledger, plan)

    def _ask(self, arguments: Arguments) -> object:
        check = self._settings.check
        assert check
        if self._on_stop:
            return self._parameters.pass_by_name(check, arguments)
        return check(*arguments[0], **arguments[1])

    def _gate(self, series: Series, key: str, call: FunctionCall) -> Gate:
        def check_from(earlier_key: str, data: Any) -> Check | None:
            earlier = earlier_arguments.restored(self._parameters, data, call.arguments)
            return earlier and call.check_for(earlier_key, earlier)

        recheck = None
        if self._settings.check:
            recheck = Recheck(call.arguments_at_start, check_from)
        return SeriesGate(series, key, self._ledger, recheck=recheck)


def program(function: Callable[..., object]) -> str:
    """What a record calls the function."""
    named = function.func if isinstance(function, functools.partial) else function
    return getattr(named, "__qualname__", type(named).__name__)
