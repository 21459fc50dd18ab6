"""A job's check, and the environment that it shares with the command."""

from functools import partial

from idemrun.command.job import Job
from idemrun.core.decision import Check, Verdict
from idemrun.core.record import Record
from idemrun.ledger.ledger import Ledger
from idemrun.system import host, lineage


def environment(job: Job, ledger: Ledger, attempt: int) -> dict[str, str]:
    ours = {"IDEMRUN_KEY": job.key, "IDEMRUN_ATTEMPT": str(attempt)}
    ours |= {"IDEMRUN_PERIOD": job.period} if job.period else {}
    return lineage.marking({**host.environment(), **job.environment, **ours}, ledger.mark(job.key))


def check(job: Job, ledger: Ledger) -> Check | None:
    if job.question is None:
        return None
    if job.control:
        from idemrun.command.other_period import ask_warily

        return lambda record: ask_warily(job, record, partial(_ask_next, ledger))
    return partial(_ask_next, ledger, job)


def _ask_next(ledger: Ledger, job: Job, earlier: Record | None) -> Verdict:
    return ask(job, ledger, earlier.attempt + 1 if earlier else 1, earlier)


def ask(job: Job, ledger: Ledger, attempt: int, earlier: Record | None) -> Verdict:
    from idemrun.checks import verdicts

    assert job.question
    verdict = verdicts.ask(job.question, environment(job, ledger, attempt), job.output, earlier)
    return job.review(earlier, verdict) if job.review else verdict
