"""From a call that a rule caught to its Job.

The content is frozen, as in core/keys.py: encoding it another way would repeat finished actions.
"""

import os
from collections.abc import Sequence

from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.guard import inputs, shell
from idemrun.guard.inputs import Inputs
from idemrun.guard.rules import FILTER, IDENTITY, Rule
from idemrun.guard.syntax import Call, Given
from idemrun.options import build, table
from idemrun.system import files


def job(task: str, rule: Rule, call: Call, command: Sequence[str]) -> Job:
    read = Inputs(command[1:])
    options, digests = _read_files(rule, call, read)
    variables = {shell.variable(option.name): option.value for option in options}
    variables |= {f"arg{number}": word for number, word in enumerate(call.operands, 1)}
    digests += [
        _read_input(rule, path, read, variables) for path in rule.values.get(table.INPUT, ())
    ]
    if IDENTITY in rule.values:
        identity = variables["identity"] = _identity(rule, read, variables)
        content = keys.content([identity], digests) if digests else os.fsencode(identity)
    else:
        content = keys.content(_plainly(command[0], rule, call, options), digests)
    read.rewind()

    values = rule.values.without(table.INPUT)
    values = values.having(table.KEY, keys.derived(task, rule.name, content))
    if rule.given(call) & rule.no_check_with:
        values = build.fitted(values.without(table.CHECK, table.CREATES), ())
    made = build.job(values, (command[0], *read.arguments))._replace(stdin=read.stdin)
    if made.question is None:
        return made
    text, arguments = shell.bound(made.question.shell, variables, read.arguments)
    return made._replace(question=made.question._replace(shell=text, arguments=arguments))


def _read_files(rule: Rule, call: Call, read: Inputs) -> tuple[list[Given], list[str]]:
    """The options, with `--body-file F` turned into `--body TEXT`, and other files' digests."""
    options, texts, digests = [], [], []
    for option in sorted(call.options, key=lambda option: option.name):
        if stands_for := rule.files.get(option.name):
            data = b"".join(files.chunks(read.path(option), option.name))
            texts.append(Given(stands_for, os.fsdecode(data), option.at))
            continue
        if option.name in rule.files:
            if inputs.is_readable(option.value):
                digests.append(files.digest_of(files.chunks(read.path(option), option.name)))
            else:  # mail's -a is an attachment in one version, and a header in another
                digests.append(keys.digest(b"name:" + os.fsencode(option.value)))
        options.append(option)
    return sorted(options + texts, key=lambda option: option.name), digests


def _read_input(rule: Rule, path: str, read: Inputs, variables: dict[str, str]) -> str:
    if path != "-":
        return files.digest(path)
    if FILTER not in rule.values:
        return files.digest_of(files.chunks(read.stdin_path(), "stdin"))
    text, arguments = shell.bound(rule.values[FILTER], variables, read.arguments)
    text = f"exec <{read.stdin_path()}; {text}"
    return files.digest_of(shell.output(rule, "filter", text, arguments))


def _identity(rule: Rule, read: Inputs, variables: dict[str, str]) -> str:
    read.rewind()
    text, arguments = shell.bound(rule.values[IDENTITY], variables, read.arguments)
    printed = b"".join(shell.output(rule, "identity", text, arguments))
    if not printed.strip():
        raise Refused("its identity printed nothing")
    return os.fsdecode(printed.rstrip(b"\n"))


def _plainly(program: str, rule: Rule, call: Call, options: list[Given]) -> list[str]:
    """The call with one spelling and one order for its declared options, and no file's name."""
    declared = (f"{o.name}={'' if o.name in rule.files else o.value}" for o in options)
    return [program, *declared, *call.others]
