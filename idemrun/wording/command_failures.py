"""The message for a command that was tried, but failed or could not be recorded."""

from idemrun.command.job import Job
from idemrun.core import errors, keys
from idemrun.core.outcome import Ending, Outcome, Status
from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.record import DONE, Reading, Record
from idemrun.ledger.ledger import Ledger
from idemrun.wording import attempt_lines, evidence_lines, headlines, paste, recovery

_SHOWN = 400  # how many characters of an output a message shows
# Why a reply leaves its key in doubt. Each completes "the command exited 0, ...".
_DOUBTFUL_REPLIES: dict[str | None, str] = {
    Reading.BOTH: "and its output matches both --no-effect-if and --exists-if",
    Reading.NO_EFFECT_BUT_ID: "and its output matches --no-effect-if but also holds an id",
    Reading.NO_EFFECT_REDIRECTED: "and the reply to the last request matches --no-effect-if",
    Reading.NO_EFFECT_SERVER_ERROR: "and --no-effect-if clears a 5xx only by its HTTP line",
    Reading.MATCH_IN_TRACE: "and a pattern may have matched curl's trace; send that to a file",
    Reading.UNFINISHED: "and its output was too long, or a pattern too slow, to finish the search",
    Reading.FAILURE: "but the reply says that the request failed",
}


def explain(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    """The headline, without the key, and the lines that follow it."""
    if isinstance(outcome.error, errors.DoneWithoutId):
        return [
            "the key is done, but HAS NO ID TO PRINT (--print-id with --need-id)",
            "The command will not run again. Look the id up in the target, and complete this line",
            "with it. The same command then prints it:",
            paste.resolve_with_id(ledger.store.address, outcome.key),
        ]
    if outcome.status is Status.UNRECORDED and outcome.reading not in _DOUBTFUL_REPLIES:
        return _unrecorded(outcome, job, ledger)
    return _failed(outcome, job, ledger)


def _failed(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    ending, record = outcome.ending, outcome.record
    assert ending
    if isinstance(outcome.error, errors.Taken):
        return [
            f"the command {ending.how}, but someone has settled or taken the key meanwhile",
            "This result was not recorded. To see where the key stands:",
            paste.idemrun("show", ledger.store.address, job.key),
        ]
    if not outcome.error and not ending.started:
        return _not_started(ending, job)
    if not outcome.error and record and record.settled:
        is_said = outcome.reading == Reading.NO_EFFECT
        sign = f"{ending.how} and its output matches --no-effect-if" if is_said else ending.how
        return [
            f"the command {sign}, which means no effect; {_after_no_effect(record)}",
            *_unseen_output(record, job),
        ]
    ways = recovery.ways_to_settle(ledger.store, job.key)
    if recovery.is_guarded():  # a model must be given one thing to do
        if job.question:
            ways = ["Make exactly the same call again, and its check will decide."]
    elif job.question:
        ways.insert(0, "Run it again, and the check will decide. Or find out for yourself.")
    else:
        ways.insert(0, "Find out what happened, or run it again with a --check.")
    how = ", ".join(filter(None, [ending.how, _DOUBTFUL_REPLIES.get(outcome.reading)]))
    if record and record.ending and outcome.reading == Reading.EXISTS:
        how = record.ending  # which says that the file of --creates is missing all the same
    advice = []
    if outcome.reading == Reading.FAILURE and not recovery.is_guarded():
        advice.append(
            "If this error can never follow an effect, name it in --no-effect-if for later runs."
        )
    return [
        f"the command {how}; it {headlines.MAY_HAVE_ACTED}, so the key is IN DOUBT",
        *(_output(record) if record and record.exit == 0 else _unseen_output(record, job)),
        evidence_lines.how_to_see_details(ledger, job.key),
        *_write_failure(outcome, ledger),
        *advice,
        *ways,
    ]


def _after_no_effect(record: Record) -> str:
    from idemrun.http.judge import STATUS

    if record.details.get(STATUS, "").startswith("3"):
        return "the URL has moved, so run it with the new one, which curl -i shows"
    return "it is safe to run again"


def _output(record: Record) -> list[str]:
    if record.output is None:
        return []
    text = record.output[: _SHOWN * 4].decode(errors="replace")
    return attempt_lines.labelled(("output", excerpt(" ".join(text.split()), _SHOWN) or "none"))


def _unseen_output(record: Record | None, job: Job) -> list[str]:
    """A server gives its reason in the body, which --print-id and --json keep off the screen."""
    return _output(record) if record and record.output and job.http and not job.stream else []


def _write_failure(outcome: Outcome, ledger: Ledger) -> list[str]:
    if not outcome.error:
        return []
    if ledger.store.is_missing():
        restore = recovery.restore_ledger(ledger.store.address)
        return [f"That could not be recorded: {outcome.error}", *restore]
    return [f"That could not be recorded ({outcome.error}), so the intent stands."]


def _not_started(ending: Ending, job: Job) -> list[str]:
    if ending.signal:
        return [f"the command {ending.how}; the key stands as it did before"]
    name = job.command[0]
    headline = f"the command {name!r} {ending.how}; nothing ran, and nothing is in doubt"
    if ending.exit == errors.NOT_FOUND and len(job.command) == 1 and len(name.split()) > 1:
        return [
            headline,
            "No shell splits what follows --. Drop the quotes, or ask for a shell:",
            f"  ... -- {shell_line(['sh', '-c', name])}",
        ]
    return [headline]


def _unrecorded(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    record, error = outcome.record, outcome.error
    assert record
    if record.state != DONE and job.output.need_id and not (record.remote_id or outcome.reading):
        return [
            "THE COMMAND EXITED 0 BUT PRINTED NO ID (--need-id), so the key is IN DOUBT",
            *_output(record),
            *_write_failure(outcome, ledger),
            "It may have been turned down, or its id may be elsewhere in the output. Find out.",
            *recovery.ways_to_settle(ledger.store, job.key),
        ]
    if record.state != DONE:
        return [
            "THE COMMAND SUCCEEDED BUT ITS FILE IS MISSING, so the key is IN DOUBT",
            f"  the command {record.ending}",
            *_write_failure(outcome, ledger),
            "The file may have landed elsewhere. Do not run the command again before you look.",
            *recovery.ways_to_settle(ledger.store, job.key),
        ]
    assert isinstance(error, errors.WriteFailed)
    named = f" (remote id {record.remote_id})" if record.remote_id else ""
    lines = [
        f"THE COMMAND SUCCEEDED{named} BUT THE LEDGER WRITE FAILED",
        f"  cause:  {error.reason}",
        f"  record: {ledger.store.locate(keys.slug(job.key))}",
    ]
    if not outcome.rescued:
        lines.append(f"  {recovery.NO_RESCUE_COPY}: this message is the only record.")
    if isinstance(error, errors.Taken):
        lines.append("  Another attempt may have repeated the effect: look for a duplicate.")
    return [
        *lines,
        "Do not run the command again.",
        *recovery.record_success(ledger.store, job.key, record.remote_id, recovery.FIX_THEN_PASTE),
        *recovery.restore_if_vanished(ledger.store),
    ]
