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


def weigh(
    check: Question, environment: dict[str, str], earlier: Record | None, counts: tuple[int, ...]
) -> Verdict:
    """The verdict on a read-back that lacks the text, and has its words `counts` times."""
    assert check.contains is not None
    subject = _subject(check, environment)
    if earlier and not earlier.settled:
        counted, _, numbers = earlier.details.get(_COUNTS, "").partition(" ")
        comparable = counted == subject and _NUMBERS.fullmatch(numbers)
        if comparable and arrived(check.contains, list(map(int, numbers.split())), counts):
            evidence = (
                "the text was not found, but something like it has arrived since the attempt began",
                f"wanted: {excerpt(check.contains)}",
                "the target may have rewritten it",
            )
            return Verdict(Answer.UNKNOWN, evidence)
    return Verdict(Answer.ABSENT, details={_COUNTS: " ".join((subject, *map(str, counts)))})


def _subject(check: Question, environment: dict[str, str]) -> str:
    """A digest of what was counted where. In a batch, one line may read a place for each item.

    The rest of the environment is left out: a new token must not make the counts void, for that
    could let a duplicate through, while counts of another place can at worst stop a run.
    """
    item = [environment.get(name) for name in _OF_AN_ITEM.findall(check.shell)]
    subject = [_SCHEME, (check.contains or "").strip(), check.shell.strip(), item]
    return hashlib.sha256(json.dumps(subject).encode()).hexdigest()[:12]
