"""The keywords of `run`, `arun`, `once` and `tool`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Any, Literal, TypedDict

from idemrun.api.naming import Name
from idemrun.core import keys, units
from idemrun.core.action import LEASE, Action, Input, Watched
from idemrun.core.errors import Refused
from idemrun.engine import left_out
from idemrun.engine.changed_inputs import TYPED_ARGUMENTS

Duration = float | str | timedelta  # seconds, or text such as "5m"
Exceptions = type[BaseException] | tuple[type[BaseException], ...]
Period = Literal["hour", "day", "week", "month"]


class Keywords(TypedDict, total=False):
    check: Callable[..., object] | None
    no_effect_on: Exceptions
    keep: Callable[[Any], object] | None
    per: Period | None
    tz: str | tzinfo | None
    wait: Duration
    settle: Duration | None
    lease: Duration
    note: str | None
    strict: bool


@dataclass(frozen=True)
class Settings:
    check: Callable[..., object] | None
    no_effect_on: Exceptions
    keep: Callable[[Any], object] | None
    per: str | None
    zone: tzinfo | None
    model: Action  # each call adds its key, program and fingerprint to this

    def action(self, name: Name, program: str | None, now: float) -> Action:
        if not isinstance(name.key, str):
            raise Refused(f"the key must be a str, not {type(name.key).__name__}")
        key = keys.checked(name.key)
        if self.per:
            key = keys.checked(
                keys.with_period(key, self.per, datetime.fromtimestamp(now, self.zone))
            )
        action = self.model._replace(key=key, program=program, fingerprint=name.fingerprint)
        typed = {TYPED_ARGUMENTS: name.typed} if name.typed else {}
        action = action._replace(details=typed | left_out.details(name.left_out))
        if name.fingerprint is None or name.task:
            return action
        # The check is given the arguments, so its answer may depend on them.
        return action._replace(watched=Watched((Input("an argument", name.fingerprint),)))


def settings_from(given: Keywords) -> Settings:
    """Validate the keywords now, so that none can raise an error after the effect."""
    if unknown := given.keys() - Keywords.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    check, keep, per, note = (
        given.get("check"),
        given.get("keep"),
        given.get("per"),
        given.get("note"),
    )
    for name, function in (("check", check), ("keep", keep)):
        if function is not None and not callable(function):
            raise Refused(f"{name}= must be a function")
    harmless = given.get("no_effect_on", ())
    for kind in harmless if isinstance(harmless, tuple) else (harmless,):
        if not (isinstance(kind, type) and issubclass(kind, BaseException)):
            raise Refused("no_effect_on= must be an exception class, or a tuple of them")
    if per is not None and per not in tuple(keys.PERIODS):
        raise Refused(f"per= must be one of {', '.join(keys.PERIODS)}")
    if note is not None and not isinstance(note, str):
        raise Refused("note= must be a str")
    settle = given.get("settle")
    model = Action(
        "",
        note=note,
        settle=None if settle is None else _seconds("settle", settle),
        wait=_seconds("wait", given.get("wait", 0)),
        lease=_seconds("lease", given.get("lease", LEASE), least=1),
        strict=bool(given.get("strict")),
    )
    return Settings(check, harmless, keep, per, _zone(given.get("tz"), per), model)


def _seconds(name: str, given: Duration, least: float = 0) -> float:
    try:
        if isinstance(given, timedelta):
            given = given.total_seconds()
        seconds = units.duration(given) if isinstance(given, str) else float(given)
    except (TypeError, ValueError):
        seconds = math.nan
    if not least <= seconds < math.inf:
        raise Refused(f'{name}= must be {least} or more seconds, a timedelta, or text such as "5m"')
    return seconds


def _zone(given: str | tzinfo | None, per: str | None) -> tzinfo | None:
    if given is not None and per is None:
        raise Refused("tz= needs per=")
    if given is None or isinstance(given, tzinfo):
        return given
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(given)
    except (KeyError, TypeError, ValueError, OSError):
        raise Refused("tz= must be a tzinfo, or a name such as UTC or Europe/Paris") from None
