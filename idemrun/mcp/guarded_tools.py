"""Which tools are guarded, and the action that a call of one is."""

import os
import time
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from idemrun.checks.asking import Subject, as_check
from idemrun.checks.question import Question
from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.core.decision import Check
from idemrun.core.errors import Refused
from idemrun.engine.output import OutputRules
from idemrun.engine.recheck import Recheck
from idemrun.ledger.ledger import Ledger
from idemrun.mcp import catalog, wire
from idemrun.mcp.schema_defaults import Schema
from idemrun.mcp.wire import Json, part
from idemrun.options import build, table
from idemrun.options.rule_table import IDENTITY, RECHECK
from idemrun.options.values import Values
from idemrun.rules import rechecking, rule_keys
from idemrun.rules.definition import Rule
from idemrun.rules.rulebook import ListedRule
from idemrun.system import files

WAIT = 10.0  # for a busy key; clients commonly give up on a call after a minute
_ARGUMENTS = "IDEMRUN_ARGUMENTS"


class ToolAction(NamedTuple):
    """One call of a tool as an action, with the way to ask about it and to read its result."""

    action: Action
    question: Question | None
    subject: Subject
    output: OutputRules
    values: Values
    data: rechecking.CallData  # what its check is given
    schema: Schema

    def recheck(self, ledger: Ledger) -> Recheck | None:
        """Secret arguments are not kept. An earlier call's check gets those of this call."""
        if RECHECK not in self.values:
            return None
        arguments = _arguments(self.data)
        secret = self.schema.secret_names(arguments)
        secrets = {name: arguments[name] for name in secret or ()}
        plain = {name: value for name, value in arguments.items() if name not in secrets}
        is_inside = secret is None or _shows_any(self.data.variables.get("identity", ""), secrets)
        return rechecking.recheck(
            self.values,
            None if is_inside else _with_arguments(self.data, plain),
            ledger,
            lambda earlier: _with_arguments(earlier, secrets | _arguments(earlier)),
        )

    def check(self, ledger: Ledger) -> Check | None:
        return as_check(self.question, self.subject, ledger, self.output)


class GuardedTools(NamedTuple):
    task: str
    tools: Sequence[str]  # globs
    once: Sequence[str]  # the same
    entries: Sequence[ListedRule]

    def about(self, tool: Json) -> "GuardedTools":
        """The part of the policy that applies to this tool, in view of the tool's hints.

        No wildcard matches a tool that is safe to repeat. If it were guarded, writing A, then B,
        and then A again would leave B.
        """
        if catalog.is_read_only(tool):
            return GuardedTools(self.task, (), (), ())
        if not catalog.is_idempotent(tool):
            return self
        name = tool["name"]
        return GuardedTools(
            self.task,
            [glob for glob in self.tools if glob == name],
            [glob for glob in self.once if glob == name],
            [entry for entry in self.entries if name in entry.rule.tools],
        )

    def guards(self, tool: Json) -> bool:
        return self.about(tool).names(tool["name"])

    def rule(self, name: str) -> Rule | None:
        return next((each.rule for each in self.entries if matches(name, each.rule.tools)), None)

    def names(self, name: str) -> bool:
        return matches(name, self.tools) or matches(name, self.once) or bool(self.rule(name))

    def is_once(self, name: str) -> bool:
        return matches(name, self.once) or bool((rule := self.rule(name)) and rule.once)

    def values(self, name: str) -> Values:
        own = rule.values if (rule := self.rule(name)) else Values()
        return Values().having(table.WAIT, WAIT) | own

    def action(self, tool: Json, arguments: object) -> ToolAction:
        """The key holds the tool's name and not its rule's, so that adding a check changes none."""
        name, schema = tool["name"], Schema(part(tool, "inputSchema"))
        rule, values = self.rule(name), self.values(name)
        canonical = schema.without_defaults(arguments)
        given = os.fsdecode(schema.with_defaults(arguments)) if rule else ""
        content, variables = canonical, {}
        if rule and IDENTITY in values:
            variables["identity"] = _identity(rule, name, given)
            content = os.fsencode(variables["identity"])
        if digests := [files.digest(path) for path in values.get(table.INPUT, ())]:
            content = keys.content([content.decode(errors="surrogateescape")], digests)
        values = rule_keys.keyed(values, self.task, name, content)
        now = time.time()
        key = build.key(values, (), (), now)
        told = {"IDEMRUN_TOOL": name, _ARGUMENTS: given}
        data = rechecking.CallData(variables, (), told, build.period(values, now))
        if question := build.question(values):
            question = data.bound(question)
        return ToolAction(
            build.action(values, key, (name, canonical.decode()), asked=question),
            question,
            Subject(key, told, data.period),
            build.output_rules(values),
            values,
            data,
            schema,
        )


def _shows_any(text: str, secrets: Json) -> bool:
    """Whether the text holds one of these values, as it is or as JSON spells it."""
    given = [value for value in secrets.values() if value]
    as_json = (os.fsdecode(wire.encode(value, canonical=True)).strip('"') for value in given)
    return any(spelling in text for spelling in (*map(str, given), *as_json))


def _arguments(data: rechecking.CallData) -> Json:
    found = wire.read(os.fsencode(data.environment.get(_ARGUMENTS, "")))
    return part(found and found.value)


def _with_arguments(data: rechecking.CallData, arguments: Json) -> rechecking.CallData:
    text = os.fsdecode(wire.encode(arguments, canonical=True))
    return data._replace(environment={**data.environment, _ARGUMENTS: text})


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)


def refuse_unfit(entry: ListedRule) -> None:
    """The client decides how long it waits, and a result is passed on as soon as it is recorded."""
    for option in (table.TIMEOUT, table.VERIFY):
        if option in entry.rule.values:
            raise Refused(f"{entry.source}: {option.name} is for a program, and not for a tool")


def _identity(rule: Rule, name: str, arguments: str) -> str:
    text = f'export IDEMRUN_TOOL="$1" IDEMRUN_ARGUMENTS="$2"; shift 2; {rule.values[IDENTITY]}'
    return rule_keys.printed_identity(rule, text, (name, arguments))
