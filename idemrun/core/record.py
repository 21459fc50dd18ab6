"""The record of one key, and the changes that it can go through."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from idemrun.core import keys
from idemrun.core.action import SETTLE, Action
from idemrun.core.light_typing import NamedTuple
from idemrun.core.units import moment, timestamp

ATTEMPTING, FAILED, CLEARED, DONE = STATES = ("attempting", "failed", "cleared", "done")
HISTORY = 50
# Names in a record's `details`.
RETURNED = "returned"  # the output is a function's value, as JSON
DISPUTED = "disputed"  # the id of another attempt that succeeded, according to a rescue copy
ACCEPTED = "accepted"  # an operator has said that what the target holds counts as this action
WITNESS = "witness"  # the table in which the effect's own transaction writes a row for its key
PAUSED = "pausedAt"  # the digest of the state from which the attempt can go on
# The id and the fingerprint of the success that a person has just overruled.
_UNDONE_ID, _UNDONE_FINGERPRINT = "undoneId", "undoneFingerprint"
DECLINED = "declined"  # a user said no to a question that the attempt asked
CALLS = "calls"  # only a roster has this; see `Record.is_roster`
READING = "reading"  # a `Reading`, if the reply said more than its status did

Event = Mapping[str, object]


class Reading(StrEnum):
    """What an attempt's reply was found to say. See engine/replies.py."""

    NO_EFFECT = "no effect"
    EXISTS = "exists"
    BOTH = "no effect, and exists"
    NO_EFFECT_BUT_ID = "no effect, and an id"
    NO_EFFECT_REDIRECTED = "no effect, after a redirect"
    NO_EFFECT_SERVER_ERROR = "no effect, under a 5xx"
    MATCH_IN_TRACE = "a match amid a trace"
    UNFINISHED = "unfinished"
    FAILURE = "failure"


class Stamp(NamedTuple):
    """Who did something, where and when."""

    time: float
    host: str
    user: str
    origin: Mapping[str, str] = {}  # more about who: the user behind sudo, a CI run


class Result(NamedTuple):
    """How an attempt ended, as its caller saw it."""

    state: str
    how: str  # completes "the command ..."
    exit: int | None = None
    remote_id: str | None = None
    output: bytes | None = None
    output_dropped: bool | None = None
    details: Mapping[str, str] = {}


class Record(NamedTuple):
    slug: str
    state: str
    key: str | None = None  # a record that a person wrote may not name its key
    remote_id: str | None = None
    created_at: str | None = None
    attempt: int = 0
    attempt_id: str | None = None
    program: str | None = None
    fingerprint: str | None = None
    command: tuple[str, ...] | None = None
    note: str | None = None
    host: str | None = None
    user: str | None = None
    started_at: str | None = None
    ended_at: str | None = None  # if nobody saw it end, when it was found dead or silent
    ending: str | None = None
    exit: int | None = None
    settle: float | None = None
    lease: float | None = None
    nonce: str | None = None
    verified: bool | None = None
    output_dropped: bool | None = None
    output: bytes | None = None
    details: Mapping[str, str] = {}  # more about this attempt, and about no other
    history: tuple[Event, ...] = ()
    extra: Mapping[str, object] = {}  # fields that a person added

    @property
    def name(self) -> str:
        return self.key or self.slug

    @property
    def settled(self) -> bool:
        return self.state in (DONE, CLEARED)

    @property
    def is_roster(self) -> bool:
        """Whether the record only lists a guarded task's calls. See engine/roster.py."""
        return CALLS in self.details and not self.history

    @property
    def changed_at(self) -> float | None:
        last = str(self.history[-1].get("when")) if self.history else None
        return moment(last) or moment(self.created_at)

    def detailed(self, details: Mapping[str, str]) -> "Record":
        return self._replace(details={**self.details, **details}) if details else self

    def followed_by(self, *events: Event) -> "Record":
        history = (*self.history, *events)
        return self._replace(history=history[:1] + history[1:][-HISTORY:])

    def logged(self, what: str, stamp: Stamp, **facts: object) -> "Record":
        event = {"when": timestamp(stamp.time), "what": what, "host": stamp.host}
        rest = {"user": stamp.user, **stamp.origin, "attemptId": self.attempt_id, **facts}
        return self.followed_by(
            event | {name: f for name, f in rest.items() if f not in (None, "")}
        )

    def includes(self, other: "Record") -> bool:
        """Whether all that happened to `other` is in this record's history.

        Attempt numbers cannot show this: after a restore or a takeover, two different attempts may
        have the same number.
        """
        return bool(other.history) and other.history[-1] in self.history

    def is_attempt_of(self, other: "Record") -> bool:
        return self.attempt_id is not None and self.attempt_id == other.attempt_id

    def has_ruling_on(self, other: "Record") -> bool:
        """Whether a person ruled on that attempt when it was known to be over."""
        named = (str(event.get("ruledOn", "")).split() for event in self.history)
        return any(other.attempt_id in attempts for attempts in named)


def _successor(previous: Record | None, key: str, state: str) -> Record:
    """A new record that keeps only the attempt count, history, note and a person's own fields."""
    record = Record(keys.slug(key), state, key)
    if previous is None:
        return record
    return record._replace(
        attempt=previous.attempt, history=previous.history, note=previous.note, extra=previous.extra
    )


def _describing(record: Record, action: Action) -> Record:
    if action.program is None:
        return record
    return record._replace(
        program=action.program,
        fingerprint=action.fingerprint,
        command=action.command,
        note=action.note or record.note,
    )


def _former_id(previous: Record | None) -> str | None:
    """The id that is about to be replaced, unless the history has it already."""
    if previous is None or any(event.get("id") == previous.remote_id for event in previous.history):
        return None
    return previous.remote_id


def intended(previous: Record | None, action: Action, attempt_id: str, stamp: Stamp) -> Record:
    """The record that is written before an attempt starts: its intent."""
    record = _describing(_successor(previous, action.key, ATTEMPTING), action)
    return record._replace(
        attempt=record.attempt + 1,
        attempt_id=attempt_id,
        host=stamp.host,
        user=stamp.user,
        started_at=timestamp(stamp.time),
        settle=SETTLE if action.settle is None else action.settle,
        details=action.details,
    ).logged("started", stamp, formerId=_former_id(previous))


def ended(intent: Record, result: Result, stamp: Stamp) -> Record:
    """The record of an attempt that has ended with `result`."""
    remote_id = None if result.state == CLEARED else result.remote_id
    return intent._replace(
        state=result.state,
        ending=result.how,
        exit=result.exit,
        remote_id=remote_id,
        output=result.output,
        output_dropped=result.output_dropped,
        details={**intent.details, **result.details},
        ended_at=timestamp(stamp.time, milliseconds=True),
        created_at=timestamp(stamp.time) if result.state == DONE else None,
    ).logged(result.how, stamp, exit=result.exit, id=remote_id)


def found_done(
    previous: Record | None,
    action: Action,
    remote_id: str | None,
    what: str,
    stamp: Stamp,
    ruled_on: Iterable[str] = (),
) -> Record:
    """The record once a check or a person has said that the effect exists."""
    record = previous or _successor(None, action.key, DONE)
    if record.fingerprint is None or record.state == CLEARED:
        record = _describing(record, action)
    former = _former_id(previous) if remote_id not in (None, record.remote_id) else None
    remote_id, details = remote_id or record.remote_id, {**action.details, **record.details}
    outdated = (RETURNED, _UNDONE_ID, _UNDONE_FINGERPRINT)
    return record._replace(
        key=action.key,
        state=DONE,
        remote_id=remote_id,
        created_at=timestamp(stamp.time),
        output=None,
        output_dropped=None,
        details={name: text for name, text in details.items() if name not in outdated},
    ).logged(
        what, stamp, note=action.note, id=remote_id, formerId=former, ruledOn=" ".join(ruled_on)
    )


def found_by_check(
    previous: Record | None, action: Action, remote_id: str | None, stamp: Stamp
) -> Record:
    """The record once a check has found the effect.

    If a person overruled a success and nothing has run since, the check has found that success
    again, unless it names another id. The record then gets back its id and its fingerprint.
    """
    details = previous.details if previous else {}
    undone_id = details.get(_UNDONE_ID)
    done = found_done(previous, action, remote_id or undone_id, "found by check", stamp)
    if undone_id and done.remote_id != undone_id:
        return done
    return done._replace(fingerprint=details.get(_UNDONE_FINGERPRINT, done.fingerprint))


def found_absent(
    previous: Record | None, action: Action, what: str, stamp: Stamp, ruled_on: Iterable[str] = ()
) -> Record:
    """The record once a check or a person has said that there was no effect."""
    record = _successor(previous, action.key, CLEARED)
    if previous and previous.state == DONE:
        undone = {_UNDONE_ID: previous.remote_id, _UNDONE_FINGERPRINT: previous.fingerprint}
        record = record.detailed({name: text for name, text in undone.items() if text})
    return record._replace(attempt_id=previous and previous.attempt_id).logged(
        what, stamp, note=action.note, formerId=_former_id(previous), ruledOn=" ".join(ruled_on)
    )


def is_open(intent: Record, current: Record | None) -> bool:
    """Whether `current` is still that attempt, with no result and no ruling."""
    return current is not None and current.state == ATTEMPTING and current.is_attempt_of(intent)


def completed(result: Record, current: Record | None) -> Record | None:
    """Merge a late result into a record that has changed since the attempt's intent.

    Returns None if the result may no longer be written. It may complete only its own attempt, or a
    record from that attempt's past, as after a restore. Whatever was written meanwhile stays in the
    history, and a record that is `done` keeps its id.
    """
    if current is None or (result.state != CLEARED and result.includes(current)):
        return result
    if not result.is_attempt_of(current) or (current.state == DONE and result.state != DONE):
        return None
    if current.state == DONE and current.remote_id not in (None, "", result.remote_id):
        result = current._replace(history=result.history)
    merged = result._replace(history=current.history, extra=current.extra)
    return merged if current.includes(result) else merged.followed_by(result.history[-1])
