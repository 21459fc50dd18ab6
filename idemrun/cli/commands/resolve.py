"""`idemrun resolve`: saying what happened to a key in doubt, or letting a check say it."""

from idemrun.cli.commands import operator_arguments
from idemrun.cli.commands.resolve_interactive import ask_about_each_key
from idemrun.cli.commands.resolve_key import refuse_unset_variables, settle
from idemrun.cli.commands.resolve_matching import refuse_check_for_all_alike, resolve_matching
from idemrun.cli.parse.parser import Request
from idemrun.core.errors import Refused
from idemrun.engine.rulings import Ruling
from idemrun.options import build, relations, table
from idemrun.options.operator_table import ACCEPT_PUBLISHED, APPLY, DONE, FORCE, ID, MATCH, NOT_DONE
from idemrun.options.values import Values

_RULINGS = (DONE, NOT_DONE, table.CHECK, table.CREATES)


def main(request: Request) -> int:
    values, key = request.values, operator_arguments.key(request)
    if APPLY in values and MATCH not in values:
        raise Refused("--apply needs --match")
    if MATCH in values:
        if key is not None:
            raise Refused("give a key or --match, not both; quote a pattern, as in 'pay-*'")
        return _resolve_matching(request)
    if key is None:
        if extra := next(values.without(table.LEDGER, table.NOTE).names(), None):
            raise Refused(f"--{extra} needs a key; `idemrun status` lists those in doubt")
        with operator_arguments.open_ledger(request, must_exist=True) as ledger:
            return ask_about_each_key(ledger, values.get(table.NOTE))
    _refuse_unless_one_ruling(values)
    relations.enforce(values, relations.RESOLVE)
    question = build.question(values)
    action = build.action(values, key, asked=question)
    ruling = Ruling(
        DONE in values, values.get(ID), FORCE in values, accepts=ACCEPT_PUBLISHED in values
    )
    with operator_arguments.open_ledger(request) as ledger:
        return settle(action, ledger, ruling, question, build.output_rules(values))


def _resolve_matching(request: Request) -> int:
    values = request.values
    if APPLY in values or any(option in values for option in _RULINGS):
        _refuse_unless_one_ruling(values)
    relations.enforce(values, relations.RESOLVE)
    question = build.question(values)
    refuse_unset_variables(question)
    refuse_check_for_all_alike(question)
    with operator_arguments.open_ledger(request, must_exist=True) as ledger:
        return resolve_matching(values, question, ledger)


def _refuse_unless_one_ruling(values: Values) -> None:
    if sum(option in values for option in _RULINGS) != 1:
        raise Refused("say what happened with one of --done, --not-done and --check")
