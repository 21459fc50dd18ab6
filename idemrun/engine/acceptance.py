"""Accepting that a done action's command, row or input has changed since it was done.

Nothing runs. The record takes on the present fingerprint, so that only a later change is noticed.
A caller asks for this with `Action.accepts_changes`, and learns of it from `Outcome.accepted`.
"""

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.record import Record
from idemrun.engine import changed_inputs
from idemrun.system import host


def accepted(done: Record, action: Action) -> Record:
    """The record to write. It keeps its id, its output and the time at which it became done."""
    record = changed_inputs.with_present_details(done, action)._replace(
        program=action.program, fingerprint=action.fingerprint, command=action.command
    )
    return record.logged(
        f"accepted a change of {_what_changed(done, action)}",
        host.stamp(),
        note=action.note,
        fingerprint=action.fingerprint,
        formerFingerprint=done.fingerprint,
    )


def _what_changed(done: Record, action: Action) -> str:
    """A row's cells are in the command too, so a changed row may hide a changed command."""
    if keys.JOINT in (action.fingerprint or "") and changed_inputs.values_differ(action, done):
        return action.watched.values or "its values"
    return "the command or its input" if action.watched.inputs else "the command"
