"""`idemrun.Ledger`."""

import inspect
import json
import os
import time
from collections.abc import Awaitable, Callable, Collection
from typing import Any, Protocol, Self, TypeVar, Unpack

from idemrun.api import annotations, function_call, naming, wording
from idemrun.api.decorated import Decorated, program
from idemrun.api.function_call import CallPlan, FunctionCall
from idemrun.api.keywords import Keywords, Settings, settings_from
from idemrun.api.naming import Name, Naming, Task
from idemrun.api.parameters import Parameters
from idemrun.api.tool_function import OnStop
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome
from idemrun.engine.rulings import Ruling, declare
from idemrun.engine.series import Order
from idemrun.ledger import codec, places
from idemrun.system.caller import Caller

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
# How long a call in a series waits for the one before it: as under `guard`, and `idemrun mcp`.
_SERIAL_WAIT, _TOOL_WAIT = 60.0, 10.0


class Decorator(Protocol):
    """The function keeps its type. idemrun-python(7) says when its value has another."""

    def __call__(self, function: F, /) -> F: ...


class Ledger:
    """The records at `place`, which is anything that --ledger takes. Safe across threads.

    The default is $IDEMRUN_LEDGER, or else the ledger in the user's state directory.
    """

    def __init__(self, place: str | os.PathLike[str] | None = None) -> None:
        with wording.refusing():
            given = None if place is None else os.fsdecode(place)
            if "\0" in (given or ""):
                raise Refused("place holds a NUL character")
            self._ledger = places.open_ledger(given, "place")

    def __repr__(self) -> str:
        return f"idemrun.Ledger({self._ledger.store.place!r})"

    def close(self) -> None:
        """Let go of a shared ledger's connections."""
        self._ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, key: str, function: Callable[[], T], **keywords: Unpack[Keywords]) -> T:
        """Call `function` unless `key` is done, and return its value, from now or from then."""
        with wording.refusing(key):
            if inspect.iscoroutinefunction(function):
                raise Refused("run cannot await a coroutine function; use await arun(...)")
            made = self._plain_call(key, function, settings_from(keywords))
        value: T = function_call.make(made, function)
        return value

    async def arun(
        self, key: str, function: Callable[[], Awaitable[T]], **keywords: Unpack[Keywords]
    ) -> T:
        """As `run`, for a coroutine function. The check may be of either kind."""
        from idemrun.api import awaited

        with wording.refusing(key):
            made = self._plain_call(key, function, settings_from(keywords))
        value: T = await awaited.make(made, function)
        return value

    def once(
        self,
        key: str | None = None,
        *,
        task: Task | None = None,
        step: str | None = None,
        content: Callable[..., str] | None = None,
        ignore: Collection[str] = (),
        serial: bool = False,
        **keywords: Unpack[Keywords],
    ) -> Decorator:
        """Decorate a function of either kind, so that each of its actions happens once.

        `key` is filled from the arguments, as in "invoice-{number}". Or the key is derived from
        `task`, `step` and the arguments, or what `content` makes of them. With `serial`, no call
        starts while another of that task and step is at work or in doubt.
        """
        with wording.refusing():
            if callable(key):
                raise Refused("once needs a key, as in @ledger.once(key=...)")
            if serial and key is not None:
                raise Refused("serial= needs task= and step=, in place of key=")
            settings = settings_from({"wait": _SERIAL_WAIT, **keywords} if serial else keywords)

        def decorate(function: Any) -> Any:
            with wording.refusing():
                _refuse_unfit(function)
                parameters = Parameters(function, ignore)
                names = Naming(parameters, key, task, step, content)
            order = Order.SERIAL if serial else Order.FREE
            return Decorated(self._ledger, function, parameters, names, settings, order).wrapper()

        return decorate

    def tool(
        self,
        function: None = None,
        /,
        *,
        task: Task | None = None,
        step: str | None = None,
        content: Callable[..., str] | None = None,
        ignore: Collection[str] = (),
        once: bool = False,
        on_stop: Callable[[str], object] | None = None,
        **keywords: Unpack[Keywords],
    ) -> Decorator:
        """As `once(serial=True)`, for a function that a model calls.

        With `once`, the task has one action of this tool, however it is worded. A call that is
        stopped returns a text for the model, or what `on_stop` makes of that text.
        """
        with wording.refusing():
            if function is not None:
                raise Refused("tool needs parentheses and keywords, as in @ledger.tool(task=...)")
            if on_stop is not None and not callable(on_stop):
                raise Refused("on_stop= must be a function of the text for the model")
            if once and keywords.get("per"):
                raise Refused(
                    "once= allows the task one action for good, so it cannot be given with per=",
                    "For one action in each period, make task= a function that names the period.",
                )
            settings = settings_from({"wait": _TOOL_WAIT, **keywords})

        def decorate(function: Any) -> Any:
            with wording.refusing():
                _refuse_unfit(function)
                parameters = Parameters(function, ignore)
                own_step = _own_name(parameters.function) if step is None else step
                names = Naming(parameters, None, task, own_step, content)
            order = Order.ONCE if once else Order.SERIAL
            return Decorated(
                self._ledger, function, parameters, names, settings, order, OnStop(on_stop)
            ).wrapper()

        return decorate

    def resolve(
        self,
        key: str,
        *,
        done: bool,
        id: str | int | None = None,
        note: str | None = None,
        force: bool = False,
    ) -> None:
        """Say what happened to a key in doubt, as `idemrun resolve` does."""
        with wording.refusing(key, self._ledger.store):
            if not isinstance(done, bool):
                raise Refused("done= must be True or False")
            if id is not None and not done:
                raise Refused("id= needs done=True")
            action = settings_from({"note": note}).action(Name(key), None, 0)
            ruling = Ruling(done, None if id is None else str(id), force)
            if isinstance(found := declare(action, self._ledger, ruling, Caller()), Outcome):
                raise wording.stop(found, self._ledger.store, found.key)

    def show(self, key: str) -> dict[str, Any] | None:
        """The fields of the key's record, as `idemrun show --json` gives them, or None."""
        with wording.refusing(key, self._ledger.store):
            record = self._ledger.read(settings_from({}).action(Name(key), None, 0).key).record
        return None if record is None else dict(json.loads(json.dumps(codec.fields(record))))

    def _plain_call(
        self, key: str, function: Callable[[], object], settings: Settings
    ) -> FunctionCall:
        _refuse_unfit(function)
        name = naming.of_plain_call(key, function, settings.model.strict)
        action = settings.action(name, program(function), time.time())
        returns = annotations.of_result(None if settings.keep else function)
        check = settings.check
        plan = CallPlan(action, settings, ((), {}), returns, (lambda _: check()) if check else None)
        return FunctionCall(self._ledger, plan)


def _own_name(function: Callable[..., object]) -> str:
    name = getattr(function, "__qualname__", "<lambda>")
    if name.endswith("<lambda>"):
        raise Refused("this function has no name to tell it from other tools; give step=")
    return name


def _refuse_unfit(function: object) -> None:
    if not callable(function):
        raise Refused(f"expected a function, not a {type(function).__name__}; leave out its ()")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise Refused("a generator function does its work after it has returned")
