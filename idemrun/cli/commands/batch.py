"""`idemrun batch`: turning items, rows or a plan into steps, which `batch_run` then runs."""

from functools import cache

from idemrun.batch import items
from idemrun.batch.placeholders import PLACEHOLDER, has_placeholder, scripts_in
from idemrun.batch.steps import Step
from idemrun.batch.validation import validated
from idemrun.cli.commands.batch_respelling import CannotCompare, refuse_respelt
from idemrun.cli.commands.batch_run import run_steps
from idemrun.cli.commands.run import warn_unexpanded
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.core.errors import Refused
from idemrun.options import batch_table, relations, table
from idemrun.options.values import Values

_NAMED_REPEATS = 10


def main(request: Request) -> int:
    values = request.values
    relations.enforce(values, relations.BATCH)
    if batch_table.PLAN in values:
        return run_steps(_steps_from_plan(request), values)
    steps = _steps_from_items_or_rows(request)
    try:
        refuse_respelt(steps, lambda start: _known_to_target(steps[0], start))
    except CannotCompare as error:
        return run_steps(steps, values, refusal=error)
    return run_steps(steps, values)


def _warn(text: str) -> None:
    streams.say(f"warning: {text}")


def _steps_from_plan(request: Request) -> list[Step]:
    from idemrun.batch import plan

    if request.wrapped or request.words:
        raise Refused("--plan holds its own commands, so it takes no items and no command")
    return validated(plan.steps(request.values[batch_table.PLAN], request.values, cache(_warn)))


def _steps_from_items_or_rows(request: Request) -> list[Step]:
    values, command = request.values, request.wrapped
    if not command:
        raise Refused("no command: put it after the items and --, or give --plan FILE")
    if batch_table.ROWS in values:
        from idemrun.batch import rows

        if request.words:
            raise Refused("give the items as arguments or with --rows, not both")
        steps = validated(rows.steps(values, command, cache(_warn)))
        _warn_of_repeats(steps)
    else:
        steps = validated(items.steps(values, request.words, command))
        if has_placeholder(command[at] for at in scripts_in(command)):
            _warn(f'in shell text, {PLACEHOLDER} runs as code; write "$IDEMRUN_ITEM"')
    warn_unexpanded(command)
    if len(steps) > 1 and table.QUIET not in values:
        _warn_if_check_ignores_item(steps[0], values)
    return steps


def _warn_of_repeats(steps: list[Step]) -> None:
    repeats = [step for step in steps if step.repeats]
    for step in repeats[:_NAMED_REPEATS]:
        _warn(f"{step.where} is the same row as {step.repeats}, and runs only once")
    if len(repeats) > _NAMED_REPEATS:
        _warn(f"{len(repeats) - _NAMED_REPEATS} more rows are repeats")


def _warn_if_check_ignores_item(step: Step, values: Values) -> None:
    """A check that is the same for every item would find the first effect, and skip the rest."""
    if "IDEMRUN_" in values.get(table.CHECK, "IDEMRUN_"):
        return
    texts_to_find = (values.get(name, "") for name in (table.CONTAINS, table.CONTAINS_FILE))
    if not (step.template.in_check if step.template else has_placeholder(texts_to_find)):
        noun, variable = ("column", "ROW_NAME") if step.template else ("item", "ITEM")
        streams.say(
            f"batch: the check names no {noun}; "
            f'it must read "$IDEMRUN_{variable}" to tell them apart'
        )


def _known_to_target(step: Step, start: str) -> list[str]:
    if not step.awaits_rule:
        return []
    from idemrun.rules import auto

    return auto.known_keys(*step.filled(), start)
