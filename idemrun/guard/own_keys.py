"""An agent must not settle its own doubt."""

from idemrun.core.errors import Refused
from idemrun.engine import roster
from idemrun.engine.roster import Roster
from idemrun.guard.shims import contents
from idemrun.ledger.ledger import Ledger


def refuse_to_clear(key: str, ledger: Ledger, task: str) -> None:
    """Raises for a key of a guarded call of `task`, or of a guard further out."""
    in_force = contents.guards()
    for each in {task, *in_force}:
        if (rule := roster.rule_of(each, key)) is None:
            continue
        # With PATH reset, nothing shows which rules are in force. A tool's calls have a roster.
        if rule in in_force.get(each, [rule]) or Roster(ledger, each, rule).exists():
            raise Refused(
                f"a program that runs under `guard` cannot clear a call of its own task, {each}",
                "Stop, and ask the operator to find out what happened.",
            )
