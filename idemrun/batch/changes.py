"""What follows when a step's row, variables or input are not those of its record."""

from idemrun.batch.steps import JOINT, Step
from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import OtherArguments, Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import Record
from idemrun.options import table

_GIVEN = "given"  # a detail: digests of what the attempt had beside its fingerprint


def _differ(action: Action, record: Record) -> bool | None:
    """Whether the cells or variables do. None if something without any wrote the record."""
    ours, theirs = ((each.fingerprint or "").partition(JOINT)[2] for each in (action, record))
    return ours != theirs if theirs else None


def watched(step: Step, job: Job) -> Job:
    """After an attempt in doubt, "absent" counts only if the check was asked about that attempt."""
    if job.question is None:
        return job
    texts = {name: job.environment.get(name, "") for name in step.needs}
    if table.CONTAINS_FILE in step.values:
        texts[table.CONTAINS_FILE.name] = job.question.contains or ""
    given = {name: keys.digest(keys.content([text]))[:16] for name, text in texts.items()}

    def review(record: Record | None, verdict: Verdict) -> Verdict:
        in_doubt = record and not record.settled and verdict.answer is Answer.ABSENT
        if record and in_doubt and (what := _changed(step, job, record, given)):
            why = f'it says "absent", but {what} has changed since that attempt'
            return Verdict(Answer.UNKNOWN, (why,), advice="undo the change, or resolve the key")
        noted = " ".join(f"{name}={digest}" for name, digest in sorted(given.items()))
        return verdict._replace(details={**verdict.details, _GIVEN: noted}) if given else verdict

    return job._replace(review=review)


def _changed(step: Step, job: Job, record: Record, given: dict[str, str]) -> str | None:
    if _differ(job.action, record):
        return "the row" if step.is_row else "a variable"
    has_input = table.INPUT in step.values and table.KEY in step.values
    if has_input and record.fingerprint not in (None, job.action.fingerprint):
        return "the command or its input"
    then = (pair.partition("=") for pair in record.details.get(_GIVEN, "").split())
    return next((name for name, _, digest in then if given.get(name, digest) != digest), None)


def compared(step: Step, job: Job, outcome: Outcome) -> Outcome:
    """A skip, in the light of what the step's row, variables or files were then."""
    record, strict = outcome.record, isinstance(outcome.error, OtherArguments)
    if not (record and (outcome.skipped or strict)):
        return outcome
    if record.fingerprint in (None, job.action.fingerprint):
        return outcome
    differ = _differ(job.action, record)
    if step.template and step.bearing:
        named = [each.partition("=")[0].split("_", 2)[2].lower() for each in step.bearing]
        if differ or (differ is None and not step.template.in_key.keys() >= set(named)):
            names = ", ".join(named)
            error = Refused(
                f"this key was done, but not with these values of its variables ({names})",
                "If each value is a new action, put {name} in its key. If not, give the old ones.",
            )
            return Outcome(Status.REFUSED, job.key, record, error=error)
    if step.is_row:
        what = f"its row ({step.where})" if differ else "the command"
    elif table.INPUT in step.values and table.KEY in step.values:
        what = f"the command or its input ({', '.join(step.filled()[0][table.INPUT])})"
    else:
        return outcome
    change = f"{what} has changed since it was done"
    if job.action.strict:
        error = Refused(f"{change} (--strict)", "Undo the change; a new action needs a new key.")
        return Outcome(Status.REFUSED, job.key, record, error=error)
    return outcome._replace(differs=False).warning(f"{change}; it was not run again")
