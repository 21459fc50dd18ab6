"""Printing the outcome of a step that always runs, and so has no key, record or doubt."""

from idemrun.cli.render import streams
from idemrun.cli.render.outcomes import as_json as with_key
from idemrun.core.outcome import Outcome
from idemrun.options import table
from idemrun.options.values import Values


def as_json(outcome: Outcome, lines: list[str]) -> dict[str, object]:
    return with_key(outcome._replace(key=""), None, outcome.exit, lines)


def report(outcome: Outcome, values: Values, labels: dict[str, object]) -> None:
    lines = []
    if outcome.error:
        from idemrun.wording.refusals import refusal

        lines = refusal(outcome.error)
    elif outcome.ending and not outcome.done:
        lines = [f"the command {outcome.ending.how}; it runs every time, so nothing is in doubt"]
    if lines:
        streams.say_about(outcome.key, lines)
    for warning in outcome.warnings:
        streams.say(f"{outcome.key}: warning: {warning}")
    if table.JSON in values:
        streams.show_json(as_json(outcome, lines) | labels)
    elif table.PRINT_ID in values and outcome.done and outcome.remote_id:
        streams.write(f"{outcome.remote_id}\n".encode())
