"""A call that a rule has caught, and the job that it becomes."""

import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from idemrun.command.job import Job
from idemrun.core import ids
from idemrun.core.errors import Refused
from idemrun.core.record import CLEARED, Record
from idemrun.core.units import timestamp
from idemrun.engine.output import OutputRules
from idemrun.engine.series import Order, Series, SeriesGate
from idemrun.ledger.ledger import Ledger
from idemrun.options.rule_table import PROMPTS, RECHECK
from idemrun.options.values import Values
from idemrun.rules import rechecking, scripts
from idemrun.rules.definition import Rule


class Allowance(NamedTuple):
    """Limits the new effects of a command that is never skipped. See guard/allowances.py."""

    new_effects: int  # how many it would have, of the kind that the task may have one of
    refusal: Callable[[Record | None], Refused]  # given the record of the task's one, if it has one


class RuledCall(NamedTuple):
    rule: Rule
    job: Job  # its check is yet to be given the variables
    variables: Mapping[str, str] = {}
    former: str | None = None  # the key that it had before its rule was corrected
    # Keys that counted more of this very call, as all of a mail's bytes. One on record is used.
    narrower: tuple[str, ...] = ()
    values: Values = Values()  # the options in force: the line's, and then the rule's
    task: str | None = None
    follows: str | None = None  # for a later effect of one command, the key of its first effect
    coded_check: rechecking.CodedCheck | None = None
    allowance: Allowance | None = None


def ready(call: RuledCall, ledger: Ledger, order: Order = Order.FREE) -> Job:
    """The call's job, completed with what the ledger knows and whether there is a terminal.

    `order` is what `guard` was told about the rule's calls.
    """
    order = Order.ONCE if call.rule.once else order
    if order is Order.ONCE and call.follows and ledger.read(call.follows).done:
        order = Order.SERIAL  # this is the rest of the one command that was allowed
    job, data = call.job, None
    for narrower in call.narrower:
        if not ledger.read(narrower).is_fresh:
            job = job._replace(action=job.action._replace(key=narrower))
            break
    if job.question and job.question.shell:
        variables = {**call.variables, scripts.BEGAN: timestamp(time.time())}
        record = ledger.read(job.key).record if scripts.BEGAN in job.question.shell else None
        if record and record.state != CLEARED and record.started_at:
            variables[scripts.BEGAN] = record.started_at
        data = rechecking.CallData(variables, job.command[1:], period=job.period)
        job = job._replace(question=data.bound(job.question))
    at_terminal = job.stream and job.stdin is None and os.isatty(0) and os.isatty(1)
    if PROMPTS in call.values and at_terminal:
        # The program will prompt a person. Its output is not kept for replay, and only an id shows
        # success, since the person may quit without making anything.
        find: ids.Finder = call.values[PROMPTS]
        job = job._replace(tty=True, output=OutputRules(find, need_id=True, keep_output=0))
    # In a series the next call may be worded otherwise, and then nobody could ask about this one.
    if order is not Order.FREE or (job.tty and job.output.need_id):
        job = job._replace(asks_after_failure=True)
    if call.task is None or not job.is_keyed_by_rule:
        return job
    series = Series(call.task, call.rule.name, order)
    # A call that has no check of its own can still ask the rule's check about an earlier call.
    values = call.rule.values | call.values if RECHECK in call.values else call.values
    recheck = rechecking.recheck(values, data, ledger)
    if call.coded_check and job.question and job.question.ask:
        recheck = call.coded_check.recheck(values, ledger)
    return job._replace(gate=SeriesGate(series, job.key, ledger, call.former, recheck))
