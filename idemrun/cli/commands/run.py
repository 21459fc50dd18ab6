"""`idemrun run`."""

from contextlib import closing

from idemrun import ledger
from idemrun.cli.parse.commands import Request
from idemrun.cli.render import report, streams
from idemrun.command import recorder
from idemrun.core.action import Action
from idemrun.core.errors import Refused
from idemrun.core.quoting import unexpanded
from idemrun.engine.once import once
from idemrun.options import build
from idemrun.options.table import Values


def main(request: Request) -> int:
    values = request.values
    if not request.wrapped:
        raise Refused("no command: put it after --, as in idemrun --key KEY -- COMMAND")
    action = build.action(values, request.wrapped)
    warn_unexpanded(action.command)
    return perform(action._replace(stream=report.streams_through(values)), values)


def perform(action: Action, values: Values) -> int:
    """Run and report one action. Dies of the signal that the command died of."""
    with closing(ledger.open_store(*ledger.choose(values.get("ledger")))) as store:
        if "dry-run" in values:
            from idemrun.cli.render.dry_run import dry_run

            return dry_run(action, store, values)
        outcome = once(action, store, streams.notifier(action.key, "quiet" in values))
        lines = report.report(outcome, action, store, values)
    if "github" in values:
        from idemrun.cli.render import github

        github.publish(outcome, lines)
    if outcome.ending and outcome.ending.signal:
        recorder.die_of(outcome.ending.signal)
    return report.exit_status(outcome, values)


def warn_unexpanded(command: tuple[str, ...]) -> None:
    if unexpanded(command):
        streams.say(
            "warning: an argument holds $IDEMRUN_..., but no shell will expand it",
            "Ask for one, as in: ... -- sh -c 'curl -H \"Idempotency-Key: $IDEMRUN_KEY\" ...'",
        )
