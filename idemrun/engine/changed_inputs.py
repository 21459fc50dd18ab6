"""A check's "absent" says nothing about an earlier attempt if it looked for something else.

An attempt posts the text of a file and ends in doubt. Someone edits the file. The check now looks
for the new text, and does not find it, although the old text was posted.

A witness is about the key alone, so no change can mislead it. But it can speak only of an attempt
that had one.
"""

from collections.abc import Collection

from idemrun.core import keys
from idemrun.core.action import Action, Input
from idemrun.core.decision import Answer, Verdict
from idemrun.core.record import CLEARED, DONE, WITNESS, Record
from idemrun.engine import same_text

# Details of an attempt.
_GIVEN = "given"  # NAME=DIGEST for each text that the check is given beside the command
_INPUTS = "inputs"  # the digest of each input that the fingerprint covers
# A digest of the Python arguments that JSON cannot hold. Release 0.2.0 left them out of the
# fingerprint, so they are compared only with a record that has this detail.
TYPED_ARGUMENTS = "typedArguments"


def details(action: Action) -> dict[str, str]:
    """What the intent must record, so that a later run can tell what has changed."""
    inputs = " ".join(_short(each) for each in action.watched.inputs)
    return given_details(action) | ({_INPUTS: inputs} if inputs else {}) | same_text.details(action)


def given_details(action: Action) -> dict[str, str]:
    """The part of `details` that is about the watched texts."""
    given = " ".join(f"{name}={digest}" for name, digest in sorted(_given(action).items()))
    return {_GIVEN: given} if given else {}


def without_texts(action: Action, unknown: Collection[str]) -> Action:
    """The action, so that texts which are `unknown` are neither compared nor recorded as blank."""
    texts = {name: text for name, text in action.watched.texts.items() if name not in unknown}
    left_out = tuple(name for name in action.watched.texts if name in unknown)
    action = action._replace(watched=action.watched._replace(texts=texts, unknown=left_out))
    if _GIVEN not in action.details:
        return action
    others = {name: text for name, text in action.details.items() if name != _GIVEN}
    return action._replace(details=others | given_details(action))


def with_present_details(record: Record, action: Action) -> Record:
    """The record, as if its attempt had been given what `action` is given."""
    kept = {name: text for name, text in record.details.items() if name not in (_GIVEN, _INPUTS)}
    return record._replace(details=kept | details(action))


def reviewed(verdict: Verdict, action: Action, earlier: Record | None) -> Verdict:
    """Turn "absent" into "can't tell" if the check may not be about the `earlier` attempt.

    Likewise, a check that sees only a name cannot make other bytes pass for those that were done.
    """
    if action.check_ignores_bytes and verdict.answer is Answer.THERE and earlier:
        is_other = earlier.state == DONE and earlier.fingerprint not in (None, action.fingerprint)
        why = "the key was done with other bytes, and the check does not compare them"
        return Verdict(Answer.OTHER, (why,), earlier.remote_id) if is_other else verdict
    if earlier is None or earlier.state == CLEARED or verdict.answer is not Answer.ABSENT:
        return verdict
    if action.reads_witness:
        if WITNESS in earlier.details:
            return verdict
        why = "there is no witness, but that proves nothing, since that attempt had no witness"
        advice = "if the work is in the target, run this line once with --mark-applied"
        return Verdict(Answer.UNKNOWN, (why,), advice=advice)
    if earlier.settled:
        return verdict
    if unknown := action.watched.unknown:
        why = f'it says "absent", but ${unknown[0]} is not known, and that attempt was given it'
        advice = "give the same line without --reconcile, which asks the check with that id"
        return Verdict(Answer.UNKNOWN, (why,), advice=advice)
    changed = _changed_inputs(action, earlier)
    decisive = (each.name for each in changed if each.is_checked or action.strict)
    what = _changed_values(action, earlier) or next(decisive, None)
    if what := what or _changed_under_strict(action, earlier):
        why = f'it says "absent", but {what} has changed since that attempt'
        return Verdict(Answer.UNKNOWN, (why,), advice="undo the change, or resolve the key")
    warnings = (
        f'{each.name} has changed since the attempt that was in doubt; the check\'s "absent" was '
        "believed, which is right only if the check does not depend on it"
        for each in changed
    )
    return verdict._replace(warnings=(*verdict.warnings, *warnings))


def content_changed(action: Action, done: Record) -> str | None:
    """What differs from the time when the key was done, in words, as far as its fingerprint shows.

    Where there is a row, the row is the content, and a new command alone is no change to it.
    """
    if action.fingerprint is None or same_text.is_unchanged(action, done):
        return None
    differ = values_differ(action, done)
    if differ:
        return action.watched.values or "a value"
    if differ is None or _changed_inputs(action, done):
        return "the command or its input" if action.watched.inputs else "the command"
    return None


def since_done(action: Action, done: Record) -> str | None:
    """What has changed that could make the check miss the effect of the `done` record."""
    resaved = (each.name for each in _changed_inputs(action, done))  # and read by the check
    return content_changed(action, done) or _changed_values(action, done) or next(resaved, None)


def values_differ(action: Action, record: Record) -> bool | None:
    """Whether the row or variables differ. None if the record's fingerprint does not cover any."""
    ours, theirs = (keys.split_fingerprint(each.fingerprint)[1] for each in (action, record))
    return ours != theirs if theirs else None


def typed_arguments_differ(action: Action, record: Record) -> bool:
    ours, theirs = (each.details.get(TYPED_ARGUMENTS) for each in (action, record))
    return bool(ours and theirs) and ours != theirs


def _changed_values(action: Action, record: Record) -> str | None:
    if action.watched.values and values_differ(action, record):
        return action.watched.values
    return next(iter(changed_texts(action, record)), None)


def _changed_under_strict(action: Action, record: Record) -> str | None:
    """An action that distrusts its records by itself has a check that no change can mislead."""
    if action.strict and not action.distrusts and action.fingerprint:
        return None if same_text.is_unchanged(action, record) else "the command or an argument"
    return None


def changed_texts(action: Action, record: Record) -> list[str]:
    """The names of the watched texts, such as ids, that the record knows with other values."""
    now = _given(action)
    then = (pair.partition("=") for pair in record.details.get(_GIVEN, "").split())
    return [name for name, _, digest in then if now.get(name, digest) != digest]


def _changed_inputs(action: Action, record: Record) -> list[Input]:
    """If the record does not list its inputs, any of them may be why its fingerprint differs."""
    if typed_arguments_differ(action, record):
        return list(action.watched.inputs)
    if record.fingerprint in (None, action.fingerprint) or action.fingerprint is None:
        return []
    then = record.details.get(_INPUTS, "").split()
    changed = [each for each in action.watched.inputs if _short(each) not in then]
    if same_text.is_unchanged(action, record):
        return [each for each in changed if each.is_checked]
    return changed


def _given(action: Action) -> dict[str, str]:
    texts = action.watched.texts.items()
    return {name: keys.digest_of_texts([text])[:16] for name, text in texts}


def _short(given: Input) -> str:
    return given.digest[-16:]
