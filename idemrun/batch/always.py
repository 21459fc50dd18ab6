"""A step that runs every time, such as a build. It has no key, so no ledger hears of it."""

from idemrun.command.child import Child, locate
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.core.action import KEEP_OUTPUT
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, FAILED, Record, Result
from idemrun.system import host, lineage


def run(job: Job) -> Outcome:
    """Its record is only a carrier for the id and the output."""
    keep, mark = job.output.limit(KEEP_OUTPUT), host.token()
    environment = lineage.marking({**host.environment(), **job.environment}, mark)
    inbox.defer()  # so that signals are passed on to it
    try:
        child = Child(job, environment, mark, keep, None)
        finished = child.run(None)
        child.collect_late_output()
    except Refused as error:
        return Outcome(Status.REFUSED, job.key, error=error)
    finally:
        inbox.resume()
    ending = finished.ending
    done = ending.exited and ending.exit == 0
    result = job.output.with_id(Result(DONE if done else FAILED, ending.how), finished.stdout)
    result = job.output.with_kept_output(result, finished.stdout, KEEP_OUTPUT)
    record = Record("", result.state, remote_id=result.remote_id, output=result.output)
    outcome = Outcome(Status.CREATED if done else Status.FAILED, job.key, record, ending)
    return outcome.warning(*child.close(print_buffered=False))


def preview(job: Job) -> tuple[Outcome, str | None]:
    """Its program may be missing now, and be made by a step before it."""
    located = locate(job)
    return Outcome(Status.WOULD_RUN, job.key), located if isinstance(located, str) else None
