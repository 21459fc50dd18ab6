"""Turning one finished try of a command into the Result that is recorded.

This runs between the effect and its record, so nothing here may import or print.
"""

import os
from collections.abc import Callable

from idemrun.command.child import FinishedTry
from idemrun.command.job import Job
from idemrun.core.errors import reason
from idemrun.core.outcome import Ending
from idemrun.core.record import CLEARED, DONE, FAILED, Result
from idemrun.system import durable, host


def judge(
    finished: FinishedTry, job: Job, keep: int, collect_late_output: Callable[[], bool]
) -> Result:
    """Decide whether the try had its effect, and add its id and up to `keep` bytes of output."""
    bare = _had_effect(finished, job)
    result = with_output(bare, finished, job, keep)
    # A descendant may yet print the id. Meanwhile the intent says all that a failure would.
    if job.output.lacks_id(result) and collect_late_output():
        result = with_output(bare, finished, job, keep)
    return job.output.doubted_without_id(result, f"{result.how} without printing an id")


def reported_ending(finished: FinishedTry) -> Ending:
    """The ending that the caller is told of. Under --http it is the request's, and not curl's."""
    if reply := finished.http_reply:
        return finished.ending._replace(exit=reply.exit, how=reply.how)
    return finished.ending


def with_output(result: Result, finished: FinishedTry, job: Job, keep: int) -> Result:
    """Add the id and the output as they stand now. An HTTP error page has no id."""
    if finished.http_reply is None or finished.http_reply.state == DONE:
        result = job.output.with_id(result, finished.stdout)
    return job.output.with_kept_output(result, finished.stdout, keep)


def _had_effect(finished: FinishedTry, job: Job) -> Result:
    """DONE if the try had its effect, CLEARED if it had none, and FAILED if nobody knows."""
    ending, reply = finished.ending, finished.http_reply
    if not ending.exited:
        return Result(FAILED if ending.started else CLEARED, ending.how, ending.exit)
    if reply:
        result = Result(reply.state, reply.how, reply.exit, details=reply.details)
    else:
        result = Result(FAILED if ending.exit else DONE, ending.how, ending.exit)
    # After a redirect, the status is about the last request, and the first may have had an effect.
    if ending.exit in job.no_effect_on and not (reply and reply.redirected):
        return result._replace(state=CLEARED)
    creates = job.question and job.question.creates
    return _with_file_synced(result, creates) if result.state == DONE and creates else result


def _with_file_synced(success: Result, path: str) -> Result:
    """The record must not say "done" while a power cut could still empty the file of --creates."""
    if not os.path.exists(path):
        how = f"{success.how} in {host.working_directory()} without making {path}"
        return success._replace(state=FAILED, how=how)
    try:
        durable.sync_made(path)
    except OSError as error:
        how = f"{success.how}, but {path} could not be synced to the disk ({reason(error)})"
        return success._replace(state=FAILED, how=how)
    return success
