"""What a derived key leaves out, although it can tell two actions apart.

A key names the class of a Python argument but not its module, and omits each field that equals its
default. Otherwise moving a class, or adding an optional field, would make finished actions run
again. So the record keeps those facts. If they have changed, this may be the same action or another
one, and the call is refused.
"""

from collections import defaultdict
from collections.abc import Iterable

from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.errors import Refused
from idemrun.core.record import CLEARED, Record

_DETAIL = "leftOutOfKey"  # NAME=VALUE for each fact, both as digests
# A name and its value. A name may be given several values, which are ways of saying one thing.
Fact = tuple[str, str]


def details(facts: Iterable[Fact]) -> dict[str, str]:
    words = {"=".join(keys.digest_of_texts([text])[:8] for text in fact) for fact in facts}
    return {_DETAIL: " ".join(sorted(words))} if words else {}


def refusal(action: Action, record: Record | None) -> Refused | None:
    """Only facts that both have are compared, so that a new optional field changes nothing."""
    if _DETAIL not in action.details or record is None or record.state == CLEARED:
        return None
    ours, theirs = _values(action.details[_DETAIL]), _values(record.details.get(_DETAIL, ""))
    if all(ours[name] & theirs[name] for name in ours.keys() & theirs.keys()):
        return None
    return Refused(
        "an earlier call has this key, but one of its arguments had a class of the same name from "
        "another module, or a field with another default",
        "If this is the same action, it may be done: put the class or the default back as it was.",
        "Only if it is another action, give it a task or a step of its own.",
    )


def _values(detail: str) -> dict[str, set[str]]:
    values = defaultdict(set)
    for name, _, value in (word.partition("=") for word in detail.split()):
        values[name].add(value)
    return values
