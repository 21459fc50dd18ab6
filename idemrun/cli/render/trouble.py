"""Messages for outcomes that are not done: what happened, whether the command ran, what next."""

from idemrun.command.job import Job
from idemrun.core import errors, keys
from idemrun.core.decision import Answer, Standing
from idemrun.core.outcome import Ending, Outcome, Status
from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.record import DONE, FAILED, Record
from idemrun.ledger.ledger import Ledger
from idemrun.system import lineage
from idemrun.wording import attempt_lines, evidence_lines, paste, recovery
from idemrun.wording.refusals import refusal

_SHOWN = 400  # characters of an output


def explain(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    """The headline, without the key, and the lines that follow it."""
    return _EXPLAINERS[outcome.status](outcome, job, ledger)


def _not_run(job: Job) -> str:
    return "the command was not run" if job.command else "nothing was changed"


def _refused(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    assert outcome.error
    cause, *rest = refusal(outcome.error, ledger.store, job.key)
    return [cause, f"{_not_run(job).capitalize()}.", *rest]


def _evidence(outcome: Outcome, job: Job) -> list[str]:
    verdict = outcome.verdict
    # For an agent, such advice could make a dead network "absent" for every later call.
    advised = [verdict.advice] if verdict.advice and not recovery.is_guarded() else []
    lines = [*(verdict.evidence or _objection(outcome, job)), *advised]
    return [f"  {'' if at else 'check:':8} {line}" for at, line in enumerate(lines)]


def _objection(outcome: Outcome, job: Job) -> list[str]:
    """Why a clear answer was not enough."""
    answer, path = outcome.verdict.answer, job.question and job.question.creates
    if answer is Answer.NO_CHECK:
        return []
    if answer is Answer.THERE:
        return [f"{path} exists, but the attempt may have left it half written"]
    if outcome.row is Standing.DISPUTED:
        return ['it says "absent", but only a person can overrule a success']
    if path and outcome.record and outcome.record.exit == 0:
        return [f"{path} is missing, but the attempt may have put it somewhere else"]
    if outcome.row is Standing.DOUBT_UNSEEN or job.action.settle is not None:
        return ['it says "absent", but the attempt\'s host could not tell when its processes ended']
    return [
        'the check says "absent", but the attempt may still be at work on its own host',
        'give --settle to say how long from now "absent" can be trusted',
    ]


def _busy(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    from idemrun.system import family

    if ledger.mark(job.key) in lineage.inherited():
        return [
            f"busy: this call comes from the key's own command or check; {_not_run(job)}",
            "Give the inner call a key of its own.",
        ]
    record = outcome.record if outcome.record and not outcome.record.settled else None
    processes = family.describe(ledger.mark(job.key))
    lines = [f"busy: {'an attempt is alive' if record else 'another idemrun has the key'}"]
    lines[0] += f"; {_not_run(job)}"
    lines += attempt_lines.attempt(record, alive=True) if record else []
    lines += attempt_lines.labelled(("alive", processes))
    if not (record and record.state == FAILED):
        if not job.command:  # no line to paste: by then it could undo this attempt's success
            return [*lines, "Wait for it, or end it. If it is known to be over, add --force."]
        waiting = ", or wait for it with --wait" * (
            not job.action.wait and not recovery.is_guarded()
        )
        return [*lines, f"Try again later{waiting}."]
    lines.append("Wait for it to end. If what is left does no more work, say what happened.")
    return [*lines, *recovery.choice(ledger.store, job.key, force=True)]


def _cannot_tell(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    return [
        f"the check can't tell whether the effect exists; {_not_run(job)}",
        *_evidence(outcome, job),
        "Nothing is in doubt. Try again later, or mend the check.",
    ]


def _in_doubt(outcome: Outcome, job: Job, ledger: Ledger) -> list[str]:
    assert outcome.record
    way_on = "Find out what happened"
    if outcome.rivals:
        way_on = "Look at the target"
    elif job.question and not job.question.creates:
        way_on += ", or try again once the check can tell"
    elif not job.question and not recovery.is_guarded():
        way_on += ", or give a --check"
    return [
        f"IN DOUBT: an earlier attempt may have had its effect; {_not_run(job)}",
        *attempt_lines.attempt(outcome.record),
        *evidence_lines.in_brief(ledger, outcome.record),
        *attempt_lines.rivals(outcome.rivals),
        *_evidence(outcome, job),
        evidence_lines.pointer(ledger, job.key),
        f"{way_on}.",
        *recovery.choice(ledger.store, job.key),
    ]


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
        return [
            f"the command {ending.how}, which means no effect; {_after_no_effect(record)}",
            *_unseen_output(record, job),
        ]
    if job.question:
        way_on = "Run it again, and the check will decide. Or find out for yourself."
    elif recovery.is_guarded():
        way_on = "Find out what happened."
    else:
        way_on = "Find out what happened, or run it again with a --check."
    return [
        f"the command {ending.how}; it may have had its effect, so the key is IN DOUBT",
        *_unseen_output(record, job),
        evidence_lines.pointer(ledger, job.key),
        *_unwritten(outcome, ledger),
        way_on,
        *recovery.choice(ledger.store, job.key),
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


def _unwritten(outcome: Outcome, ledger: Ledger) -> list[str]:
    if not outcome.error:
        return []
    if ledger.store.is_missing():
        return [f"That could not be recorded: {outcome.error}", *recovery.if_vanished(ledger.store)]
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
    if record.state != DONE and job.output.need_id and not record.remote_id:
        return [
            "THE COMMAND EXITED 0 BUT PRINTED NO ID (--need-id), so the key is IN DOUBT",
            *_output(record),
            *_unwritten(outcome, ledger),
            "It may have been turned down, or its id may be elsewhere in the output. Find out.",
            *recovery.choice(ledger.store, job.key),
        ]
    if record.state != DONE:
        return [
            "THE COMMAND SUCCEEDED BUT ITS FILE IS MISSING, so the key is IN DOUBT",
            f"  the command {record.ending}",
            *_unwritten(outcome, ledger),
            "The file may have landed elsewhere. Do not run the command again before you look.",
            *recovery.choice(ledger.store, job.key),
        ]
    assert isinstance(error, errors.WriteFailed)
    named = f" (remote id {record.remote_id})" if record.remote_id else ""
    lines = [
        f"THE COMMAND SUCCEEDED{named} BUT THE LEDGER WRITE FAILED",
        f"  cause:  {error.reason}",
        f"  record: {ledger.store.locate(keys.slug(job.key))}",
    ]
    if not outcome.rescued:
        lines.append("  No rescue copy could be saved either: this message is the only record.")
    if isinstance(error, errors.Taken):
        lines.append("  Another attempt may have repeated the effect: look for a duplicate.")
    lines.append("Do not run the command again. Fix the cause, then paste:")
    return [
        *lines,
        *recovery.repair(ledger.store, job.key, record.remote_id),
        *recovery.if_vanished(ledger.store),
    ]


_EXPLAINERS = {
    Status.REFUSED: _refused,
    Status.BUSY: _busy,
    Status.CANNOT_TELL: _cannot_tell,
    Status.IN_DOUBT: _in_doubt,
    Status.FAILED: _failed,
    Status.UNRECORDED: _unrecorded,
}
