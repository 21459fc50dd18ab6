"""Printing for --dry-run: the facts that a run would decide by, and what it would do."""

from idemrun.cli.render import outcomes, streams
from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.decision import Answer, Standing
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import excerpt, shell_line
from idemrun.core.redact import with_passwords_hidden
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.options.values import Values
from idemrun.system import host
from idemrun.wording import attempt_lines

_NEED_NO_SETTLING = (None, Standing.FRESH, Standing.DOUBT_WITNESSED)
_DECISIONS = {
    Status.WOULD_RUN: "would run",
    Status.SKIPPED: "would skip: already done",
    Status.ALREADY_EXISTED: "would record it as done and skip: the check found it",
    Status.BUSY: "would stop: the key is busy",
    Status.CANNOT_TELL: "would stop: the check can't tell",
    Status.IN_DOUBT: "would stop: an earlier attempt is in doubt",
    Status.REFUSED: "would be refused",
    Status.FAILED: "would fail: the command cannot be started",
}


def decision(outcome: Outcome) -> str:
    text = _DECISIONS[outcome.status]
    if outcome.is_contradicted:
        text = "would stop: the target holds something else"
        if outcome.verdict.answer in (Answer.ABSENT, Answer.PARTLY):
            text = "would stop: the target lacks all or part of it"
    if outcome.exit:
        return f"{text} (exit {outcome.exit})"
    if outcome.marked:
        return "would mark it as applied, and run no SQL"
    if outcome.accepted:
        return f"{text}; would accept the change"
    settled = outcome.status is Status.WOULD_RUN and outcome.row not in _NEED_NO_SETTLING
    return f'{text}, if the check still says "absent" after --settle' if settled else text


def shown_command(job: Job) -> list[str]:
    return [with_passwords_hidden(word) for word in job.shown or job.command]


def as_json(
    outcome: Outcome, executable: str | None, job: Job, ledger: Ledger, lines: list[str]
) -> dict[str, object]:
    return outcomes.as_json(outcome, ledger, outcome.exit, lines) | {
        "executable": executable,
        "directory": host.working_directory(),
        "check": _answer(outcome, job),
        **({"rule": job.rule} if job.rule else {}),
    }


def _answer(outcome: Outcome, job: Job) -> str:
    answer = outcome.verdict.answer
    return "not asked" if job.question and answer is Answer.NO_CHECK else answer.value


def _question(job: Job) -> str | None:
    if not (check := job.question):
        return None
    if check.ask:
        return f"the built-in check of the rule {job.rule}"
    if check.creates:
        return f"does {check.creates} exist?"
    reading = " prints anything" if check.any_output else " exits 0"
    if check.contains is not None:
        reading = f" prints {excerpt(check.contains, 60)!r}"
    return f"whether `{excerpt(with_passwords_hidden(check.shell))}`{reading}"


def _success(job: Job) -> str | None:
    """What counts as success, if that is more than exit 0."""
    if not (job.http or job.output.need_id):
        return None
    return ("an HTTP 2xx reply" if job.http else "exit 0") + ", with an id" * job.output.need_id


def _state(outcome: Outcome) -> str:
    record, row = outcome.record, outcome.row
    if outcome.status is Status.ALREADY_EXISTED:  # its record is the one that a run would write
        return "not done" if row is Standing.FRESH else "in doubt"
    if record is None or record.settled:
        return record.state if record else "no record" if row else "unknown"
    return f"attempt {record.attempt} {attempt_lines.how_it_ended(record, row is Standing.ALIVE)}"


def show(
    outcome: Outcome, executable: str | None, job: Job, ledger: Ledger, values: Values
) -> None:
    lines = outcomes.explain(outcome, job, ledger, values)
    if table.JSON in values:
        streams.show_json(as_json(outcome, executable, job, ledger, lines))
    else:
        moves = table.AT not in values
        facts = {
            "key": job.key,
            "rule": job.rule,
            "period": job.period
            and job.period + f"; a run in the next {values[table.PER]} is a new action" * moves,
            "record": ledger.store.locate(keys.slug(job.key)),
            "state": _state(outcome),
            "command": shell_line(shown_command(job)),
            "executable": executable or "none",
            "directory": host.working_directory(),
            "success": _success(job),
            "question": _question(job),
            "check": _answer(outcome, job),
            "id": outcome.done and outcome.remote_id,
            "decision": decision(outcome),
        }
        streams.show(*(f"{name + ':':11} {fact}" for name, fact in facts.items() if fact))
    if lines:
        streams.say_about(job.key, lines)
    outcomes.warn(outcome, ledger)
