"""`idemrun.Ledger`."""

import functools
import inspect
import json
import os
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, Protocol, Self, Unpack, overload

from idemrun.api import function_call, naming, wording
from idemrun.api.keywords import Keywords, Settings, policy
from idemrun.api.naming import Arguments, Name, Naming
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome
from idemrun.engine.rulings import Ruling, declare
from idemrun.ledger import codec, places
from idemrun.system.caller import Caller

P = ParamSpec("P")
_NO_ARGUMENTS: Arguments = ((), {})


class Decorator(Protocol):
    """The function keeps its parameters. Its value comes back as JSON would give it."""

    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, object]], /
    ) -> Callable[P, Coroutine[Any, Any, Any]]: ...
    @overload
    def __call__(self, function: Callable[P, object], /) -> Callable[P, Any]: ...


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

    def run(self, key: str, function: Callable[[], object], **keywords: Unpack[Keywords]) -> Any:
        """Call `function` unless `key` is done, and return its value, from now or from then."""
        with wording.refusing(key):
            if inspect.iscoroutinefunction(function):
                raise Refused("run cannot await a coroutine function; use await arun(...)")
            made = self._plain_call(key, function, policy(keywords))
        return function_call.make(made, function)

    async def arun(
        self, key: str, function: Callable[[], Awaitable[object]], **keywords: Unpack[Keywords]
    ) -> Any:
        """As `run`, for a coroutine function. The check may be of either kind."""
        from idemrun.api import awaited

        with wording.refusing(key):
            made = self._plain_call(key, function, policy(keywords))
        return await awaited.make(made, function)

    def once(
        self,
        key: str | None = None,
        *,
        task: str | None = None,
        step: str | None = None,
        content: Callable[..., str] | None = None,
        **keywords: Unpack[Keywords],
    ) -> Decorator:
        """Decorate a function of either kind, so that each of its actions happens once.

        `key` is filled from the arguments, as in "invoice-{number}". Or the key is derived from
        `task`, `step` and the arguments, or what `content` makes of them.
        """
        with wording.refusing():
            if callable(key):
                raise Refused("once needs a key, as in @ledger.once(key=...)")
            rules = policy(keywords)

        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            with wording.refusing():
                _refuse_unfit(function)
                names = Naming(function, key, task, step, content)

            def prepare(*arguments: Any) -> function_call.FunctionCall:
                with wording.refusing():
                    name = names.name(arguments, rules.model.strict)
                    return self._call(name, function, rules, arguments)

            def wrapper(*args: Any, **kwargs: Any) -> Any:
                return function_call.make(prepare(args, kwargs), function)

            async def awaiting(*args: Any, **kwargs: Any) -> Any:
                from idemrun.api import awaited

                return await awaited.make(prepare(args, kwargs), function)

            is_async = inspect.iscoroutinefunction(function)
            return functools.wraps(function)(awaiting if is_async else wrapper)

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
            action = policy({"note": note}).action(Name(key), None, 0)
            ruling = Ruling(done, None if id is None else str(id), force)
            if isinstance(found := declare(action, self._ledger, ruling, Caller()), Outcome):
                raise wording.stop(found, self._ledger.store)

    def show(self, key: str) -> dict[str, Any] | None:
        """The fields of the key's record, as `idemrun show --json` gives them, or None."""
        with wording.refusing(key, self._ledger.store):
            record = self._ledger.read(policy({}).action(Name(key), None, 0).key).record
        return None if record is None else dict(json.loads(json.dumps(codec.fields(record))))

    def _plain_call(
        self, key: str, function: Callable[[], object], rules: Settings
    ) -> function_call.FunctionCall:
        _refuse_unfit(function)
        name = Name(key)
        if isinstance(function, functools.partial):  # the only arguments that can be seen
            given = {**naming.positional(function.args), **function.keywords}
            text = naming.canonical_arguments(given, {}, rules.model.strict)
            name = Name(key, naming.fingerprint(text))
        return self._call(name, function, rules, _NO_ARGUMENTS)

    def _call(
        self, name: Name, function: Callable[..., object], rules: Settings, arguments: Arguments
    ) -> function_call.FunctionCall:
        named = function.func if isinstance(function, functools.partial) else function
        program = getattr(named, "__qualname__", type(named).__name__)
        action = rules.action(name, program, time.time())
        return function_call.FunctionCall(self._ledger, action, rules, arguments, name.lenient)


def _refuse_unfit(function: object) -> None:
    if not callable(function):
        raise Refused(f"expected a function, not a {type(function).__name__}; leave out its ()")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise Refused("a generator function does its work after it has returned")
