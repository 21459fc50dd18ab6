"""The `vars:` of a plan, and what each step gets of them."""

import re

from idemrun.batch.columns import VAR, Columns, name_of
from idemrun.batch.steps import Step
from idemrun.batch.template import Template
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt, nearest
from idemrun.options import batch_table, document
from idemrun.options.values import Values
from idemrun.system.yamltext import Fields, Malformed, Node, Text

_NULLS = ("~", "null", "Null", "NULL")


def values_of(node: Node, given: Values) -> dict[str, str]:
    """The value of each variable by its name: from --var, or else its default."""
    if not isinstance(node, Fields):
        raise Malformed(node.line, "vars must be a mapping of `name: default` fields")
    found: dict[str, str] = {}
    for spelt, default in node.items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,99}", spelt):
            raise Malformed(default.line, "a variable's name has letters, digits, - and _")
        if name_of(spelt) in found:
            raise Malformed(default.line, f"the variable {str(spelt)!r} is declared twice")
        is_null = isinstance(default, Text) and not default.quoted and default in _NULLS
        found[name_of(spelt)] = "" if is_null else document.text(default, spelt).strip()
    found |= _assigned(given, found)
    for spelt, default in node.items():
        if not found[name_of(spelt)]:
            raise Malformed(default.line, f"{spelt} has no default; give --var {spelt}=VALUE")
    return found


def _assigned(given: Values, declared: dict[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for spelt, value in given.get(batch_table.VAR, ()):
        if (name := name_of(spelt)) in found:
            raise Refused(f"--var {excerpt(spelt, 60)} is given twice")
        if name not in declared:
            meant = nearest(name, declared, cutoff=0)
            hint = f"; did you mean {meant!r}?" if meant else ""
            raise Refused(f"--var {excerpt(spelt, 60)}: the plan has no such variable{hint}")
        found[name] = value.strip()
    return found


def given_to(step: Step, template: Template, variables: dict[str, str], passed: set[str]) -> Step:
    """The step with the variables that it names, and those `passed` inside an earlier step's id.

    A variable that only the check names does not change the key. One that only the note names
    changes neither the key nor the fingerprint.
    """
    if error := template.missing(variables, variables):
        raise error

    def assigned(names: set[str]) -> tuple[str, ...]:
        return tuple(f"{VAR}{n.upper()}={variables[n]}" for n in sorted(names & variables.keys()))

    names = [name for name in variables if name in template.mentioned]
    return step._replace(
        template=template,
        row=Columns(names, (), VAR).row(variables[name] for name in names),
        deciding=assigned(template.in_effect | passed),
        bearing=assigned(template.in_effect | template.in_check | passed),
    )
