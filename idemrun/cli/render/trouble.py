"""Messages for outcomes that are not done: what happened, whether the command ran, what next."""

from idemrun import paste
from idemrun.cli.render import describe
from idemrun.core import errors, keys
from idemrun.core.action import Action
from idemrun.core.outcome import Ending, Outcome, Status
from idemrun.core.quoting import Paste, shell_line
from idemrun.core.record import DONE, FAILED
from idemrun.engine import inquiry
from idemrun.ledger.store import Store


def explain(outcome: Outcome, action: Action, store: Store) -> list[str]:
    """The headline, without the key, and the lines that follow it."""
    return _EXPLAINERS[outcome.status](outcome, action, store)


def refusal(error: errors.Refused, store: Store | None = None, key: str | None = None) -> list[str]:
    if isinstance(error, errors.Vanished):
        return [str(error), *paste.vanished(error.place)]
    if isinstance(error, errors.MissingId):
        return [
            str(error),
            f"If a blank will do, write ${{{error.variable}:-}}. Else, once that step is done,",
            "complete this line with its id:",
            paste.idemrun("resolve", error.place, error.key, "--done --id"),
        ]
    if isinstance(error, errors.Unreadable) and store and key:
        way_out = "Mend the file, or find out what happened and replace it; its bytes are kept."
        return [str(error), *error.advice, way_out, *paste.choice(store, key, force=True)]
    return [str(error), *error.advice]


def _not_run(action: Action) -> str:
    return "the command was not run" if action.command else "nothing was changed"


def _refused(outcome: Outcome, action: Action, store: Store) -> list[str]:
    assert outcome.error
    cause, *rest = refusal(outcome.error, store, action.key)
    return [cause, f"{_not_run(action).capitalize()}.", *rest]


def _evidence(outcome: Outcome) -> list[str]:
    lines = outcome.evidence
    if paste.is_guarded():  # such advice could make a dead network "absent" for every later call
        lines = tuple(line for line in lines if "--absent-on" not in line)
    return [f"  {'' if at else 'check:':8} {line}" for at, line in enumerate(lines)]


def _busy(outcome: Outcome, action: Action, store: Store) -> list[str]:
    from idemrun.system import family

    if inquiry.is_nested(store, action.key):
        return [
            f"busy: this call comes from the key's own command or check; {_not_run(action)}",
            "Give the inner call a key of its own.",
        ]
    record = outcome.record if outcome.record and not outcome.record.settled else None
    processes = family.describe(inquiry.key_mark(store, action.key))
    lines = [f"busy: {'an attempt is alive' if record else 'another idemrun has the key'}"]
    lines[0] += f"; {_not_run(action)}"
    lines += describe.attempt(record, alive=True) if record else []
    lines += describe.labelled(("alive", processes))
    if not (record and record.state == FAILED):
        if not action.command:  # no line to paste: by then it could undo this attempt's success
            return [*lines, "Wait for it, or end it. If it is known to be over, add --force."]
        waiting = ", or wait for it with --wait" * (not action.wait and not paste.is_guarded())
        return [*lines, f"Try again later{waiting}."]
    lines.append("Wait for it to end. If what is left does no more work, say what happened.")
    return [*lines, *paste.choice(store, action.key, force=True)]


def _cannot_tell(outcome: Outcome, action: Action, store: Store) -> list[str]:
    return [
        f"the check can't tell whether the effect exists; {_not_run(action)}",
        *_evidence(outcome),
        "Nothing is in doubt. Try again later, or mend the check.",
    ]


def _in_doubt(outcome: Outcome, action: Action, store: Store) -> list[str]:
    assert outcome.record
    way_on = "Find out what happened"
    if action.check and not action.check.creates:
        way_on += ", or try again once the check can tell"
    elif not action.check and not paste.is_guarded():
        way_on += ", or give a --check"
    return [
        f"IN DOUBT: an earlier attempt may have had its effect; {_not_run(action)}",
        *describe.attempt(outcome.record),
        *_evidence(outcome),
        f"{way_on}.",
        *paste.choice(store, action.key),
    ]


def _failed(outcome: Outcome, action: Action, store: Store) -> list[str]:
    ending, record = outcome.ending, outcome.record
    assert ending
    if isinstance(outcome.error, errors.Taken):
        return [
            f"the command {ending.how}, but someone has settled or taken the key meanwhile",
            "This result was not recorded. To see where the key stands:",
            paste.idemrun("show", store.place, action.key),
        ]
    if not outcome.error and not ending.started:
        return _not_started(ending, action)
    if not outcome.error and record and record.settled:
        return [f"the command {ending.how}, which means no effect; it is safe to run again"]
    if action.check:
        way_on = "Run it again, and the check will decide. Or find out for yourself."
    elif paste.is_guarded():
        way_on = "Find out what happened."
    else:
        way_on = "Find out what happened, or run it again with a --check."
    return [
        f"the command {ending.how}; it may have had its effect, so the key is IN DOUBT",
        *_unwritten(outcome, store),
        way_on,
        *paste.choice(store, action.key),
    ]


def _unwritten(outcome: Outcome, store: Store) -> list[str]:
    if not outcome.error:
        return []
    if store.is_missing():
        return [f"That could not be recorded: {outcome.error}", *paste.vanished(store.place)]
    return [f"That could not be recorded ({outcome.error}), so the intent stands."]


def _not_started(ending: Ending, action: Action) -> list[str]:
    if ending.signal:
        return [f"the command {ending.how}; the key stands as it did before"]
    name = action.command[0]
    headline = f"the command {name!r} {ending.how}; nothing ran, and nothing is in doubt"
    if ending.exit == errors.NOT_FOUND and len(action.command) == 1 and len(name.split()) > 1:
        return [
            headline,
            "No shell splits what follows --. Drop the quotes, or ask for a shell:",
            f"  ... -- {shell_line(['sh', '-c', name])}",
        ]
    return [headline]


def _unrecorded(outcome: Outcome, action: Action, store: Store) -> list[str]:
    record, error = outcome.record, outcome.error
    assert record
    if record.state != DONE:
        return [
            "THE COMMAND SUCCEEDED BUT ITS FILE IS MISSING, so the key is IN DOUBT",
            f"  the command {record.ending}",
            *_unwritten(outcome, store),
            "The file may have landed elsewhere. Do not run the command again before you look.",
            *paste.choice(store, action.key),
        ]
    assert isinstance(error, errors.WriteFailed)
    named = f" (remote id {record.remote_id})" if record.remote_id else ""
    lines = [
        f"THE COMMAND SUCCEEDED{named} BUT THE LEDGER WRITE FAILED",
        f"  cause:  {error.reason}",
        f"  record: {store.locate(keys.slug(action.key))}",
    ]
    if not outcome.rescued:
        lines.append("  No rescue copy could be saved either: this message is the only record.")
    if isinstance(error, errors.Taken):
        lines.append("  Another attempt may have repeated the effect: look for a duplicate.")
    lines.append("Do not run the command again. Fix the cause, then paste:")
    return [*lines, *repair(store, action.key, record.remote_id)]


def repair(store: Store, key: str, remote_id: str | None) -> list[str]:
    """How to write a success that the ledger lacks."""
    lines: list[str] = [paste.done(store, key, remote_id, force=True)]
    if not store.shared:
        lines += ["or, without idemrun:", paste.by_hand(store.locate(keys.slug(key)), remote_id)]
    return lines + (paste.vanished(store.place) if store.is_missing() else [])


def split(lines: list[str]) -> tuple[str, list[str]]:
    """A message as JSON has it: the prose, and the lines to paste."""
    prose = "\n".join(line for line in lines if not isinstance(line, Paste))
    return prose, [line for line in lines if isinstance(line, Paste)]


_EXPLAINERS = {
    Status.REFUSED: _refused,
    Status.BUSY: _busy,
    Status.CANNOT_TELL: _cannot_tell,
    Status.IN_DOUBT: _in_doubt,
    Status.FAILED: _failed,
    Status.UNRECORDED: _unrecorded,
}
