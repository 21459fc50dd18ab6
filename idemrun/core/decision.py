"""The decision table.

An action happened, did not happen, or nobody knows yet. The record says how much is known (its
standing) and the check says what the world shows now (its answer). The only cells that run the
command are those where no earlier attempt can have had an effect, or where the world says that
it had none. A resumed call is the rest of its attempt, and no repeat. No cell looks at a clock.
"""

from collections.abc import Callable, Mapping
from enum import Enum

from idemrun.core.action import Action
from idemrun.core.errors import Refused
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import ACCEPTED, DISPUTED, DONE, FAILED, PAUSED, WITNESS, Record


class Life(Enum):
    """What a store can tell about an attempt that is not settled."""

    ALIVE = "alive"
    DEAD = "dead"
    SILENT = "silent"  # it gives no sign of life here, but may still be at work on its own host
    UNSEEN = "unseen"  # not even its own host can tell whether it is still at work
    MOVED = "moved"  # the record changed while we looked


class Standing(Enum):
    FRESH = "no record, or cleared"
    ALIVE = "an attempt is alive"
    DOUBT = "in doubt"
    DOUBT_SILENT = "in doubt, its host is silent, and no --settle is given"
    DOUBT_UNSEEN = "in doubt, and its host could not keep track of its processes"
    DOUBT_FILE = "in doubt, with --creates"
    DOUBT_FILE_ASTRAY = "in doubt, with --creates, and it exited 0 or may still be at work"
    DOUBT_WITNESSED = "in doubt, and it had a witness"
    RESUMED = "its attempt paused, and this call takes it up where it stopped"
    DISPUTED = "not done, but a rescue copy holds a success"
    DONE = "done"
    DONE_UNCONFIRMED = "done, but its rule wants that confirmed"


class Answer(Enum):
    NO_CHECK = "no check"
    THERE = "there"
    ABSENT = "absent"
    UNKNOWN = "can't tell"
    OTHER = "there, but different"  # something else has the name that only this effect may have
    # Only a witness can tell these two.
    AT_WORK = "still at work"
    PARTLY = "partly there"


class Decision(Enum):
    RUN = "run"
    RUN_SETTLED = "run after --settle"
    ADOPT = "record done, skip"
    SKIP = "skip"
    BUSY = "busy, 121"
    CANNOT_TELL = "stop, 121"
    IN_DOUBT = "stop, 122"


class Verdict(NamedTuple):
    """A check's answer, and what goes with it."""

    answer: Answer
    evidence: tuple[str, ...] = ()  # lines that show why
    remote_id: str | None = None
    advice: str | None = None  # how the check could be made to tell, for whoever wrote it
    warnings: tuple[str, ...] = ()
    output: bytes | None = None  # with "there": what later skips give back
    details: Mapping[str, str] = {}  # for the record that follows, be it an intent or a `done`
    fingerprint: str | None = None  # with "there": that of the action which it found
    accept: Callable[[], None] | None = None  # with that: make the target keep the present one
    refusal: Refused | None = None  # with "absent": why the effect must not be started even so


Check = Callable[[Record | None], Verdict]  # it is shown what is known of the key so far

_RUN, _LATER, _ADOPT, _STOP = Decision.RUN, Decision.RUN_SETTLED, Decision.ADOPT, Decision.IN_DOUBT
_SKIP, _NOT_NOW = Decision.SKIP, Decision.CANNOT_TELL
# A row of one step does not ask the check. The columns of the others are in Answer's order.
# fmt: off
TABLE: dict[Standing, tuple[Decision, ...]] = {
    #                            no check  there    absent   can't tell  different
    Standing.FRESH:             (_RUN,     _ADOPT,  _RUN,    _NOT_NOW,   _STOP),
    Standing.ALIVE:             (Decision.BUSY,),
    Standing.DOUBT:             (_STOP,    _ADOPT,  _LATER,  _STOP,      _STOP),
    Standing.DOUBT_SILENT:      (_STOP,    _ADOPT,  _STOP,   _STOP,      _STOP),
    Standing.DOUBT_UNSEEN:      (_STOP,    _ADOPT,  _STOP,   _STOP,      _STOP),
    Standing.DOUBT_FILE:        (_STOP,    _STOP,   _LATER,  _STOP,      _STOP),
    Standing.DOUBT_FILE_ASTRAY: (_STOP,    _STOP,   _STOP,   _STOP,      _STOP),
    Standing.DOUBT_WITNESSED:   (_STOP,    _ADOPT,  _RUN,    _STOP,      _STOP),
    Standing.RESUMED:           (_RUN,),
    Standing.DISPUTED:          (_STOP,    _ADOPT,  _STOP,   _STOP,      _STOP),
    Standing.DONE:              (_SKIP,),
    Standing.DONE_UNCONFIRMED:  (_SKIP,    _SKIP,   _STOP,   _NOT_NOW,   _STOP),
}
# fmt: on
# These answers have no column, since they mean the same in every row that asks.
IN_ANY_ROW = {Answer.AT_WORK: Decision.BUSY, Answer.PARTLY: _STOP}


def standing(record: Record | None, life: Life, action: Action) -> Standing:
    if record is None or record.settled:
        if record is None or record.state != DONE:
            return Standing.FRESH
        return Standing.DONE_UNCONFIRMED if _is_distrusted(record, action) else Standing.DONE
    if life in (Life.ALIVE, Life.MOVED):
        return Standing.ALIVE
    if DISPUTED in record.details:
        return Standing.DISPUTED
    # No effect can land late, even from a silent host: only one attempt can write the witness.
    if action.reads_witness and WITNESS in record.details:
        return Standing.DOUBT_WITNESSED
    # By giving a time to settle, the caller vouches that a silent owner is over by then.
    over = life is Life.DEAD or (life is Life.SILENT and action.settle is not None)
    is_paused_here = action.resumes and record.details.get(PAUSED) == action.resumes
    if over and record.state == FAILED and is_paused_here:
        return Standing.RESUMED
    if action.is_file:
        return Standing.DOUBT_FILE if over and record.exit != 0 else Standing.DOUBT_FILE_ASTRAY
    if over:
        return Standing.DOUBT
    return Standing.DOUBT_SILENT if life is Life.SILENT else Standing.DOUBT_UNSEEN


def _is_distrusted(done: Record, action: Action) -> bool:
    if action.audits:
        return True
    distrusts = None if ACCEPTED in done.details else action.distrusts
    return distrusts is not None and distrusts(done.fingerprint, done.details)


def asks(row: Standing) -> bool:
    return len(TABLE[row]) > 1


def decide(row: Standing, answer: Answer) -> Decision:
    if not asks(row):
        return TABLE[row][0]
    return IN_ANY_ROW.get(answer) or TABLE[row][list(Answer).index(answer)]
