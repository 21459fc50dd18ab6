"""`idemrun resolve`: saying what happened to a key in doubt, or letting a check say it."""

from idemrun.cli.commands import operator_arguments
from idemrun.cli.commands.resolve_interactive import ask_about_each_key
from idemrun.cli.commands.resolve_key import settle
from idemrun.cli.parse.parser import Request
from idemrun.core.errors import Refused
from idemrun.engine.rulings import Ruling
from idemrun.options import build, relations, table
from idemrun.options.operator_table import DONE, FORCE, ID, NOT_DONE


def main(request: Request) -> int:
    values, key = request.values, operator_arguments.key(request)
    if key is None:
        if extra := next(values.without(table.LEDGER, table.NOTE).names(), None):
            raise Refused(f"--{extra} needs a key; `idemrun status` lists those in doubt")
        with operator_arguments.open_ledger(request, must_exist=True) as ledger:
            return ask_about_each_key(ledger, values.get(table.NOTE))
    if sum(option in values for option in (DONE, NOT_DONE, table.CHECK, table.CREATES)) != 1:
        raise Refused("say what happened with one of --done, --not-done and --check")
    relations.enforce(values, relations.RESOLVE)
    question = build.question(values)
    action = build.action(values, key, asked=question)
    ruling = Ruling(DONE in values, values.get(ID), FORCE in values)
    with operator_arguments.open_ledger(request) as ledger:
        return settle(action, ledger, ruling, question, build.output_rules(values))
