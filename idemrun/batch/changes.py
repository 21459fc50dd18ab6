"""What follows when a step's row, variables or input are not those of its record."""

from collections.abc import Collection

from idemrun.batch.steps import Step
from idemrun.checks.unset_variables import named_in, needed_by
from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.action import Input, Watched
from idemrun.core.errors import Changed, OtherArguments
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import excerpt
from idemrun.engine import same_text
from idemrun.engine.changed_inputs import changed_texts, given_details, values_differ
from idemrun.options import table
from idemrun.wording.done_lines import WAYS_PAST_STRICT


def watched(step: Step, job: Job) -> Job:
    """Tell the engine what a step's check may depend on: its row, its input and earlier ids."""
    if job.is_keyed_by_rule or (job.question and job.question.ask):
        return job
    job = _with_ids(step, job) if step.needs else job
    own, inputs = job.action.watched, job.action.watched.inputs
    values = "the row" if step.is_row else "a variable"
    if job.question is None:
        return job._replace(action=job.action._replace(watched=own._replace(values=values)))
    if inputs:  # a batch does not try to tell which of its inputs the check reads
        # Hashed again, since a record keeps only a digest's end, and the row's part is last.
        whole = keys.digest((job.action.fingerprint or "").encode())
        inputs = (Input("the command or its input", whole, True),)
    return job._replace(action=job.action._replace(watched=Watched(inputs, values, own.texts)))


def id_needed_by_check(
    step: Step, job: Job, unknown: Collection[str], to_come: Collection[str]
) -> str | None:
    """The first of the `unknown` id variables without which the step's check cannot be asked.

    A default does not stand in for an id that is `to_come`, since a run would have that id.
    """
    if job.question is None:
        return None
    # A rule's check reads the command.
    needed = step.needs if step.call else {*needed_by(job.question.shell), *step.check_needs}
    defaulted = {name for name in named_in(job.question.shell) if name in to_come}
    return next((name for name in unknown if name in needed or name in defaulted), None)


def _with_ids(step: Step, job: Job) -> Job:
    """The ids that the step uses go into its record, also if it is its check that finds it done."""
    own = job.action.watched
    texts = {**own.texts, **{name: job.environment.get(name, "") for name in step.needs}}
    action = job.action._replace(watched=own._replace(texts=texts))
    return job._replace(action=action._replace(details={**action.details, **given_details(action)}))


def compared(step: Step, job: Job, outcome: Outcome) -> Outcome:
    """A skip, in the light of what the step's row, variables, files or earlier ids were then."""
    outcome = _compared_by_fingerprint(step, job, outcome)
    if not (step.needs and outcome.record and outcome.skipped):
        return outcome
    changed = changed_texts(job.action, outcome.record)
    for name in (name for name in changed if name in step.needs and job.environment.get(name)):
        now = excerpt(job.environment[name], 100)
        change = f"it was done with another ${name}, which is now {now}"
        if job.action.strict and name in step.check_needs:
            error = Changed(
                f"{change} (--strict)",
                "Later steps would not match what this one did. Go back to what gave the old id,",
                "or start afresh under new keys. To keep this step as it is and go on, run this",
                "once with --accept-changes.",
            )
            return Outcome(Status.REFUSED, job.key, outcome.record, error=error)
        outcome = outcome.warning(f"{change}; it was not run again")
    return outcome


def _compared_by_fingerprint(step: Step, job: Job, outcome: Outcome) -> Outcome:
    record, strict = outcome.record, isinstance(outcome.error, OtherArguments)
    if not (record and (outcome.skipped or strict)):
        return outcome
    if same_text.is_unchanged(job.action, record) or job.is_keyed_by_rule:
        return outcome
    differ = values_differ(job.action, record)
    if step.template and step.bearing:
        named = [each.partition("=")[0].split("_", 2)[2].lower() for each in step.bearing]
        if differ or (differ is None and not step.template.in_key.keys() >= set(named)):
            names = ", ".join(named)
            error = Changed(
                f"this key was done, but not with these values of its variables ({names})",
                "If each value is a new action, put {name} in its key. If not, give the old ones,",
                "or keep it done with the new ones by running this once with --accept-changes.",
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
        error = Changed(f"{change} (--strict)", *WAYS_PAST_STRICT)
        return Outcome(Status.REFUSED, job.key, record, error=error)
    return outcome._replace(differs=False).warning(f"{change}; it was not run again")
