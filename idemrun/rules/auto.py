"""--auto: finding the rule for a command that is run directly, and not under `guard`."""

import os
import re
from collections.abc import Sequence
from functools import cache

from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.options import build, relations, table
from idemrun.options.values import BadOption, Values
from idemrun.rules import matching, programs, rulebook
from idemrun.rules.definition import Rule
from idemrun.rules.ruled_call import RuledCall

_NAME_IT = "name the action with --key KEY, or with --task and --step"


@cache
def _rules(path: str | None) -> list[Rule]:
    rules = (entry.rule for entry in rulebook.load(path))
    return [rule for rule in rules if rule.matches and not rule.watches_pushes]


def matching_rule(values: Values, command: Sequence[str]) -> Rule | None:
    _, command = _without_launcher(command)
    program = os.path.basename(command[0])
    rules = _rules(values.get(table.RULES))
    return next((rule for rule in rules if rule.catch(program, command[1:])), None)


def _without_launcher(command: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Split off the `python -m` with which twine is often started."""
    is_python = re.fullmatch(r"python[\d.]*", os.path.basename(command[0]))
    cut = 2 if is_python and tuple(command[1:3]) == ("-m", "twine") else 0
    return tuple(command[:cut]), tuple(command[cut:])


def knows(values: Values, program: str) -> bool:
    """Whether a rule is about this program, whatever its arguments."""
    matches = (match for rule in _rules(values.get(table.RULES)) for match in rule.matches)
    return any(match[0] == os.path.basename(program) for match in matches)


def known(values: Values) -> str:
    """A sentence that lists the programs which have a rule."""
    commands = dict.fromkeys(" ".join(rule.matches[0]) for rule in _rules(values.get(table.RULES)))
    return f"Rules know {', '.join(commands)}, and curl with a key. --rules FILE adds your own."


def rule_for(values: Values, command: Sequence[str]) -> Rule:
    """The rule that --auto uses. This refuses all that can be refused without running anything."""
    names_key = build.names_key(values)
    relations.enforce(values, (*relations.KEY, *relations.MARKING))
    if not command[0]:
        raise Refused("the command's name is empty (an unset variable?)")
    rule = matching_rule(values, command)
    if rule is None and os.path.basename(command[0]) == "curl":
        if not names_key:
            raise Refused(f"no key, and a request has no rule to give one: {_NAME_IT}")
        return rulebook.URL
    if rule is None:
        raise _no_rule(values, command, names_key)
    if table.CONTENT in values and not names_key:
        raise BadOption(table.CONTENT, " needs ", table.STEP)
    if not (names_key or rule.unique or _task(values)):
        raise Refused(
            f"no key: the rule {rule.name} needs --task TASK or --key KEY",
            "The same command may be new work next week, so say which job this one belongs to.",
        )
    return rule


def calls(
    values: Values, command: tuple[str, ...], now: float, has_stdin: bool = True
) -> list[RuledCall]:
    """One call for each effect of the command. `has_stdin` is false for a step of a batch."""
    rule = rule_for(values, command)
    if rule is rulebook.URL:
        values = values.having(table.HTTP, True)
        found = [RuledCall(rule, build.job(values, command, now), values=values)]
    else:
        try:
            launcher, own = _without_launcher(command)
            found = matching.catch(
                _task(values), rule, own, values, now, has_stdin=has_stdin, launcher=launcher
            )
            if not found:
                raise Refused("this command has no effect to record; run it without idemrun")
        except Refused as error:
            advice = (*error.advice, "The command was not run.")
            raise Refused(f"{command[0]}, rule {rule.name}: {error}", *advice) from None
    return [call._replace(job=call.job._replace(asks_after_failure=True)) for call in found]


def known_keys(values: Values, command: Sequence[str], start: str) -> list[str]:
    """The keys that begin with `start` and that the command's target itself knows to be done."""
    rule = matching_rule(values, command)
    module = programs.load(rule.code) if rule and rule.code else None
    ask = getattr(module, "known_keys", None)
    return list(ask(values, command, start)) if ask else []


def needs_no_ledger(values: Values, command: Sequence[str]) -> bool:
    """Whether the target knows all that a record would, so that a lost ledger repeats nothing.

    A witness holds the key itself. A registry knows only packages, so it cannot say that a key
    which the line names was done with another version.
    """
    rule = matching_rule(values, command)
    if rule is None or build.gives_check(rule.values | values):
        return False
    return rule.writes_witness or (rule.asks_registry and not build.names_key(values))


def _task(values: Values) -> str | None:
    if table.TASK in values:
        return keys.checked(values[table.TASK], "task")
    return os.environ.get("IDEMRUN_TASK") or None


def _no_rule(values: Values, command: Sequence[str], names_key: bool) -> Refused:
    cause = f"no rule matches this {excerpt(os.path.basename(command[0]), 60)} command"
    if names_key:
        cause += "; leave out --auto, and give a --check"
    elif table.TASK in values:
        cause = f"--task needs --step, since {cause}"
    else:
        cause = f"no key, and {cause}: {_NAME_IT}"
    advice = [known(values)]
    if knows(values, command[0]):
        advice.append("A rule leaves out a call that has no effect, such as one with --dry-run.")
    return Refused(cause, *advice)
