"""Turning what a check did into "there", "absent" or "can't tell".

Only "absent" can cause a duplicate, so it is the answer that must survive every objection.
"""

import os
import re
from collections.abc import Iterator

from idemrun.checks.question import Question
from idemrun.checks.shell import SIGPIPE, ShellRun
from idemrun.core import ids
from idemrun.core.decision import Answer, Verdict
from idemrun.core.errors import reason
from idemrun.core.quoting import excerpt
from idemrun.core.record import Record
from idemrun.core.units import span
from idemrun.engine.output import OutputRules
from idemrun.system import durable, files, signal_names
from idemrun.system.capture import Capture

_SIGNALS = range(129, 193)  # as a shell reports them
# More than one of these is what a lister prints for several empty pages.
_NOTHING = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|\[\s*+\]|\{\s*+\}|null)*+")


def ask(
    check: Question, environment: dict[str, str], rules: OutputRules, earlier: Record | None
) -> Verdict:
    """`earlier` is what is known of the key so far."""
    if check.ask:
        return check.ask(environment, earlier)
    if check.creates:
        return _look_up(check.creates)
    run, capture = ShellRun(check.shell, check.arguments, environment, check.timeout), Capture()
    try:
        reading, counts = _read(check, run, capture)
    except OSError as error:
        return Verdict(Answer.UNKNOWN, (f"the check could not be started: {reason(error)}",))
    verdict = _judge(check, run, reading)
    if verdict.answer is Answer.ABSENT and counts:
        from idemrun.checks import arrivals

        return arrivals.weigh(check, environment, earlier, counts)
    if verdict.answer is Answer.THERE and (rules.find_id or check.any_output):
        verdict = _with_id(verdict, check, rules, capture)
    if verdict.answer is Answer.UNKNOWN and run.stderr.strip():
        said = run.stderr.decode(errors="replace").strip().splitlines()[-5:]
        first, *rest = verdict.evidence
        stderr = (f"its stderr: {excerpt(line)}" for line in said)
        return verdict._replace(evidence=(first, *stderr, *rest))
    return verdict


def _with_id(there: Verdict, check: Question, rules: OutputRules, printed: Capture) -> Verdict:
    """Give "there" its id, unless the check has printed an error or an empty list, as JSON."""
    remote_id, whole = rules.id_in(printed), _whole_text(printed) or b""
    if check.any_output and not (rules.find_id and remote_id) and b"{" in whole:
        from idemrun.checks.empty_reply import may_be_empty
        from idemrun.core.failure_body import says_failed

        if says_failed(whole):
            return _unknown("the check exited 0, but the JSON that it printed says that it failed")
        if may_be_empty(whole, lacks_id=bool(rules.find_id)):
            return _unknown(
                "the check printed a JSON object that may mean that it found nothing",
                "have the check print only the list of what it found, as with "
                "`| jq -en input.FIELD`, which fails if the reply has no such field",
            )
    return there._replace(remote_id=remote_id)


def _look_up(path: str) -> Verdict:
    try:
        os.stat(path)
        durable.sync_made(path)  # "there" is recorded as done, which must outlast a power cut
    except (FileNotFoundError, NotADirectoryError):
        return Verdict(Answer.ABSENT)
    except OSError as error:
        return Verdict(Answer.UNKNOWN, (f"cannot look up {path}: {reason(error)}",))
    return Verdict(Answer.THERE)


def _read(check: Question, run: ShellRun, capture: Capture) -> tuple[Verdict, tuple[int, ...]]:
    """Run the check. Returns what its stdout says if it exits 0, and a missing text's counts."""

    def chunks() -> Iterator[bytes]:
        for chunk in run.output(to_the_end=check.any_output or check.contains is not None):
            capture.add(chunk)
            yield chunk

    if check.contains is not None:
        from idemrun.checks.readback import search

        reading = search(check.contains, chunks(), exact=check.exact)
        return reading.verdict, reading.counts
    only_empties = all([not chunk.translate(None, b" \t\r\n[]{}nul") for chunk in chunks()])  # noqa: C419
    whole = _whole_text(capture)
    nothing = only_empties if whole is None else _NOTHING.fullmatch(whole)
    return Verdict(Answer.ABSENT if check.any_output and nothing else Answer.THERE), ()


def _whole_text(printed: Capture) -> bytes | None:
    """All that the check printed, in UTF-8. None if it is too long to look at as a whole."""
    whole = printed.whole(ids.WINDOW)
    if whole and whole.startswith(files.UTF16_MARKS):
        return files.decoded(whole, errors="replace").encode()
    return whole


def _judge(check: Question, run: ShellRun, reading: Verdict) -> Verdict:
    status, complained = run.status, bool(run.stderr.strip())
    if status is None:
        return _unknown(f"the check did not finish within {span(check.timeout)} (--check-timeout)")
    if status == SIGPIPE and run.stages[-1:] == [0] and set(run.stages) <= {0, SIGPIPE}:
        status = 0  # pipefail, and a reader that left early because it had its answer
    if status < 0 or status in _SIGNALS:
        number = -status if status < 0 else status - 128
        return _unknown(
            f"the check was killed by {signal_names.name(number)} (status {128 + number})"
        )
    if status == 0 and reading.answer is not Answer.ABSENT:
        # Other failures up the pipe do not undo a find: a reader that leaves early causes them.
        if check.contains is None and run.stages[:1] in ([126], [127]):
            return _unknown("the check exited 0, but the program at the head of its pipe never ran")
        return reading
    plain = check.contains is None and not check.any_output
    if status and status not in check.absent_on and not (plain and status == 1 and not complained):
        why = " and wrote to stderr" if plain and status == 1 else ""
        return _unknown(f"the check exited {status}{why}", _advice(check, status))
    if status == 2 and complained and not run.parses():
        return _unknown("the check exited 2 because it is not valid shell")
    pipes = [run.stages, *(run.failed if status else ())]
    for position, stage in (each for stages in pipes for each in enumerate(stages[:-1], 1)):
        excused = stage == SIGPIPE or (stage in check.absent_on and stage not in _SIGNALS)
        if complained if stage == 1 else stage > 1 and not excused:
            hidden = f"the check exited {status}, but stage {position} of its pipe exited {stage}"
            if stage == 1:
                return _unknown(f"{hidden} with a complaint", _advice(check, stage))
            return (
                _unknown(hidden) if stage in _SIGNALS else _unknown(hidden, _advice(check, stage))
            )
    return Verdict(Answer.ABSENT)


def _advice(check: Question, status: int) -> str | None:
    """Never names a status for --absent-on, because an outage may be what has just caused it."""
    if check.is_built_in:
        return None
    if status in (126, 127):
        return "mend its program or PATH"
    return (
        "if the target was reached and only lacks the effect, have the check list what is there; "
        "--absent-on is only for a status that no outage or bad login can cause"
    )


def _unknown(evidence: str, advice: str | None = None) -> Verdict:
    return Verdict(Answer.UNKNOWN, (evidence,), advice=advice)
