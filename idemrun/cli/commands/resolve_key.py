"""Settling one key for `idemrun resolve`, and saying how that went."""

from idemrun.cli.render import key_conditions, streams
from idemrun.command.job import Job
from idemrun.core import errors
from idemrun.core import record as states
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.engine.rulings import Resolution, Ruling, by_check, declare
from idemrun.engine.similar_keys import resembling
from idemrun.ledger.ledger import Ledger
from idemrun.system.caller import Caller
from idemrun.wording import attempt_lines, command_stops, headlines, paste


def _resolve(job: Job, ledger: Ledger, ruling: Ruling) -> Resolution | Outcome:
    caller, check = Caller(streams.notifier(job.key)), job.check(ledger)
    try:
        if check:
            return by_check(job.action, ledger, check, ruling.force, caller)
        return declare(job.action, ledger, ruling, caller)
    except errors.NoRecord as error:
        purpose = "ask the check anyway" if check else "record work that was done by hand"
        way_on = f", or add --force to {purpose}" if check or ruling.done else ""
        near = key_conditions.resembling(resembling(ledger, job.key))
        raise Refused(f"{error}; check the key and --ledger{way_on}", *near) from None


def settle(job: Job, ledger: Ledger, ruling: Ruling) -> int:
    """By the job's check, or else by the ruling. Says how it went, and gives the exit status."""
    try:
        result = _resolve(job, ledger, ruling)
    except Refused as error:
        result = Outcome(Status.REFUSED, job.key, error=error)
    if isinstance(result, Outcome):
        headline, *rest = command_stops.explain(
            result, job.action, job.question, ledger, headlines.RESOLVE
        )
        streams.say(f"{job.key}: {headline}", *rest)
        return errors.IN_DOUBT if result.status is Status.CANNOT_TELL else result.exit
    record, verb = result.record, "recorded" if result.changed else "already recorded"
    if record is None:
        text = f"no record of this key in {ledger.store.place}, so nothing was changed"
    elif record.state == states.DONE:
        named = f" (id {record.remote_id})" if record.remote_id else ""
        text = f"{verb} as done{named}; its command will be skipped"
    else:
        text = f"{verb} as not done; its command will run when you start it again"
    more = [f"The damaged record is kept as {result.set_aside}"] if result.set_aside else []
    if record is None:
        more += key_conditions.resembling(resembling(ledger, job.key))
    if result.unasked:
        more.append("The check was not asked. To undo a `done`, give --not-done --force.")
    if undone := result.undone:
        more += [
            f"warning: IT WAS RECORDED AS DONE, {attempt_lines.time_and_age(undone.created_at)}.",
            "If that was true, running the command would repeat its effect. To take this back:",
            paste.resolve_done(ledger.store, job.key, undone.remote_id),
        ]
    streams.say(f"{job.key}: {text}", *more)
    return 0
