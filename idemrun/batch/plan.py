"""A batch that is a YAML plan. idemrun-batch(7) describes the format."""

import os
import re
from collections.abc import Callable, Iterator

from idemrun.batch import variables
from idemrun.batch.columns import VAR, Columns
from idemrun.batch.placeholders import id_variable, unexpanded_in_key
from idemrun.batch.steps import Step
from idemrun.batch.template import Template
from idemrun.checks.shell import syntax_error
from idemrun.core.errors import Refused
from idemrun.core.quoting import nearest, unexpanded
from idemrun.options import batch_table, document, relations, table
from idemrun.options.values import Values
from idemrun.system import host
from idemrun.system.yamltext import Fields, Malformed, Node, Sequence, Text

MAX_STEPS = 10_000
OPTIONS = (
    *table.ACTION,
    *table.RULING,
    table.LEDGER,
    table.TRIES,
    batch_table.DELAY,
    batch_table.KEEP_GOING,
    *table.OUTPUT,
)
_NAMES = [option.name for option in OPTIONS]
_FOR_ALWAYS = (
    *(table.TIMEOUT, table.KILL_AFTER, table.ID_REGEX, table.ID_JSON, table.KEEP_OUTPUT),
    *(batch_table.DELAY, *table.OUTPUT),
)
# A use of an earlier step's id. `${NAME:-other}` does not match, since it allows for a missing id.
_ID_READ = re.compile(r"\$(?:(IDEMRUN_ID_\w+)|\{(IDEMRUN_ID_\w+)\})")


def steps(path: str, given: Values, warn: Callable[[str], None]) -> Iterator[Step]:
    """The steps of a plan.

    A step's own fields win over `given`, which holds the command line's options, and those win over
    the plan's defaults.
    """
    with document.reading(path, "the plan") as node:
        plan = document.fields(node, "the plan", ("vars", "defaults", "steps"))
        defaults = Values()
        if plan.get("defaults"):
            mapping = document.fields(plan["defaults"], "defaults", _NAMES)
            defaults = document.values(mapping, OPTIONS)
            _refuse_bad_shell(mapping, "check")
        inherited = defaults | given
        declared = variables.values_of(plan["vars"], given) if "vars" in plan else None
        if declared is None and batch_table.VAR in given:
            raise Malformed(plan.line, "--var is given, but the plan declares no `vars:`")
        if "steps" not in plan:
            raise Malformed(plan.line, "the plan has no `steps:`")
        listed = document.sequence(plan["steps"], "steps")
        if len(listed) > MAX_STEPS:
            raise Malformed(listed[MAX_STEPS].line, f"more than the limit of {MAX_STEPS} steps")
        ids: set[str] = set()
        named = (entry.get("name") for entry in listed if isinstance(entry, Fields))
        names = [str(name) for name in named if isinstance(name, Text)]
        variables_by_id: dict[str, set[str]] = {}
        for entry in listed:
            mapping = document.fields(entry, "a step", ("name", "run", "always", *_NAMES))
            step = _step(f"{path}:{mapping.line}", mapping, inherited, ids)
            if not step.always and (mistake := unexpanded_in_key(step.values)):
                line = mapping.get(mistake.option.name, mapping).line
                advice = "declare it under `vars:` and write {name}"
                problem = f"{mistake.without_dashes()}; {advice}"
                if declared is not None:
                    raise Malformed(line, problem)
                warn(f"{path}:{line}: {problem}")
            try:
                template = Template(step.values, step.command, VAR, ids, declared is not None)
                step = _with_ids(step, template, names, warn)
                if declared is not None:
                    step = _with_variables(step, template, declared, variables_by_id, warn)
            except Refused as error:
                raise error.at(step.where) from None
            if step.name:
                ids.add(id_variable(step.name))
            yield step


def _step(where: str, mapping: Fields, inherited: Values, ids: set[str]) -> Step:
    values = relations.drop_unfit_defaults(document.values(mapping, OPTIONS, inherited), mapping)
    if always := "always" in mapping and document.flag(mapping["always"], "always"):
        values = _unrecorded(values, mapping)
    command, executable = _command(mapping)
    _refuse_bad_shell(mapping, "check")
    needs: dict[str, set[str]] = {"run": set(), "check": set()}
    for field, text in (("run", "\n".join(command)), ("check", values.get(table.CHECK, ""))):
        for variable in map("".join, _ID_READ.findall(text)):
            if variable in ids:
                needs[field].add(variable)
            elif variable not in os.environ:
                problem = f"{field} reads ${variable}, but no earlier step has that name"
                raise Malformed(mapping.get(field, mapping).line, problem)
    name = _name(mapping["name"], ids) if "name" in mapping else None
    checked = frozenset(needs["check"])
    used = checked | needs["run"]
    return Step(where, values, command, None, executable, name, used, checked, always=always)


def _with_ids(
    step: Step, template: Template, names: list[str], warn: Callable[[str], None]
) -> Step:
    """Let the step have `{upload.id}` filled in. `names` holds those of all the plan's steps."""
    for name in template.unknown_steps():
        problem = f"{{{name}.id}} names no earlier step"
        if meant := nearest(name, names):
            hint = "" if meant == name else f"; did you mean {{{meant}.id}}?"
            raise Refused(problem + hint, f"If the braces are meant, rename the step {meant}.")
        warn(f"{step.where}: {problem}, so it is passed as it is")
    for spelt in template.ids_in_key():
        raise Refused(
            f"{spelt} cannot be part of a key, which must be known before the first step runs"
        )
    return step._replace(
        template=template,
        row=Columns((), (), VAR).row(()),
        needs=step.needs.union(template.ids),
        check_needs=step.check_needs | (template.ids.keys() & template.in_check),
    )


def _unrecorded(values: Values, mapping: Fields) -> Values:
    """The options of a step with `always: true`, less those about a key, a check or a record."""
    unfit = [option for option in OPTIONS if option not in _FOR_ALWAYS]
    for name in (option.name for option in unfit if option.name in mapping):
        problem = f"a step with `always: true` has no key, check or record, so it takes no {name}"
        raise Malformed(mapping[name].line, problem)
    return values.without(*unfit)


def _with_variables(
    step: Step,
    template: Template,
    declared: dict[str, str],
    variables_by_id: dict[str, set[str]],
    warn: Callable[[str], None],
) -> Step:
    """Give a step the plan's variables.

    `variables_by_id` holds the variables that went into each earlier step's id, and this step's are
    added to it.
    """
    read = re.findall(r"IDEMRUN_ID_\w+", "\n".join(step.command))
    read += template.ids.keys() & template.in_effect
    passed = {name for variable in read for name in variables_by_id.get(variable, ())}
    step = variables.given_to(step, template, declared, passed)
    for mistake in template.brace_warnings(Columns(list(declared), (), VAR)):
        warn(f"{step.where}: {mistake}")
    if step.name:
        variables_by_id[id_variable(step.name)] = template.in_effect | passed
    return step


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


def _name(node: Node, ids: set[str]) -> str:
    name = document.text(node, "name")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
        raise Malformed(node.line, "a name becomes a variable: use letters, digits, - and _")
    if id_variable(name) in ids:
        raise Malformed(node.line, f"an earlier step's name also gives ${id_variable(name)}")
    return name
