"""After an attempt in doubt, "absent" must also mean that nothing like the text has arrived.

Each "absent" leaves the counts of the text's words for the intent that follows it. They are
numbers alone, so a ledger does not learn the text.
"""

import hashlib
import json
import re

from idemrun.checks.question import Question
from idemrun.checks.text import arrived
from idemrun.core.decision import Answer, Verdict
from idemrun.core.quoting import excerpt
from idemrun.core.record import Record

_COUNTS = "wordCounts"
_SCHEME = 1  # to be raised whenever other words are counted, or counted otherwise
_OF_AN_ITEM = re.compile(r"IDEMRUN_(?:ITEM\b|ROW_\w+|VAR_\w+)")
_NUMBERS = re.compile(r"[0-9]{1,12}(?: [0-9]{1,12})*")
_UNUSABLE = (
    "the attempt in doubt had another check or text, so its word counts could not be used: "
    "a rewritten copy would read as absent, so look for one"
)


def weigh(
    check: Question, environment: dict[str, str], earlier: Record | None, counts: tuple[int, ...]
) -> Verdict:
    """The verdict on a read-back that lacks the text, and has its words `counts` times."""
    assert check.contains is not None
    subject = _subject(check, environment)
    absent = Verdict(Answer.ABSENT, details={_COUNTS: " ".join((subject, *map(str, counts)))})
    if not earlier or earlier.settled or _COUNTS not in earlier.details:
        return absent
    counted, _, numbers = earlier.details[_COUNTS].partition(" ")
    if counted != subject or not _NUMBERS.fullmatch(numbers):
        return absent._replace(warnings=(_UNUSABLE,))
    if not arrived(check.contains, list(map(int, numbers.split())), counts):
        return absent
    evidence = (
        "the text was not found, but something like it has arrived since the attempt began",
        f"wanted: {excerpt(check.contains)}",
        "the target may have rewritten it, so a person must look",
        "do not edit the check or the text: that would hide the arrival, and could post it twice",
    )
    return Verdict(Answer.UNKNOWN, evidence)


def _subject(check: Question, environment: dict[str, str]) -> str:
    """A digest of what was counted where. In a batch, one line may read a place for each item.

    The rest of the environment is left out: a new token must not make the counts void, for that
    could let a duplicate through, while counts of another place can at worst stop a run.
    """
    item = [environment.get(name) for name in _OF_AN_ITEM.findall(check.shell)]
    subject = [_SCHEME, (check.contains or "").strip(), check.shell.strip(), item]
    return hashlib.sha256(json.dumps(subject).encode()).hexdigest()[:12]
