"""The message for a key whose command was not tried: refused, busy, cannot tell or in doubt.

Single runs, batches, guarded calls and `idemrun resolve` all stop with these.
"""

from idemrun.checks.question import Question
from idemrun.core.action import Action
from idemrun.core.decision import Answer, Standing, Verdict
from idemrun.core.outcome import Outcome, Status
from idemrun.core.record import FAILED
from idemrun.ledger.ledger import Ledger
from idemrun.system import lineage
from idemrun.wording import attempt_lines, evidence_lines, headlines, paste, recovery, witness_lines
from idemrun.wording.headlines import Terms
from idemrun.wording.refusals import refusal


def explain(
    outcome: Outcome, action: Action, question: Question | None, ledger: Ledger, terms: Terms
) -> list[str]:
    """The headline, without the key, and the lines that follow it."""
    match outcome.status:
        case Status.IN_DOUBT if outcome.verdict.answer is Answer.PARTLY:
            return witness_lines.partly_committed(outcome, terms)
        case Status.BUSY if outcome.verdict.answer is Answer.AT_WORK:
            return witness_lines.at_work(action, terms)
        case Status.IN_DOUBT if outcome.is_contradicted:
            return _contradicted(outcome, action, ledger, terms)
        case Status.BUSY:
            return _busy(outcome, action, ledger, terms)
        case Status.IN_DOUBT:
            return _in_doubt(outcome, action, question, ledger, terms)
        case Status.CANNOT_TELL:
            is_fixed = recovery.is_guarded() or (question and question.is_built_in)
            next_step = "once that cause is gone" if is_fixed else "later, or mend the check"
            return [
                headlines.cannot_tell(terms),
                *_what_the_check_said(outcome, action, question),
                f"Nothing is in doubt. Try again {next_step}.",
            ]
    assert outcome.error
    cause, *advice = refusal(outcome.error, ledger.store, action.key)
    return [cause, f"{terms.not_tried.capitalize()}.", *advice]


def _contradicted(outcome: Outcome, action: Action, ledger: Ledger, terms: Terms) -> list[str]:
    """The target holds something else under the action's name, or lacks what the ledger has."""
    terms = terms.after(outcome.ending)
    is_other, store = outcome.verdict.answer is Answer.OTHER, ledger.store
    lines = [
        headlines.other_bytes(terms) if is_other else headlines.done_but_absent(terms),
        *_what_the_check_said(outcome, action, None),
    ]
    if recovery.is_guarded():
        return [*lines, "Stop and ask the operator."]
    if is_other:
        return [
            *lines,
            "To publish these bytes, give them a new version. To accept what is published:",
            paste.accept_published(store, action.key, outcome.verdict.remote_id),
        ]
    advice = "Make sure that this is the right target. If it is, this lets the command run again:"
    return [
        *lines,
        *(witness_lines.IF_MISSING if action.reads_witness else [advice]),
        paste.resolve_not_done(store, action.key, force=True),
    ]


def _what_the_check_said(outcome: Outcome, action: Action, question: Question | None) -> list[str]:
    evidence = outcome.verdict.evidence or tuple(_why_not_enough(outcome, action, question))
    return evidence_and_advice(outcome.verdict._replace(evidence=evidence))


def evidence_and_advice(verdict: Verdict) -> list[str]:
    # An agent is given no advice on how to read a check. It might follow the advice so that a dead
    # network counts as "absent" for every later call.
    advised = [verdict.advice] if verdict.advice and not recovery.is_guarded() else []
    lines = [*verdict.evidence, *advised]
    return [f"  {'' if at else 'check:':8} {line}" for at, line in enumerate(lines)]


def _why_not_enough(outcome: Outcome, action: Action, question: Question | None) -> list[str]:
    """Why the key is still in doubt, although the check gave a clear answer."""
    answer, path = outcome.verdict.answer, question and question.creates
    if answer is Answer.NO_CHECK or outcome.is_contradicted:
        return []
    if answer is Answer.THERE:
        return [f"{path} exists, but the attempt may have left it half written"]
    if outcome.row is Standing.DISPUTED:
        return ['it says "absent", but only a person can overrule a success']
    if path and outcome.record and outcome.record.exit == 0:
        return [f"{path} is missing, but the attempt may have put it somewhere else"]
    if outcome.row is Standing.DOUBT_UNSEEN or action.settle is not None:
        return ['it says "absent", but the attempt\'s host could not tell when its processes ended']
    return [
        'the check says "absent", but the attempt may still be at work on its own host',
        'give --settle to say how long from now "absent" can be trusted',
    ]


def _busy(outcome: Outcome, action: Action, ledger: Ledger, terms: Terms) -> list[str]:
    from idemrun.system import family

    if ledger.mark(action.key) in lineage.inherited():
        return [
            headlines.busy(terms, "this call comes from the key's own command or check"),
            "Give the inner call a key of its own.",
        ]
    record = outcome.record if outcome.record and not outcome.record.settled else None
    processes = family.describe(ledger.mark(action.key))
    holder = "an attempt is alive" if record else "another idemrun has the key"
    lines = [headlines.busy(terms, holder)]
    lines += attempt_lines.latest_attempt(record, alive=True) if record else []
    lines += attempt_lines.labelled(("alive", processes))
    if not (record and record.state == FAILED):
        if terms is headlines.RESOLVE:
            # No line is offered: by the time it was pasted, it could undo this attempt's success.
            return [*lines, "Wait for it, or end it. If it is known to be over, add --force."]
        return [*lines, recovery.try_again_later(has_waited=bool(action.wait))]
    lines.append("Wait for it to end. If what is left does no more work, say what happened.")
    return [*lines, *recovery.ways_to_settle(ledger.store, action.key, force=True)]


def _in_doubt(
    outcome: Outcome, action: Action, question: Question | None, ledger: Ledger, terms: Terms
) -> list[str]:
    assert outcome.record
    next_step = "Find out what happened"
    if outcome.rivals:
        next_step = "Look at the target"
    elif question and not question.creates:
        next_step += ", or try again once the check can tell"
    elif not question and not recovery.is_guarded():
        next_step += ", or give a --check"
    return [
        headlines.in_doubt(terms, "an earlier attempt"),
        *attempt_lines.latest_attempt(outcome.record),
        *evidence_lines.in_brief(ledger, outcome.record),
        *attempt_lines.rescued_successes(outcome.rivals),
        *_what_the_check_said(outcome, action, question),
        evidence_lines.how_to_see_details(ledger, action.key),
        f"{next_step}.",
        *recovery.ways_to_settle(ledger.store, action.key),
    ]
