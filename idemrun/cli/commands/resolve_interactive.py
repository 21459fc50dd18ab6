"""`idemrun resolve` with no key: asking the operator about each key that is in doubt."""

import os
from contextlib import suppress

from idemrun.checks.question import Question
from idemrun.cli.commands.resolve_key import settle
from idemrun.cli.render import key_conditions, streams
from idemrun.core.action import Action
from idemrun.core.errors import IN_DOUBT, Refused
from idemrun.engine.rulings import Ruling
from idemrun.engine.survey import Condition, Scope, SurveyedKey, survey
from idemrun.ledger.ledger import Ledger
from idemrun.system import stdio
from idemrun.system.caller import Caller
from idemrun.wording import paste

_CHOICES = {"d": "done", "n": "not done", "c": "check", "l": "leave", "q": "quit"}


def ask_about_each_key(ledger: Ledger, note: str | None) -> int:
    store = ledger.store
    if not (os.isatty(0) and os.isatty(1)):
        raise Refused(
            "resolve asks questions only on a terminal. Give KEY and --done, --not-done or --check",
            "For the keys in doubt, and the lines that settle them:",
            paste.idemrun("status", store.address),
        )
    found = survey(ledger, Caller(streams.notifier()), Scope())
    attention = [item for item in found.items if item.condition.needs_attention]
    items, settled = [item for item in attention if item.record], 0
    with suppress(EOFError):
        for number, item in enumerate(items, 1):
            streams.show("", f"--- {number} of {len(items)} ---")
            key_conditions.show(item, ledger, advise=False)
            settled += _ask_until_settled(item, ledger, Action(item.name, note=note))
    if left := len(attention) - settled:
        summary = f"{settled} settled, {left} left. To see what is left:"
        streams.show("", summary, paste.idemrun("status", store.address))
        return IN_DOUBT
    summary = f"{settled} settled; nothing" if settled else "Nothing"
    return streams.show(f"{summary} is in doubt in {store.place}")


def _ask(question: str) -> str:
    stdio.try_write(1, question.encode())
    if not (line := os.read(0, 65536)):  # each read of a terminal gives one line
        raise EOFError
    return os.fsdecode(line).strip()


def _choose() -> str:
    while True:
        answer = _ask("\nDid it happen? [d]one, [n]ot done, run a [c]heck, [l]eave, [q]uit: ")
        for letter, word in _CHOICES.items():
            if (answer.lower() or "leave") in (letter, word):
                return word


def _ask_until_settled(item: SurveyedKey, ledger: Ledger, action: Action) -> bool:
    """True once the key is settled, and False if the operator leaves it as it is."""
    while (choice := _choose()) != "leave":
        if choice == "quit":
            raise EOFError
        if _carry_out(choice, item, ledger, action):
            return True
    return False


def _carry_out(choice: str, item: SurveyedKey, ledger: Ledger, action: Action) -> bool:
    """Act on "done", "not done" or "check". True if that settled the key."""
    if choice == "check":
        if not (line := _ask("A shell line that reads from the target: ")):
            return False
        text = _ask("Text that it prints if it happened (Enter: go by its exit status): ")
        return settle(action, ledger, Ruling(False), Question(line, contains=text or None)) == 0
    remote_id = ""
    if choice == "done" and item.condition is not Condition.RESCUED:
        remote_id = _ask("Its id (Enter: none, or the one shown): ")
    return settle(action, ledger, Ruling(choice == "done", remote_id, about=item.record)) == 0
