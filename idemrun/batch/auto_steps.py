"""The steps of a batch that take their key or check from a rule.

Such a step is looked at only when its turn comes, since an earlier step may make the files or the
version that it publishes.
"""

from collections.abc import Mapping

from idemrun.batch.placeholders import PLACEHOLDER, has_placeholder
from idemrun.batch.steps import Step
from idemrun.core.errors import Refused
from idemrun.options import build, table
from idemrun.options.values import Values
from idemrun.rules import auto, one_command
from idemrun.system import host


def validated(step: Step, now: float) -> Step:
    """Refuse a step that no rule matches. It gets its key now only if its options name one."""
    values, command = step.filled()
    if "-" in (*values.get(table.INPUT, ()), values.get(table.CONTAINS_FILE)):
        raise Refused("a batch cannot read - (stdin) for one of its steps; name a file")
    auto.rule_for(values, one_command.words_as_written(command[2]) if step.executable else command)
    if table.KEY in values:
        return step._replace(now=now, key=build.key(values, (), (), now))
    if table.STEP not in values and step.item is not None and not has_placeholder(step.command):
        raise Refused(f"the command must hold {PLACEHOLDER}, or all items would share one key")
    return step._replace(now=now)


def expanded(step: Step, ids: Mapping[str, str]) -> list[Step]:
    """One step for each effect of the command. `ids` holds the variables of earlier steps' ids."""
    assert step.now is not None
    values, command = step._replace(ids=ids).filled()
    if table.STEP in values:  # the key that the step has without a rule
        named = step.derived_key()
        values = values.without(table.TASK, table.STEP, table.CONTENT).having(table.KEY, named)
    if step.executable:
        command = one_command.expanded_words(
            command[2], {**host.environment(), **ids, **step.environment()}
        )
    return [
        step._replace(call=call, key=call.job.key, values=step.values | _output(call.values))
        for call in auto.calls(values, command, step.now, has_stdin=False)
    ]


def _output(values: Values) -> Values:
    return Values({option.name: True for option in table.OUTPUT if option in values})
