"""A job through the engine. A single run, a batch item and a guarded call all come through here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from idemrun.command import job_check, recorder, signals
from idemrun.command.job import Job
from idemrun.command.signals import Interruptible, inbox
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.engine import gateway as engine
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.system import host

if TYPE_CHECKING:
    from idemrun.http.one_request import CurlRequest

_has_cautioned = False


def open_ledger(given: str | None, source: str = "--ledger") -> Ledger:
    """For `run_job`. The recorder is forked first, since a connection may not survive a fork."""
    if places.is_shared(given):
        recorder.take_over()
    return places.open_ledger(given, source)


def run_job(job: Job, ledger: Ledger, tell: Callable[[Notice], None]) -> Outcome:
    """Every trouble comes back as an Outcome."""
    try:
        # Before `_request`, because a file that curl is given need not outlive its success.
        if (job.http or not recorder.is_active()) and (done := engine.skip(job.action, ledger)):
            return done
        from idemrun.command.effect import Effect
        from idemrun.engine import evidence

        request = _request(job)
        recorder.take_over()
        caller = Interruptible(tell)
        begun = engine.begin(job.action, ledger, job_check.check(job, ledger), caller)
        if isinstance(begun, Outcome):
            if begun.record and begun.status is Status.ALREADY_EXISTED:
                evidence.discard(ledger, begun.record.attempt_id)
            return begun
        return _warn_of_bare_curl(Effect(job, ledger, begun, caller, request).make(), job)
    except Refused as error:
        return Outcome(Status.REFUSED, job.key, error=error)
    except Interrupted as stop:  # only raised before an intent
        return Outcome(Status.FAILED, job.key, ending=signals.forestalled(stop.signal))
    finally:
        inbox.resume()


def dry_run_job(job: Job, ledger: Ledger) -> tuple[Outcome, str | None]:
    """What `run_job` would come to, and the file that it would start."""
    from idemrun.command.child import locate

    outcome, located = engine.dry_run(job.action, ledger, job_check.check(job, ledger)), locate(job)
    try:
        if outcome.status is not Status.SKIPPED:
            _request(job)
    except Refused as error:
        outcome = Outcome(Status.REFUSED, job.key, error=error)
    if isinstance(located, str):
        return _warn_of_bare_curl(
            outcome, job
        ) if outcome.status is Status.WOULD_RUN else outcome, located
    if outcome.status is Status.WOULD_RUN:
        outcome = outcome._replace(status=Status.FAILED, ending=located)
    return outcome, None


def _request(job: Job) -> "CurlRequest | None":
    if not job.http:
        return None
    from idemrun.http.one_request import vet

    return vet(job.command, {**host.environment(), **job.environment})


def _warn_of_bare_curl(outcome: Outcome, job: Job) -> Outcome:
    """Once is enough for a batch."""
    global _has_cautioned
    if _has_cautioned or not job.trusts_curl:
        return outcome
    from idemrun.http.one_request import hides_errors

    if not hides_errors(job.command, {**host.environment(), **job.environment}):
        return outcome
    _has_cautioned = True
    return outcome.warning(
        "this curl exits 0 on an error page, which would be recorded as done; give idemrun --http"
    )
