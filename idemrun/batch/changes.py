"""What follows when a step's row, variables or input are not those of its record."""

from idemrun.batch.steps import JOINT, Step
from idemrun.command.job import Job
from idemrun.core.action import Action
from idemrun.core.errors import OtherArguments, Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import Record
from idemrun.engine.once import foresee
from idemrun.ledger.door import Ledger
from idemrun.options import table


def _differ(action: Action, record: Record) -> bool | None:
    """Whether the cells or variables do. None if something without any wrote the record."""
    ours, theirs = ((each.fingerprint or "").partition(JOINT)[2] for each in (action, record))
    return ours != theirs if theirs else None


def misled(step: Step, job: Job, ledger: Ledger) -> Outcome | None:
    """The stop for an attempt in doubt whose check would now be asked about something else."""
    if not (step.template and step.template.in_check - step.template.in_key.keys()):
        return None
    record = ledger.recall(job.key).record
    if not record or record.settled or not _differ(job.action, record):
        return None
    outcome = foresee(job.action, ledger, None)
    if outcome.done or outcome.status is Status.WOULD_RUN:  # it was settled just now
        return None
    what = "the row has" if step.is_row else "its variables have"
    return outcome.warning(
        f"{what} changed since that attempt, so the check might look for the wrong thing and "
        "was not asked. Undo the change, or resolve the key."
    )


def compared(step: Step, job: Job, outcome: Outcome) -> Outcome:
    """A skip, in the light of what the step's row, variables or files were then."""
    record, strict = outcome.record, isinstance(outcome.error, OtherArguments)
    if not (record and (outcome.skipped or strict)):
        return outcome
    if record.fingerprint in (None, job.action.fingerprint):
        return outcome
    differ = _differ(job.action, record)
    if step.template and step.row and step.row.packed and not step.is_row:
        keyed = step.row.columns.at.keys() <= step.template.in_key.keys()
        if differ or (differ is None and not keyed):
            names = ", ".join(step.row.columns.at)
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
