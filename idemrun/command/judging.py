"""Turning one finished try of a command into the Result that is recorded.

This runs between the effect and its record, so nothing here may import or print.
"""

import os
from collections.abc import Callable

from idemrun.command.child import FinishedTry
from idemrun.command.job import Job
from idemrun.core.errors import reason
from idemrun.core.outcome import Ending
from idemrun.core.record import CLEARED, DONE, FAILED, READING, Result
from idemrun.engine import replies
from idemrun.system import durable, host
from idemrun.system.capture import search_in_time

_CURL_TIMED_OUT = 28
_CURL_READ_IT_ALL = (0, 22)  # the second is for an HTTP error under --fail
# How `timeout` reports a program that it stopped, and how a shell reports one that was killed.
_CUT_SHORT = frozenset({124, *range(129, 193)})


def judge(
    finished: FinishedTry, job: Job, keep: int, collect_late_output: Callable[[], bool]
) -> Result:
    """Decide whether the try had its effect, and add its id and up to `keep` bytes of output."""
    bare = _had_effect(finished, job)
    result = _read_reply(bare, finished, job, keep)
    # A descendant may yet print the id. Meanwhile the intent says all that a failure would.
    if job.output.lacks_id(result) and collect_late_output():
        result = _read_reply(bare, finished, job, keep)
    result = job.output.doubted_without_id(result, f"{result.how} without printing an id")
    creates = job.question and job.question.creates
    return _with_file_synced(result, creates) if result.state == DONE and creates else result


def reported_ending(finished: FinishedTry, result: Result) -> Ending:
    """The ending that the caller is told of. Under --http it is the request's, and not curl's."""
    ending = finished.ending
    if reply := finished.http_reply:
        ending = ending._replace(exit=reply.exit, how=reply.how)
    if result.state == CLEARED and not ending.exit:  # exit 0 would say that it happened
        ending = ending._replace(exit=1)
    return ending


def _read_reply(bare: Result, finished: FinishedTry, job: Job, keep: int) -> Result:
    """Correct `bare` by what the command printed, and add its id and output."""
    if finished.reply is None or not _has_whole_reply(finished):
        return with_output(bare, finished, job, keep)
    result = replies.read(bare, finished.reply(), job.output, search_in_time)
    return job.output.with_kept_output(result, finished.stdout, keep)


def _has_whole_reply(finished: FinishedTry) -> bool:
    """The part of a reply that never came could have said the opposite of the part that did."""
    exit, request = finished.ending.exit, finished.http_reply
    if request is None:
        return exit not in _CUT_SHORT
    if request.http_status:  # which, if curl failed, may be that of a challenge before the request
        return exit in _CURL_READ_IT_ALL
    # A request that was never sent has no reply, and one that curl gave up on may yet get one.
    return request.state != CLEARED and exit != _CURL_TIMED_OUT


def with_output(result: Result, finished: FinishedTry, job: Job, keep: int) -> Result:
    """Add the id and the output as they stand now. An HTTP error page has no id."""
    is_error_page = finished.http_reply and finished.http_reply.state != DONE
    if not is_error_page and READING not in result.details:
        result = job.output.with_id(result, finished.stdout)
    return job.output.with_kept_output(result, finished.stdout, keep)


def _had_effect(finished: FinishedTry, job: Job) -> Result:
    """By its status alone: DONE for an effect, CLEARED for none, and FAILED if nobody knows."""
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
    return result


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
