"""Asking a check about a period other than the current one.

A check that does not mention the period may look at today's result whichever day it is asked about.
"""

import re
from collections.abc import Callable

from idemrun.checks.question import Question
from idemrun.core.decision import Answer, Verdict
from idemrun.core.record import CLEARED, Record

AskAboutPeriod = Callable[[str, Record | None], Verdict]


def ask_warily(
    question: Question, period: str, control: str, earlier: Record | None, ask: AskAboutPeriod
) -> Verdict:
    """Ask about `period`, and test the answer if the check's line does not name the period.

    Such a check may still be a script that reads the period. Its "there" counts if it says "absent"
    for `control`, a period far in the future. Nothing can vouch for its "absent", so that answer
    neither ends a doubt nor contradicts a `done` record.
    """
    verdict = ask(period, earlier)
    if _names_period(question, period):
        return verdict
    if verdict.answer is Answer.THERE and ask(control, None).answer is not Answer.ABSENT:
        why = f'it says "there", but not "absent" for {control}, which is yet to come'
    elif verdict.answer is Answer.ABSENT and earlier and earlier.state != CLEARED:
        why = 'it says "absent", but names no period'
    else:
        return verdict
    return Verdict(
        Answer.UNKNOWN,
        (f"{why}, so it may not be about {period}",),
        advice='give a --check whose line has "$IDEMRUN_PERIOD" in it',
    )


def _names_period(question: Question, period: str) -> bool:
    """Whether the check has the period in a variable, or written out with any separators."""
    written = r"\D{0,2}".join(re.findall(r"\d+", period))
    texts = "\0".join((question.shell, question.contains or "", question.creates or ""))
    return bool(re.search("IDEMRUN_(PERIOD|KEY)", question.shell) or re.search(written, texts))
