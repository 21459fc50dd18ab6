"""Looking for respelt keys before a batch of items or rows runs, and the words of the refusal."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache

from idemrun.batch import respelling
from idemrun.batch.key_form import cells_of, form_of
from idemrun.batch.respelling import Difference, KnownElsewhere, Respelt
from idemrun.batch.steps import Step
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.ledger import places
from idemrun.ledger.ledger import Ledger
from idemrun.options import table
from idemrun.wording import paste

_MOST_NAMED = 10
_DIFFERENCES = {
    Difference.CASE: "letter case",
    Difference.ZEROS: "leading zeros",
    Difference.DOT_SLASH: "a leading ./",
    Difference.SIGN: "a leading + or '",
}


class CannotCompare(Refused):
    """The list may be sound, but the keys that are on record could not be read."""


def refuse_respelt(listed: list[Step], elsewhere: KnownElsewhere | None = None) -> None:
    """Refuse validated items or rows if one that has no record looks like another.

    The keys that `elsewhere` gives count as records.
    """
    steps = [step for step in listed if not step.repeats]
    if not steps or (form := form_of(steps[0])) is None:
        return
    if damaged := respelling.rounded(steps, form):
        raise _rounded(*damaged)
    with ExitStack() as opened:

        @cache
        def ledger() -> Ledger:
            place = steps[0].values.get(table.LEDGER)
            return opened.enter_context(closing(places.open_ledger(place)))

        try:
            found = respelling.respelt(steps, form, ledger, elsewhere, _MOST_NAMED + 1)
        except Refused as error:
            raise CannotCompare(str(error), *error.advice) from None
        if found:
            first, *more = map(_likeness, found[:_MOST_NAMED])
            more += ["More are like these."] * (len(found) > _MOST_NAMED)
            raise Refused(first, *more, *_ways_on(found[0], ledger()))


def _rounded(step: Step, name: str) -> Refused:
    return Refused(
        f"{step.where}: {{{name}}} is {cells_of(step)[name]}, a long number that a "
        "spreadsheet has rounded, and it is part of the key",
        "Nothing was run. Export the file again from its source, with that column as text.",
        f"If the cell is meant to be like this, write {{{name}:exact}} in the key.",
    )


def _likeness(found: Respelt) -> str:
    step, other, apart = found.step, found.other, f"apart from {_DIFFERENCES[found.difference]}"
    if isinstance(other, str):
        return f"{step.where}: the key {step.key!r} is {other!r}, which has a record, {apart}"
    own, theirs = (excerpt(cells_of(each)[found.name], 100) for each in (step, other))
    return f"{step.where}: {own!r} is {theirs!r} of {other.where}, {apart}"


def _ways_on(found: Respelt, ledger: Ledger) -> Iterator[str]:
    step, name = found.step, found.name
    yield "Nothing was run, because one action could have been done twice."
    if not isinstance(found.other, str):
        yield "If they are one, remove one of them: keep the one that has run, if either has."
    elif found.spelling == cells_of(step)[name]:
        yield f"That record is from before the key had {{{name}:lower}}."
    else:
        yield f"If they are one, go back to the old spelling: {excerpt(found.spelling, 100)!r}."
    if isinstance(found.other, str) and ledger.read(found.other).done:
        yield "To keep a new spelling, record that its key is done too. For the first one:"
        yield paste.resolve_done(ledger.store, step.key, force=True)
    where = "the key" if step.is_row or table.KEY in step.values else f"place of {{{name}}}"
    yield f"If they are two, write {{{name}:exact}} in {where}."
