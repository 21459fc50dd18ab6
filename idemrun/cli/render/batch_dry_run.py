"""`idemrun batch --dry-run`: every item's decision."""

from idemrun.batch.serial import Serial
from idemrun.batch.steps import Step
from idemrun.cli.render import dry_run as single
from idemrun.cli.render import report, streams
from idemrun.engine.preview import preview


def dry_run(steps: list[Step], serial: Serial) -> int:
    status = 0
    for step in steps:
        action, store = serial.action(step), serial.store(step)
        # A check that reads an id which an earlier step has yet to make would answer nonsense.
        early = action.check and serial.missing_id(step, action)
        seen = preview(action._replace(check=None) if early else action, store)
        serial.remember(step, seen.outcome)
        lines = [] if early else report.explain(seen.outcome, action, store, step.values)
        if "json" in step.values:
            streams.show_json(single.as_json(seen, action, store, lines) | step.labels)
        else:
            decision = "would ask its check once earlier steps have their ids"
            streams.show(f"{action.key}: {decision if early else single.decision(seen)}")
        if lines and not status:
            streams.say(f"{action.key}: {lines[0]}", *lines[1:])
            status = seen.outcome.exit
        report.warn(seen.outcome, store)
    return status
