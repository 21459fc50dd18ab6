"""A program that runs under `guard` must not clear the doubt of its own task."""

from idemrun.core.errors import Refused
from idemrun.engine import roster
from idemrun.engine.roster import Roster
from idemrun.ledger.ledger import Ledger
from idemrun.system import guards


def own_task(key: str, ledger: Ledger) -> str | None:
    """The task of a guard that this process runs under, if `key` is one of its guarded calls."""
    if (innermost := guards.task()) is None:
        return None
    in_force = guards.rules_by_task()
    for task in {innermost, *in_force}:
        if (rule := roster.rule_of(task, key)) is None:
            continue
        # With PATH reset, nothing shows which rules are in force. A tool's calls have a roster.
        if rule in in_force.get(task, [rule]) or Roster(ledger, task, rule).exists():
            return task
    return None


def refuse_to_clear(key: str, ledger: Ledger) -> None:
    if task := own_task(key, ledger):
        raise Refused(
            f"a program that runs under `guard` cannot clear a call of its own task, {task}",
            "Stop, and ask the operator to find out what happened.",
        )
