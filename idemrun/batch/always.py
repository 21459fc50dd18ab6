"""A step that runs every time, such as a build. It has no key, so no ledger hears of it."""

from idemrun.command.child import Child, locate
from idemrun.command.job import Job
from idemrun.command.signals import inbox
from idemrun.core.action import KEEP_OUTPUT
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, FAILED, Record
from idemrun.system import host, lineage


def run(job: Job) -> Outcome:
    """Its record is only a carrier for the id and the output."""
    keep, mark = KEEP_OUTPUT if job.keep_output is None else job.keep_output, host.token()
    environment = lineage.marking({**host.environment(), **job.environment}, mark)
    inbox.defer()  # so that signals are passed on to it
    try:
        child = Child(job, environment, mark, keep, None)
        ending = child.run(None)
        child.tap.collect_late()
    except Refused as error:
        return Outcome(Status.REFUSED, job.key, error=error)
    finally:
        inbox.resume()
    capture, done = child.tap.capture, ending.exited and ending.exit == 0
    found = capture.find(job.find_id) if job.find_id else capture.last_line() if keep else None
    output = capture.whole(keep) if keep else None
    record = Record("", DONE if done else FAILED, remote_id=found, output=output)
    outcome = Outcome(Status.CREATED if done else Status.FAILED, job.key, record, ending)
    return outcome.warning(*child.close(release=False))


def preview(job: Job) -> tuple[Outcome, str | None]:
    """Its program may be missing now, and be made by a step before it."""
    located = locate(job)
    return Outcome(Status.WOULD_RUN, job.key), located if isinstance(located, str) else None
