"""A check about a period other than the current one, which it may be answering for instead."""

import re
from collections.abc import Callable

from idemrun.command.job import Job
from idemrun.core.decision import Answer, Verdict
from idemrun.core.record import Record


def ask_warily(
    job: Job, earlier: Record | None, ask: Callable[[Job, Record | None], Verdict]
) -> Verdict:
    """One that does not name the period may be a script that reads it, so it is put to a test.

    Its "there" counts if it says "absent" for a period to come. Nothing can vouch for its
    "absent", so that does not end a doubt.
    """
    verdict = ask(job, earlier)
    if _names_period(job):
        return verdict
    if verdict.answer is Answer.THERE and ask(_control(job), None).answer is not Answer.ABSENT:
        why = f'it says "there", but not "absent" for {job.control}, which is yet to come'
    elif verdict.answer is Answer.ABSENT and earlier and not earlier.settled:
        why = 'it says "absent", but names no period'
    else:
        return verdict
    return Verdict(
        Answer.UNKNOWN,
        (f"{why}, so it may not be about {job.period}",),
        advice='give a --check whose line has "$IDEMRUN_PERIOD" in it',
    )


def _names_period(job: Job) -> bool:
    """By a variable, or written out with any separators."""
    assert job.question and job.period
    shell, written = job.question.shell, r"\D{0,2}".join(re.findall(r"\d+", job.period))
    texts = (shell, job.question.contains or "", job.question.creates or "")
    return bool(re.search("IDEMRUN_(PERIOD|KEY)", shell) or re.search(written, "\0".join(texts)))


def _control(job: Job) -> Job:
    key = f"{job.key.removesuffix(job.period or '')}{job.control}"
    return job._replace(action=job.action._replace(key=key), period=job.control)
