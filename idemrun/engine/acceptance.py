"""Accepting that a done action's command, row or input has changed since it was done.

Nothing runs. The record takes on the present fingerprint, so that only a later change is noticed.
A caller asks for this with `Action.accepts_changes`, and learns of it from `Outcome.accepted`.
"""

from idemrun.core.action import Action
from idemrun.core.record import Record
from idemrun.engine import changed_inputs
from idemrun.system import host

_FORMER = "formerFingerprint"  # in an event of the history


def accepted(done: Record, action: Action) -> Record:
    """The record to write. It keeps its id, its output and the time at which it became done."""
    record = changed_inputs.with_present_details(done, action)._replace(
        program=action.program, fingerprint=action.fingerprint, command=action.command
    )
    return record.logged(
        f"accepted a change of {changed_inputs.since_done(action, done) or 'the command'}",
        host.stamp(),
        note=action.note,
        fingerprint=action.fingerprint,
        **{_FORMER: done.fingerprint},
    )


def has_accepted_change(record: Record) -> bool:
    """Whether a change was accepted since the latest attempt."""
    return any(
        _FORMER in event and event.get("attemptId") == record.attempt_id for event in record.history
    )
