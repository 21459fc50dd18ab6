"""A batch that is a YAML plan. idemrun-ledger(5) describes the format."""

import os
import re
from collections.abc import Iterator

from idemrun.batch.steps import Step, id_variable
from idemrun.checks.shell import syntax_error
from idemrun.core.quoting import unexpanded
from idemrun.options import batch, build, document, table
from idemrun.options.values import Values
from idemrun.system import host
from idemrun.system.yamltext import Fields, Malformed, Node, Sequence

MAX_STEPS = 10_000
OPTIONS = (*table.ACTION, table.LEDGER, table.TRIES, batch.DELAY, batch.KEEP_GOING, *table.OUTPUT)
_NAMES = [option.name for option in OPTIONS]
# Not `${NAME:-other}`, whose author has thought of a missing id.
_ID_READ = re.compile(r"\$(?:(IDEMRUN_ID_\w+)|\{(IDEMRUN_ID_\w+)\})")


def steps(path: str, given: Values) -> Iterator[Step]:
    """A step's own fields win over `given`, the command line, which wins over the defaults."""
    with document.reading(path, "the plan") as node:
        plan = document.fields(node, "the plan", ("defaults", "steps"))
        defaults = Values()
        if plan.get("defaults"):
            mapping = document.fields(plan["defaults"], "defaults", _NAMES)
            defaults = document.values(mapping, OPTIONS)
            _refuse_bad_shell(mapping, "check")
        inherited = defaults | given
        if "steps" not in plan:
            raise Malformed(plan.line, "the plan has no `steps:`")
        listed = document.sequence(plan["steps"], "steps")
        if len(listed) > MAX_STEPS:
            raise Malformed(listed[MAX_STEPS].line, f"more than the limit of {MAX_STEPS} steps")
        variables: set[str] = set()
        for entry in listed:
            mapping = document.fields(entry, "a step", ("name", "run", *_NAMES))
            yield _step(f"{path}:{mapping.line}", mapping, inherited, variables)


def _step(where: str, mapping: Fields, inherited: Values, variables: set[str]) -> Step:
    values = build.fitted(document.values(mapping, OPTIONS, inherited), mapping)
    command, executable = _command(mapping)
    _refuse_bad_shell(mapping, "check")
    needs = set()
    for field, text in (("run", "\n".join(command)), ("check", values.get(table.CHECK, ""))):
        for variable in map("".join, _ID_READ.findall(text)):
            if variable in variables:
                needs.add(variable)
            elif variable not in os.environ:
                problem = f"{field} reads ${variable}, but no earlier step has that name"
                raise Malformed(mapping.get(field, mapping).line, problem)
    name = _name(mapping["name"], variables) if "name" in mapping else None
    return Step(where, values, command, None, executable, name, frozenset(needs))


def _command(mapping: Fields) -> tuple[tuple[str, ...], str | None]:
    if "run" not in mapping:
        raise Malformed(mapping.line, "this step has no `run:`")
    node = mapping["run"]
    words = tuple(document.texts(node, "run"))
    if not words or not words[0].strip():
        raise Malformed(node.line, "run is empty")
    if not isinstance(node, Sequence):
        _refuse_bad_shell(mapping, "run")
        return ("bash", "-c", words[0]), host.shell()  # one key, whichever shell a host has
    if unexpanded(words):
        problem = "no shell expands $IDEMRUN_... in a list of arguments; write run as one string"
        raise Malformed(node.line, problem)
    return words, None


def _refuse_bad_shell(mapping: Fields, field: str) -> None:
    if field in mapping and (problem := syntax_error(document.text(mapping[field], field))):
        raise Malformed(mapping[field].line, f"{field} is not valid shell: {problem}")


def _name(node: Node, variables: set[str]) -> str:
    name = document.text(node, "name")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
        raise Malformed(node.line, "a name becomes a variable: use letters, digits, - and _")
    if id_variable(name) in variables:
        raise Malformed(node.line, f"an earlier step's name also gives ${id_variable(name)}")
    variables.add(id_variable(name))
    return name
