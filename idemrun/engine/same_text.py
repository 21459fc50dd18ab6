"""Whether an action is the one that a record describes, apart from how its input texts are saved.

A fingerprint is always that of the inputs' bytes, as in every release. So a checkout with CRLF line
ends gives another fingerprint, and two things show that the text is the same all the same:

- An attempt whose inputs are not plain text records what its fingerprint would be if they were.
- For a record without that detail, the action's texts are tried in each usual form.

After an attempt in doubt, a check that reads the file would look for the new bytes. For such a file
changed_inputs.py therefore compares the bytes.
"""

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.record import Record

# A detail of an attempt: the end of its own fingerprint, and the fingerprint of its plain text. The
# first part shows whether the detail still belongs to the record's fingerprint.
DETAIL = "plainText"
# Likewise, if a rule gave the action a fingerprint of its own: the end of that one, and the
# fingerprint that the same line has when it is run without the rule.
_WITHOUT_RULE = "withoutRule"


def refingerprinted(action: Action, fingerprint: str) -> Action:
    """The action with a rule's fingerprint, such that the line without the rule is no change."""
    detail = {_WITHOUT_RULE: f"{fingerprint[-16:]} {action.fingerprint}"}
    return action._replace(fingerprint=fingerprint, details={**action.details, **detail})


def details(action: Action) -> dict[str, str]:
    own = _without_values(action.fingerprint)
    plain = next(iter(_forms(action)), own)
    of_rule = {name: text for name, text in action.details.items() if name == _WITHOUT_RULE}
    return of_rule | ({} if plain == own else {DETAIL: f"{own[-16:]} {plain}"})


def is_unchanged(action: Action, record: Record) -> bool:
    """Whether the record has the action's fingerprint, or has none to compare."""
    if record.fingerprint in (None, action.fingerprint):
        return True
    ours, our_values = keys.split_fingerprint(action.fingerprint)
    theirs, their_values = keys.split_fingerprint(record.fingerprint)
    end, _, line = record.details.get(_WITHOUT_RULE, "").partition(" ")
    if end and theirs.endswith(end) and not their_values and line in (ours, *_forms(action)):
        return True
    if our_values != their_values:
        return False
    end, _, plain = record.details.get(DETAIL, "").partition(" ")
    return (plain if end and theirs.endswith(end) else theirs) in _forms(action)


def _forms(action: Action) -> tuple[str, ...]:
    """Nothing, if a rule has since given the action a fingerprint of its own."""
    resaved = action.resaved
    if resaved is None or resaved.fingerprint != _without_values(action.fingerprint):
        return ()
    return resaved.forms()


def _without_values(fingerprint: str | None) -> str:
    return keys.split_fingerprint(fingerprint)[0]
