"""`idemrun resolve --match`: listing, and then settling, every matching key that is in doubt."""

import re

from idemrun.checks.question import Question
from idemrun.cli.commands.resolve_key import settle
from idemrun.cli.render import key_conditions, streams, tables
from idemrun.core.errors import IN_DOUBT, Refused
from idemrun.engine import matching_doubts, settling
from idemrun.engine.matching_doubts import Exemption, Matching
from idemrun.engine.rulings import Ruling
from idemrun.ledger.ledger import Ledger
from idemrun.options import build, table
from idemrun.options.operator_table import APPLY, DONE, MATCH, NOT_DONE
from idemrun.options.values import Values
from idemrun.system.caller import Caller
from idemrun.wording import attempt_lines

_WHY_LEFT = {
    Exemption.MAY_BE_ALIVE: "its attempt is alive, or its host is silent",
    Exemption.DISPUTED: "a rescue copy says that it succeeded",
    Exemption.OWN_TASK: "it is a call of this guarded task",
    Exemption.UNREADABLE: "its record cannot be read",
}


def refuse_check_for_all_alike(question: Question | None) -> None:
    if question and not re.search(r"^(?![ \t]*#).*\bIDEMRUN_KEY\b", question.shell, re.MULTILINE):
        raise Refused(
            'with --match, the --check must read "$IDEMRUN_KEY", or it would give every key the '
            "same answer",
            "For the items of a batch, run the batch's own line with --reconcile.",
        )


def resolve_matching(values: Values, question: Question | None, ledger: Ledger) -> int:
    ledger.refuse_if_vanished()
    found = matching_doubts.find(ledger, values[MATCH])
    if not (found.taken or found.exempt):
        return streams.show(f"No key that matches is in doubt in {ledger.store.place}")
    if APPLY not in values:
        return _list(found, values)
    if question:
        settling.start((item.name for item in found.taken), ledger, Caller(streams.notifier()))
    settled = 0
    for item in found.taken:
        action = build.action(values, item.name, asked=question)
        ruling = Ruling(DONE in values, about=item.record)
        settled += settle(action, ledger, ruling, question, build.output_rules(values)) == 0
    left = len(found.taken) + len(found.exempt) - settled
    streams.say(f"{settled} settled, {left} left", *_left_alone(found))
    return IN_DOUBT if left else 0


def _list(found: Matching, values: Values) -> int:
    if found.taken:
        rows = [
            [item.name, attempt_lines.age(item.since), key_conditions.result(item)]
            for item in found.taken
        ]
        tables.table(("KEY", "AGE", "RESULT"), rows)
    keys = "1 key" if len(found.taken) == 1 else f"{len(found.taken)} keys"
    how = "add --apply"
    if DONE in values:
        plan = f"Would record {keys} as done."
    elif NOT_DONE in values:
        plan = f"Would record {keys} as not done. Each command could then run again."
    elif table.CHECK in values:
        plan = f"Would ask the check about {keys}, and record what it says."
    else:
        plan, how = f"{keys} in doubt.", "add --done, --not-done or --check, and then --apply"
    return streams.show(plan, *_left_alone(found), f"Nothing was changed: {how}.")


def _left_alone(found: Matching) -> list[str]:
    lines = [f"  {item.name}: {_WHY_LEFT[why]}" for item, why in found.exempt]
    return ["Left alone, to be looked at one by one:", *lines] if lines else []
