"""Settling one key for `idemrun resolve`, and saying how that went."""

import time
from datetime import UTC

from idemrun.checks.asking import Subject, as_check
from idemrun.checks.question import Question
from idemrun.checks.unset_variables import refuse_unset
from idemrun.cli.render import key_conditions, streams
from idemrun.core import errors, periods
from idemrun.core.action import Action
from idemrun.core.decision import Check
from idemrun.core.errors import Refused
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE
from idemrun.engine.output import OutputRules
from idemrun.engine.rulings import Resolution, Ruling, by_check, declare
from idemrun.engine.similar_keys import resembling
from idemrun.ledger.ledger import Ledger
from idemrun.system import host
from idemrun.system.caller import Caller
from idemrun.wording import (
    attempt_lines,
    command_stops,
    done_lines,
    headlines,
    paste,
    recovery,
    witness_lines,
)


def settle(
    action: Action,
    ledger: Ledger,
    ruling: Ruling,
    question: Question | None = None,
    output: OutputRules | None = None,
) -> int:
    """Settle the key, say how that went, and return the exit status.

    With a `question`, the check decides, and `output` says how to find an id in what it prints.
    Without one, the ruling is recorded.
    """
    _, period = periods.at_end_of(action.key) or (None, None)  # the job's own check may read it
    subject = Subject(action.key, period=period)
    check = as_check(question, subject, ledger, output or OutputRules())
    try:
        refuse_unset_variables(question)
        result = _resolve(action, ledger, ruling, check)
    except Refused as error:
        result = Outcome(Status.REFUSED, action.key, error=error)
    if isinstance(result, Outcome):
        lines = command_stops.explain(result, action, question, ledger, headlines.RESOLVE)
        streams.say_about(action.key, lines)
        return errors.IN_DOUBT if result.status is Status.CANNOT_TELL else result.exit
    streams.say_about(action.key, _describe(result, action.key, ledger))
    return 0


def refuse_unset_variables(question: Question | None) -> None:
    try:
        refuse_unset(question.shell if question else "", host.environment())
    except errors.UnsetVariable as error:
        raise Refused(
            str(error),
            "Only a batch knows its items, rows and variables. To settle them by this check, run",
            "the batch's own line with --reconcile, which starts no command.",
        ) from None


def _resolve(
    action: Action, ledger: Ledger, ruling: Ruling, check: Check | None
) -> Resolution | Outcome:
    caller = Caller(streams.notifier(action.key))
    try:
        if check:
            return by_check(action, ledger, check, ruling.force, caller)
        return declare(action, ledger, ruling, caller)
    except errors.NoRecord as error:
        purpose = "ask the check anyway" if check else "record work that was done by hand"
        or_force = f", or add --force to {purpose}" if check or ruling.done else ""
        similar = key_conditions.similar_keys(resembling(ledger, action.key))
        raise Refused(f"{error}; check the key and --ledger{or_force}", *similar) from None


def _about_past_period(key: str) -> list[str]:
    """The job's time zone is unknown, so a period counts as past once it is over anywhere."""
    if (found := periods.at_end_of(key)) is None:
        return []
    period, label = found
    if label >= periods.label(period, time.time() + 14 * 3600, UTC):
        return []
    return [f"If it runs with --per {period}, add --at {label} once that {period} is over."]


def _describe(result: Resolution, key: str, ledger: Ledger) -> list[str]:
    record, verb = result.record, "recorded" if result.changed else "already recorded"
    if record is None:
        lines = [f"no record of this key in {ledger.store.place}, so nothing was changed"]
    elif record.state == DONE:
        with_id = done_lines.id_suffix(record.remote_id)
        lines = [f"{verb} as done{with_id}; its command will be skipped"]
    else:
        lines = [f"{verb} as not done; its command will run when you start it again"]
        lines += _about_past_period(key)
    if result.set_aside:
        lines.append(f"The damaged record is kept as {result.set_aside}")
    if record is None:
        lines += key_conditions.similar_keys(resembling(ledger, key))
    if result.unasked:
        lines.append("The check was not asked. To undo a `done`, give --not-done --force.")
    if undone := result.undone:
        lines += [
            "If that run has a check which still finds the effect, the key is marked done again,",
            "with its old id, and the command is not run.",
            f"warning: IT WAS RECORDED AS DONE, {attempt_lines.time_and_age(undone.created_at)}.",
            "If that was true, running the command would repeat its effect.",
            *recovery.unless_guarded(
                ledger.store.address,
                "To take this back:",
                paste.resolve_done(ledger.store, key, undone.remote_id),
            ),
        ]
        lines += witness_lines.after_undoing(undone, key)
    return lines
