"""Printing an outcome: its stdout, its JSON and its messages."""

import os
import stat
from binascii import b2a_base64

from idemrun.cli.render import streams
from idemrun.command.job import Job
from idemrun.core import errors, keys
from idemrun.core.light_typing import TYPE_CHECKING
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import DONE, WITNESS, Record
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.options.values import Values
from idemrun.wording import done_lines

if TYPE_CHECKING:
    from idemrun.ledger.summary import Summary


def with_id_to_print(outcome: Outcome, job: Job, values: Values) -> Outcome:
    """For --print-id, a key that is done without an id would leave its caller with a blank.

    Under --need-id that is a stop, until someone supplies the id. Otherwise it gets a warning.
    """
    is_printed = table.PRINT_ID in values and not (
        _is_replay(outcome) and table.NO_REPLAY in values
    )
    if not (is_printed and outcome.done) or outcome.remote_id:
        return outcome
    if job.output.need_id:
        return outcome._replace(status=Status.UNRECORDED, error=errors.DoneWithoutId(outcome.key))
    return outcome.warning("the key is done but has no id, so --print-id prints nothing")


def exit_status(outcome: Outcome, values: Values) -> int:
    skipped = outcome.skipped and table.DRY_RUN not in values
    return values.get(table.SKIP_EXIT, 0) if skipped else outcome.exit


def report(
    outcome: Outcome,
    job: Job,
    ledger: Ledger,
    values: Values,
    labels: dict[str, object] | None = None,
) -> list[str]:
    """Print everything about `outcome`, and return the lines that `explain` gives for it.

    `labels` are further fields for the JSON, such as the item of a batch.
    """
    lines = explain(outcome, job, ledger, values)
    if lines:  # printed before stdout, since a slow reader of stdout could hold them up
        streams.say_about(outcome.key, lines)
    elif outcome.accepted:  # also under --quiet, since the ledger was changed
        streams.say(f"{job.key}: {done_lines.ACCEPTED}")
    elif outcome.skipped and table.QUIET not in values:
        streams.say_about(outcome.key, _skip_notice(outcome, job, values))
    warn(outcome._replace(differs=outcome.differs and not job.is_keyed_by_rule), ledger)
    if table.JSON in values:
        fields = as_json(outcome, ledger, exit_status(outcome, values), lines)
        streams.show_json(fields | (labels or {}))
        if outcome.record and outcome.record.output_dropped and (outcome.done or outcome.ending):
            _warn_that_output_was_dropped(outcome)
    elif outcome.done and not (_is_replay(outcome) and table.NO_REPLAY in values):
        _print_result(outcome, values)
    return lines


def _skip_notice(outcome: Outcome, job: Job, values: Values) -> list[str]:
    if job.rule and (outcome.key != job.key or (outcome.ending and not outcome.said_it_exists)):
        from idemrun.wording import guarded_calls

        if outcome.ending:
            return [guarded_calls.found_after_failure(outcome.ending.how)]
        return guarded_calls.allowed_once(outcome, job.rule)
    remark = _stdin_remark(job, values) if _is_replay(outcome) else []
    return [done_lines.skip_notice(outcome), *remark]


def _stopped_by_other_call(other: Outcome, job: Job, ledger: Ledger) -> list[str]:
    from idemrun.engine.series import SeriesGate
    from idemrun.wording import guarded_calls

    assert job.rule and isinstance(job.gate, SeriesGate)
    return guarded_calls.stopped_by_other_call(
        other,
        ledger.store,
        job.rule,
        job.gate.order,
        is_former_key=job.gate.is_former(other.key),
        has_check=bool(job.question),
    )


def explain(outcome: Outcome, job: Job, ledger: Ledger, values: Values) -> list[str]:
    """The message for a stop or a failure. It is empty if the key is done or would run."""
    if outcome.done or outcome.status is Status.WOULD_RUN:
        return []
    if outcome.key != job.key and not isinstance(outcome.error, errors.DoneWithoutId):
        return _stopped_by_other_call(outcome, job, ledger)
    from idemrun.wording import command_failures, command_stops, headlines, recovery

    if outcome.status in (Status.FAILED, Status.UNRECORDED):
        lines = command_failures.explain(outcome, job, ledger)
    else:
        lines = command_stops.explain(outcome, job.action, job.question, ledger, headlines.COMMAND)
    if isinstance(outcome.error, errors.OtherArguments) and not recovery.is_guarded():
        lines.append(done_lines.OFFER_TO_ACCEPT)
    if outcome.record is None or outcome.record.settled:
        return lines
    if outcome.status is not Status.BUSY and not (job.rule or job.http or recovery.is_guarded()):
        lines += _offer_of_auto(outcome.record, job, values)
    if table.PER in values and table.AT not in values:
        period = values[table.PER]
        lines.append(f"Once this {period} is over, the same line is a new action and will run.")
    return lines


def _offer_of_auto(in_doubt: Record, job: Job, values: Values) -> list[str]:
    """For a key in doubt, if a rule with a check matches a command that was run without it."""
    from idemrun.rules import auto, one_command

    is_script = job.executable and job.command[:2] == ("bash", "-c")  # a plan's `run`
    command = one_command.words_as_written(job.command[2]) if is_script else job.command
    try:
        rule = auto.matching_rule(values, command) if command else None
    except errors.Refused:  # a bad --rules file, which this run had no other use for
        return []
    if rule is None or not rule.has_check:
        return []
    if rule.writes_witness and WITNESS not in in_doubt.details:
        return [
            "This attempt had no witness, so --auto cannot settle it. Once it is settled, use "
            "--auto, under which psql's SQL needs no check."
        ]
    instead = " in place of your check" if job.question else ""
    return [f"The rule {rule.name} knows this command. To use its check, add --auto{instead}."]


def warn(outcome: Outcome, ledger: Ledger) -> None:
    """Print the warnings that come with `outcome`, whether or not it is done."""
    warnings = [*outcome.verdict.warnings, *outcome.warnings]
    if outcome.differs:
        warnings.append(done_lines.OTHER_ARGUMENTS)
    for warning in warnings:
        streams.say(f"{outcome.key}: warning: {warning}")
    if not (outcome.skipped and (outcome.rescued or outcome.rivals)):
        return
    from idemrun.wording import attempt_lines, recovery

    if outcome.status is Status.SKIPPED:
        for rival in outcome.rivals:
            success = attempt_lines.rescued_success(rival)
            streams.say(f"{outcome.key}: warning: {done_lines.LOOK_FOR_DUPLICATE}: {success}")
    if outcome.rescued:
        lead = "Make the ledger writable, then run this again, or paste:"
        streams.say(
            f"{outcome.key}: warning: {done_lines.ONLY_IN_RESCUE_COPY}",
            *recovery.record_success(ledger.store, outcome.key, outcome.remote_id, lead),
            *recovery.restore_if_vanished(ledger.store),
        )


def _is_replay(outcome: Outcome) -> bool:
    return outcome.skipped and not outcome.said_it_exists


def _stdin_remark(job: Job, values: Values) -> list[str]:
    """For a skip under a derived key, whose user may believe that piped input is part of it."""
    if table.STEP not in values or job.stdin is not None:
        return []
    mode = os.fstat(0).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISREG(mode) or stat.S_ISSOCK(mode):
        return ["stdin is not part of the key, and was not read; --input - makes it part of it."]
    return []


def _warn_that_output_was_dropped(outcome: Outcome) -> None:
    text = "the output was too large to keep (--keep-output), so none is printed"
    streams.say(f"{outcome.key}: warning: {text}")


def _print_result(outcome: Outcome, values: Values) -> None:
    """Print the id for --print-id, or replay the kept output of a skipped command."""
    record = outcome.record
    assert record
    if table.PRINT_ID in values:
        replay(record.remote_id, None)
    elif outcome.said_it_exists:
        return  # the command has run, and has printed its own output
    elif outcome.skipped and record.output_dropped:
        _warn_that_output_was_dropped(outcome)
    elif outcome.skipped:
        replay(record.remote_id, record.output)


def replay(remote_id: str | None, output: bytes | None) -> None:
    """Print the output, or the id if there is none."""
    if output is not None:
        streams.write(output)
    elif remote_id:
        streams.write(f"{remote_id}\n".encode())


def show_skip(done: "Summary", ledger: Ledger, labels: dict[str, object]) -> None:
    """Print the JSON of a skip for which only a summary of the record was read."""
    record = Record(keys.slug(done.key), DONE, done.key, done.remote_id, output=done.output)
    streams.show_json(as_json(Outcome(Status.SKIPPED, done.key, record), ledger, 0, []) | labels)


def as_json(
    outcome: Outcome, ledger: Ledger | None, status: int, lines: list[str]
) -> dict[str, object]:
    """The object that --json prints. `status` is the exit status, and `lines` is the message."""
    own_record = outcome.record if outcome.done or outcome.ending else None
    fields: dict[str, object] = {
        "status": outcome.status,
        "key": outcome.key or None,
        "id": own_record.remote_id or None if own_record else None,
        "exit": status,
        "record": ledger.store.locate(keys.slug(outcome.key)) if ledger else None,
        "output": own_record and own_record.output,
    }
    if own_record and own_record.output is not None and not _is_text(own_record.output):
        fields |= {"output": None, "outputBase64": b2a_base64(own_record.output, newline=False)}
    if lines:
        from idemrun.wording import evidence_lines, recovery

        fields["message"], fields["recovery"] = recovery.prose_and_pastes(
            evidence_lines.without_evidence(lines)
        )
    return fields


def _is_text(output: bytes) -> bool:
    try:
        return all(True for _ in streams.decode_in_pieces(output))
    except UnicodeDecodeError:
        return False


def report_refusal(error: errors.Refused, json: bool) -> int:
    """Print a refusal that came before there was a key, and return the exit status."""
    from idemrun.core.redact import without_passwords
    from idemrun.wording import refusals

    lines = [type(line)(without_passwords(line)) for line in refusals.refusal(error)]
    streams.say(*lines)
    if json:
        streams.show_json(as_json(Outcome(Status.REFUSED, ""), None, errors.REFUSED, lines))
    return errors.REFUSED
