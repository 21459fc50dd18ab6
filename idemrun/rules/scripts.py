"""The shell text in a rule: the variables that it may use, and running it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from idemrun.checks.shell import SIGPIPE, ShellRun, syntax_error
from idemrun.core.errors import Refused, reason
from idemrun.core.quoting import excerpt, nearest
from idemrun.core.units import span
from idemrun.options import build, table
from idemrun.options.rule_table import FILTER, IDENTITY, REMEMBER
from idemrun.rules.definition import Rule
from idemrun.system import host
from idemrun.system.yamltext import Fields, Malformed

BEGAN, REMEMBERED = "attempt_began", "remembered"
_VARIABLE = re.compile(
    rf"\$\{{?#?(opt_\w+|arg[1-9]|operands|identity|{REMEMBERED}|{BEGAN})\b", re.ASCII
)


def variable(option: str) -> str:
    return "opt_" + re.sub(r"\W", "_", option.lstrip("-"))


def variables_in(text: str) -> list[str]:
    """The names of the call's variables that this shell text uses."""
    return _VARIABLE.findall(text)


def proofread(rule: Rule, fields: Fields) -> None:
    """Refuse shell text that has a syntax error or uses an `$opt_` variable that nothing sets.

    A misspelt variable would be blank at every call, and so make all calls one action.
    """
    declared = {variable(option.name) for option in rule.spellings.values()}
    for option in (IDENTITY, FILTER, REMEMBER, table.CHECK):
        if (text := rule.values.get(option)) is None:
            continue
        field, line = option.name, fields[option.name].line
        for name in variables_in(text):
            if name.startswith("opt_") and name not in declared:
                meant = nearest(name, declared, 0.8)
                hint = f"did you mean ${meant}?" if meant else "add its option to `options`"
                raise Malformed(line, f"{field} uses ${name}, which nothing sets; {hint}")
            if name == REMEMBERED and (option is not table.CHECK or REMEMBER not in rule.values):
                raise Malformed(line, f"{field} uses ${name}, which `remember` sets for a check")
        if complaint := syntax_error(text):
            raise Malformed(line, f"{field} is not valid shell: {excerpt(complaint)}")


def bound(
    text: str, variables: Mapping[str, str], arguments: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """`text`, led by assignments of the variables that it uses, and the "$@" that goes with it.

    The values travel as arguments, so they are never read as shell, and the command does not get
    them in its environment.
    """
    used = {name: variables.get(name, "") for name in variables_in(text)}
    for name, value in used.items():
        if "\0" in value:
            raise Refused(f"${name} would hold a NUL byte, which a shell cannot be given")
    return "".join(f"{name}=$1; shift; " for name in used) + text, (*used.values(), *arguments)


def output(rule: Rule, field: str, text: str, arguments: Sequence[str]) -> Iterator[bytes]:
    """The stdout of `text`. Part of an answer would make a wrong key, so any failure is refused."""
    timeout = build.check_timeout(rule.values)
    run = ShellRun(text, arguments, host.environment(), timeout)
    try:
        yield from run.output()
    except OSError as error:
        raise Refused(f"its {field} could not be started: {reason(error)}") from None
    if run.status is None:
        raise Refused(f"its {field} did not finish within {span(timeout)} (check-timeout)")
    if status := run.status or next((n for n in run.stages if n not in (0, SIGPIPE)), 0):
        said = run.stderr.decode(errors="replace").strip().splitlines()[-5:]
        raise Refused(
            f"its {field} failed with status {status if status > 0 else 128 - status}",
            *(f"  its stderr: {excerpt(line)}" for line in said),
        )
