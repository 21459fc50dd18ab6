"""`idemrun resolve`."""

from idemrun.cli.commands import operator_arguments
from idemrun.cli.commands.resolve_interactive import walk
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
        with operator_arguments.opened(request, must_exist=True) as ledger:
            return walk(ledger, values.get(table.NOTE))
    if sum(option in values for option in (DONE, NOT_DONE, table.CHECK, table.CREATES)) != 1:
        raise Refused("say what happened with one of --done, --not-done and --check")
    relations.enforce(values, relations.RESOLVE)
    job = build.job(values.having(table.KEY, key), ())
    with operator_arguments.opened(request) as ledger:
        return settle(job, ledger, Ruling(DONE in values, values.get(ID), FORCE in values))
