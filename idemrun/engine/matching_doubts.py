"""Choosing the keys that one ruling, or one check, may settle together."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from idemrun.core.decision import Life
from idemrun.core.record import DISPUTED
from idemrun.engine import own_doubt
from idemrun.engine.survey import Condition, Scope, SurveyedKey, survey
from idemrun.ledger.ledger import Ledger


class Exemption(Enum):
    """Why a key that is not settled must be looked at by itself."""

    MAY_BE_ALIVE = auto()  # its attempt is running, or its host is silent
    DISPUTED = auto()  # a rescue copy says that it succeeded
    OWN_TASK = auto()  # it is a call of the task under whose `guard` this process runs
    UNREADABLE = auto()


class Matching(NamedTuple):
    taken: list[SurveyedKey]
    exempt: list[tuple[SurveyedKey, Exemption]]


def find(ledger: Ledger, match: Callable[[str], object]) -> Matching:
    """No lease is watched, since an attempt that falls silent is left alone like a live one."""
    found = Matching([], [])
    for item in survey(ledger, None, Scope(match=match)).items:
        if item.condition is Condition.RESCUED:  # it is known to be done
            continue
        if why := exemption(item, ledger):
            found.exempt.append((item, why))
        else:
            found.taken.append(item)
    return found


def exemption(item: SurveyedKey, ledger: Ledger) -> Exemption | None:
    if item.record is None:
        return Exemption.UNREADABLE
    if item.life is not Life.DEAD:
        return Exemption.MAY_BE_ALIVE
    if item.rivals or DISPUTED in item.record.details:
        return Exemption.DISPUTED
    return Exemption.OWN_TASK if own_doubt.own_task(item.name, ledger) else None
