"""Making sure, before any step runs, that each check will have the variables that it reads."""

from collections.abc import Iterable

from idemrun.batch.placeholders import id_variable
from idemrun.batch.steps import Step
from idemrun.checks.unset_variables import needed_by, refuse_unset
from idemrun.core.errors import Refused
from idemrun.options import table
from idemrun.system import host


def refuse_unset_variables(steps: Iterable[Step]) -> None:
    inherited = dict(host.environment())
    seen: set[tuple[str, object]] = set()  # steps with one check and the same columns are alike
    for step in steps:
        line = step.values.get(table.CHECK, "")
        if needed_by(line) and (kind := (line, step.row and step.row.columns)) not in seen:
            seen.add(kind)
            try:
                refuse_unset(line, inherited | step.environment())
            except Refused as error:
                raise error.at(step.where) from None
        if step.name:
            inherited[id_variable(step.name)] = ""
