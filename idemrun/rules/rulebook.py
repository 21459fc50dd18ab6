"""The rules in force: a user's file, laid over the built-in one."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple

from idemrun.core.quoting import excerpt, nearest
from idemrun.options import document, table
from idemrun.options.values import Values
from idemrun.rules import definition, scripts, url_fields
from idemrun.rules.definition import Rule
from idemrun.system import plain_yaml
from idemrun.system.yamltext import Fields, Malformed, Node

BUILT_IN = os.path.join(os.path.dirname(__file__), "built_in.yaml")
# The fields that make up a check. A user's own check replaces all of them.
_CHECK = ("check", "creates", "contains", "contains-file", "exact", "any-output", "absent-on")
_WITH_CHECK = (*_CHECK, "check-timeout", "verify")
# What `--url` puts in force. guard/posts reads these calls.
URL = Rule(
    "url",
    [["curl"], ["gh", "api"]],
    *({}, {}, frozenset(), frozenset(), frozenset()),
    Values().having(table.WAIT, 60.0),
)


class ListedRule(NamedTuple):
    rule: Rule
    fields: Fields
    source: str | None  # FILE:LINE, or None for a built-in rule


def load(path: str | None) -> list[ListedRule]:
    """The user's rules from `path`, then the built-in rules that they do not replace."""
    built_in = {
        entry.rule.name: entry._replace(rule=entry.rule._replace(has_built_in_check=True))
        for entry in read(BUILT_IN)
    }
    if path is None:
        return list(built_in.values())
    own: list[ListedRule] = []
    names: set[str] = set()
    with document.reading(path, "the rules file") as root:
        for fields in _listed(root):
            if (name := definition.name_of(fields)) in names:
                raise Malformed(fields["name"].line, f"the name {name!r} is given to two rules")
            names.add(name)
            says_enabled = "enabled" in fields
            enabled = not says_enabled or document.flag(fields.pop("enabled"), "enabled")
            if name == URL.name and "match" not in fields and "tool" not in fields:
                url_fields.proofread(fields)
                if enabled:  # it matches nothing, and only `guard --url` looks for it
                    own.append(
                        ListedRule(URL._replace(matches=[]), fields, f"{path}:{fields.line}")
                    )
                continue
            has_built_in_check = not fields.keys() & {"match", "tool", "check", "creates"}
            if "match" not in fields and "tool" not in fields:
                fields = _amended(_base(name, fields, built_in), fields)
            elif "drop" in fields:
                raise Malformed(fields["drop"].line, "drop is for a rule that has no match")
            if says_enabled:
                fields.pop("opt-in", None)
            rule = definition.rule(fields)._replace(has_built_in_check=has_built_in_check)
            scripts.proofread(rule, fields)
            if rule.formerly:
                scripts.proofread(rule.formerly, definition.former_fields(fields))
            if enabled:
                own.append(ListedRule(rule, fields, f"{path}:{fields.line}"))
    return own + [entry for name, entry in built_in.items() if name not in names]


def for_tools(path: str) -> list[ListedRule]:
    return [entry for entry in load(path) if entry.rule.tools]


def for_guard(path: str | None, named: Collection[str] = ()) -> list[ListedRule]:
    """The rules for programs that are on under `guard`. `named` are those that --once names."""
    entries = (entry for entry in load(path) if not entry.rule.tools)
    return [entry for entry in entries if not entry.rule.opt_in or entry.rule.name in named]


def read(path: str) -> list[ListedRule]:
    """A file whose rules are complete: the built-in one, or what `dump` wrote."""
    with document.reading(path, "the rules file") as root:
        return [ListedRule(definition.rule(fields), fields, None) for fields in _listed(root)]


def dump(entries: Iterable[ListedRule]) -> bytes:
    return plain_yaml.dump({"rules": [entry.fields for entry in entries]})


def _listed(root: Node) -> list[Fields]:
    if not isinstance(root, Fields) or not root:
        raise Malformed(root.line, "a rules file is `rules:`, with a list of rules under it")
    nodes = document.sequence(document.fields(root, "a rules file", ["rules"])["rules"], "rules")
    known = (*definition.FIELDS, "enabled", "drop", url_fields.IGNORE_HEADERS.name)
    return [document.fields(node, "a rule", known) for node in nodes]


def _base(name: str, fields: Fields, built_in: dict[str, ListedRule]) -> Fields:
    if name in built_in:
        return built_in[name].fields
    problem = f"the rule {name!r} needs a match, such as `match: tickets create`"
    if meant := nearest(name, built_in):
        problem += f"; or did you mean the built-in rule {meant!r}?"
    raise Malformed(fields.line, problem)


def _amended(base: Fields, changes: Fields) -> Fields:
    dropped: set[str] = set()
    for name in definition.entries(changes, "drop"):
        if name not in base or name in ("name", "match", "code"):
            raise Malformed(name.line, f"this rule has no field {excerpt(name, 60)!r} to drop")
        dropped.update(_WITH_CHECK if name == "check" else [name])
    if "code" in base and (unfit := changes.keys() & {"identity", "filter", "files", "input"}):
        problem = f"this built-in rule makes its own key, so it takes no {min(unfit)}"
        raise Malformed(changes[min(unfit)].line, problem)
    if "check" in changes or "creates" in changes:
        dropped.update(_CHECK, ["recheck", "remember"])  # these too fit only the built-in check
    if ("identity" in changes or "identity" in dropped) and "check" in base.keys() - dropped:
        raise Malformed(
            changes.get("identity", changes).line,
            "the built-in check fits only the built-in identity; give a check, or `drop: check`",
        )
    if (dropped | changes.keys()) & {*definition.KEYED, "input"}:  # so there is no former key
        dropped.update(("formerly", "mime"))
    merged = Fields({n: _set_line(base[n], changes.line) for n in base if n not in dropped})
    merged.update({name: node for name, node in changes.items() if name != "drop"})
    merged.line = changes.line
    return merged


def _set_line(node: Node, line: int) -> Node:
    """Give a built-in node a line of the user's file, since mistakes are reported there."""
    node.line = line
    inner = node.values() if isinstance(node, Fields) else node if isinstance(node, list) else ()
    for item in inner:
        _set_line(item, line)
    return node
