"""What is said of a key whose SQL has a witness in its database."""

from idemrun.core.action import Action
from idemrun.core.outcome import Outcome
from idemrun.core.record import WITNESS, Record
from idemrun.wording import headlines, recovery
from idemrun.wording.headlines import Terms

IF_MISSING = (
    "Make sure that this is the right database, and look at it: a copy can have the work and lack",
    "the witness. If it has the work, run this line once with --mark-applied.",
    "If it does not, this lets the command run again:",
)


def at_work(action: Action, terms: Terms) -> list[str]:
    return [
        headlines.busy(terms, "the database server is still at work on an earlier attempt"),
        recovery.try_again_later(has_waited=bool(action.wait)),
    ]


def partly_committed(outcome: Outcome, terms: Terms) -> list[str]:
    terms = terms.after(outcome.ending)
    headline = headlines.partly_committed(terms)
    if recovery.is_guarded():
        return [headline, "Stop and ask the operator."]
    return [
        headline,
        "Look at the database. Run the rest by hand, and then this line with --mark-applied.",
        "Or undo what was committed, and then let the script run again with this SQL:",
        _removal(outcome.key),
    ]


def after_undoing(done: Record, key: str) -> list[str]:
    if WITNESS not in done.details:
        return []
    return [
        "A database that still has this key's witness will skip it. To remove that too, run there:",
        _removal(key),
    ]


def _removal(key: str) -> str:
    from idemrun.sql.witness import removal

    return f"  {removal(key)}"
