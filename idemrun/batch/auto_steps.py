"""The steps of a batch that take their key or check from a rule.

Such a step is looked at only when its turn comes, since an earlier step may make the files or the
version that it publishes.
"""

from collections.abc import Mapping

from idemrun.batch.placeholders import PLACEHOLDER, has_placeholder
from idemrun.batch.steps import Step, refuse_stdin
from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.errors import Refused
from idemrun.options import build, table
from idemrun.options.values import Values
from idemrun.rules import auto, one_command
from idemrun.system import host


def validated(step: Step, now: float) -> tuple[Step, Job | None]:
    """Refuse a step that no rule matches. It gets its key now only if its options name one.

    If its options give a check, it comes with a job that holds only that check.
    """
    values, command = step.filled()
    refuse_stdin(values)
    words = one_command.words_as_written(command[2]) if step.executable else command
    if words is None:
        script = "a rule is for one command, but this `run` is a script"
        if table.AUTO in values:
            raise Refused(script, "Give that command a step of its own, or set `auto: false`.")
        raise Refused(f"no key, and {script}", "Give this step a `key`, or a `task` and a `step`.")
    auto.rule_for(values, words)
    if not build.names_key(values) and step.item is not None and not has_placeholder(step.command):
        raise Refused(f"the command must hold {PLACEHOLDER}, or all items would share one key")
    key = build.key(values, (), (), now) if table.KEY in values else ""
    question = build.question(values)
    job = Job(Action(key or step.where), command, question=question) if question else None
    return step._replace(now=now, key=key), job


def needs_no_ledger(step: Step) -> bool:
    """See `auto.needs_no_ledger`. Only the ledger keeps the ids that a step may need."""
    values, command = step.filled()
    words = one_command.words_as_written(command[2]) if step.executable else command
    return words is not None and not step.needs and auto.needs_no_ledger(values, words)


def expanded(step: Step, ids: Mapping[str, str]) -> list[Step]:
    """One step for each effect of the command. `ids` holds the variables of earlier steps' ids."""
    assert step.now is not None
    values, command = step._replace(ids=ids).filled()
    digests = build.inputs(values).digests if table.KEY in values else ()
    fingerprint = keys.fingerprint(command, digests)
    if table.STEP in values:  # the key that the step has without a rule
        named = step.derived_key()
        values = values.without(table.TASK, table.STEP, table.CONTENT).having(table.KEY, named)
    if step.executable:
        command = one_command.expanded_words(
            command[2], {**host.environment(), **ids, **step.environment()}
        )
    parts = []
    for call in auto.calls(values, command, step.now, has_stdin=False):
        job = call.job
        if not (job.is_keyed_by_rule or call.rule.code):  # adding `auto` is no change to the step
            job = job._replace(action=job.action._replace(fingerprint=fingerprint))
        own = step.values | _output(call.values)
        parts.append(step._replace(call=call._replace(job=job), key=job.key, values=own))
    return parts


def _output(values: Values) -> Values:
    return Values({option.name: True for option in table.OUTPUT if option in values})
