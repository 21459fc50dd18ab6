"""A job through the engine. A single run, a batch item and a guarded call all come through here."""

from collections.abc import Callable

from idemrun.command import asking, recorder, signals
from idemrun.command.job import Job
from idemrun.command.signals import Interruptible, inbox
from idemrun.core.errors import Interrupted, Refused
from idemrun.core.notices import Notice
from idemrun.core.outcome import Outcome, Status
from idemrun.engine import once as engine
from idemrun.ledger import places
from idemrun.ledger.door import Ledger


def open_ledger(given: str | None, source: str = "--ledger") -> Ledger:
    """For `once`. The recorder is forked first: a connection does not survive a fork everywhere."""
    if places.is_shared(given):
        recorder.take_over()
    return places.open_ledger(given, source)


def once(job: Job, ledger: Ledger, tell: Callable[[Notice], None]) -> Outcome:
    """Every trouble comes back as an Outcome."""
    try:
        if not recorder.is_active() and (done := engine.skip(job.action, ledger)):
            return done
        from idemrun.command.effect import Effect

        recorder.take_over()
        caller = Interruptible(tell)
        begun = engine.begin(job.action, ledger, asking.check(job, ledger), caller)
        return begun if isinstance(begun, Outcome) else Effect(job, ledger, begun, caller).make()
    except Refused as error:
        return Outcome(Status.REFUSED, job.key, error=error)
    except Interrupted as stop:  # only raised before an intent
        return Outcome(Status.FAILED, job.key, ending=signals.forestalled(stop.signal))
    finally:
        inbox.resume()


def preview(job: Job, ledger: Ledger) -> tuple[Outcome, str | None]:
    """What `once` would come to, and the file that it would start."""
    from idemrun.command.child import locate

    outcome, located = engine.foresee(job.action, ledger, asking.check(job, ledger)), locate(job)
    if isinstance(located, str):
        return outcome, located
    if outcome.status is Status.WOULD_RUN:
        outcome = outcome._replace(status=Status.FAILED, ending=located)
    return outcome, None
