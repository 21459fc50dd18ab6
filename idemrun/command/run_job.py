"""A job through the engine. A single run, a batch item and a guarded call all come through here."""

import signal
from collections.abc import Callable

from idemrun.checks.question import Question
from idemrun.command import recorder, signals
from idemrun.command.job import Job
from idemrun.command.signals import Interruptible, inbox
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.light_typing import TYPE_CHECKING
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.engine import gateway
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.system import host

if TYPE_CHECKING:
    from idemrun.http.one_request import CurlRequest

_warned_of: set[str] = set()  # the programs that have been warned of


def open_ledger(given: str | None, source: str = "--ledger") -> Ledger:
    """For `run_job`. The recorder is forked first, since a connection may not survive a fork."""
    if places.is_shared(given):
        recorder.take_over()
    return places.open_ledger(given, source)


def run_job(job: Job, ledger: Ledger, tell: Callable[[Notice], None]) -> Outcome:
    """Run the job if it should run. Every trouble comes back as an Outcome, and none is raised."""
    try:
        if job.mark:
            from idemrun.engine import marking

            look = job.check(ledger)
            write = job._replace(question=Question(ask=job.mark)).check(ledger)
            assert look and write
            return marking.mark(job.action, ledger, look, write, Interruptible(tell))
        # Before `_request`, because a file that curl is given need not outlive its success.
        may_skip = job.http or not recorder.is_active()
        if may_skip and not job.action.distrusts and (done := gateway.skip(job.action, ledger)):
            return done
        from idemrun.command.effect import Effect

        request = _request(job)
        recorder.take_over()
        caller = Interruptible(tell)
        begun = gateway.begin(job.action, ledger, job.check(ledger), caller, job.gate)
        if isinstance(begun, Outcome):
            return begun
        outcome = _warn_of_hidden_errors(Effect(job, ledger, begun, caller, request).make(), job)
    except Refused as error:
        return Outcome(Status.REFUSED, job.key, error=error)
    except Interrupted as stop:  # only raised before an intent
        return Outcome(Status.FAILED, job.key, ending=signals.forestalled(stop.signal))
    finally:
        inbox.resume()
    return ask_after_failure(outcome, job, ledger, tell) if job.asks_after_failure else outcome


def ask_after_failure(
    outcome: Outcome, job: Job, ledger: Ledger, tell: Callable[[Notice], None]
) -> Outcome:
    """If the command has left its key in doubt, ask the check now, unless we are asked to stop."""
    if outcome.done or outcome.ending is None or inbox.asked_to_stop():
        return outcome
    from idemrun.engine import after_failure

    check, caller = job.check(ledger), Interruptible(tell)
    try:
        found = after_failure.ask_check(outcome, job.action, ledger, check, caller)
    except Interrupted as stop:
        return outcome._replace(ending=outcome.ending._replace(signal=stop.signal))
    if found.ending and found.record and found.record.settled and not was_stopped(outcome):
        return found._replace(ending=found.ending._replace(signal=0))  # do not die as it did
    return found


def was_stopped(outcome: Outcome) -> bool:
    """Whether the command died of a signal by which someone asks for all of the work to stop."""
    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    return outcome.signal in stopping


def dry_run_job(job: Job, ledger: Ledger) -> tuple[Outcome, str | None]:
    """What `run_job` would come to, and the file that it would start."""
    from idemrun.command.child import locate

    check, located = job.check(ledger), locate(job)
    try:
        if job.mark and check:
            from idemrun.engine import marking

            outcome = marking.dry_run(job.action, ledger, check)
        else:
            outcome = gateway.dry_run(job.action, ledger, check, job.gate)
        if outcome.status is Status.WOULD_RUN and outcome.verdict.refusal:
            raise outcome.verdict.refusal
        if outcome.status is not Status.SKIPPED:
            _request(job)
    except Refused as error:
        outcome = Outcome(Status.REFUSED, job.key, error=error)
    if outcome.status is not Status.WOULD_RUN:
        return outcome, located if isinstance(located, str) else None
    if isinstance(located, str):
        return _warn_of_hidden_errors(outcome, job), located
    return outcome._replace(status=Status.FAILED, ending=located), None


def _request(job: Job) -> "CurlRequest | None":
    if not job.http:
        return None
    from idemrun.http.one_request import vet
    from idemrun.http.reply_file import refuse_unseen_body

    request = vet(job.command, {**host.environment(), **job.environment})
    refuse_unseen_body(request.arguments, job.output)
    return request


def _warn_of_hidden_errors(outcome: Outcome, job: Job) -> Outcome:
    """Warn once per process, so that a batch does not repeat the warning."""
    program = job.command[0].rpartition("/")[2]
    if program in _warned_of:
        return outcome
    if job.trusts_curl:
        from idemrun.http import one_request

        hides_errors = one_request.hides_errors
        warning = "on an error page, which would be recorded as done; give idemrun --http"
    elif program == "psql" and not job.stage:
        from idemrun.sql import plain

        hides_errors = plain.hides_errors
        warning = (
            "after an SQL error, which would be recorded as done; give idemrun --auto, or give "
            "psql -v ON_ERROR_STOP=1"
        )
    else:
        return outcome
    if not hides_errors(job.command, {**host.environment(), **job.environment}):
        return outcome
    _warned_of.add(program)
    return outcome.warning(f"this {program} exits 0 {warning}")
