"""`idemrun guard`."""

import errno
import os
from collections.abc import Mapping, Sequence
from contextlib import closing

from idemrun.cli.commands import ledgers
from idemrun.cli.parse.command import Request
from idemrun.cli.parse.guarding import LIST, RULES
from idemrun.cli.render import advice, streams
from idemrun.core import errors, keys
from idemrun.core.errors import Refused
from idemrun.guard import handover, janitor, rulebook, shims
from idemrun.guard.rulebook import Entry
from idemrun.ledger import places
from idemrun.options import table
from idemrun.system import host

_MAX_TASK = 900  # leaves room in a key for a rule's name, a digest and a period


def main(request: Request) -> int:
    values, command = request.values, request.wrapped
    if LIST in values:
        if command:
            raise Refused("--list runs nothing; leave out either --list or the program")
        return _show(rulebook.for_programs(values.get(RULES)))
    task = _task(values.get(table.TASK, os.environ.get("IDEMRUN_TASK")))
    if not command:
        raise Refused("no program: put it after --, as in idemrun guard --task TASK -- PROGRAM")
    if not command[0]:
        raise Refused("the program's name is empty (an unset variable?)")
    entries = rulebook.for_programs(values.get(RULES))
    place = _place(values.get(table.LEDGER))
    ledgers.warn_of_place(values)
    for entry in entries:
        if entry.source and (missing := _missing(entry)):
            streams.say(f"{entry.source}: warning: {missing}, so it is not guarded")
    directory = shims.make(
        entries, "idemrun.cli.commands.shim", task, place, host.working_directory()
    )
    janitor.hire(directory)
    ours = {"PATH": f"{directory}:{host.search_path()}", advice.GUARDED: task}
    return become(command[0], command, {**host.environment(), **ours})


def become(name: str, command: Sequence[str], environment: Mapping[str, str]) -> int:
    error = handover.become(name, command, environment)
    if error.errno == errno.ENOENT:
        streams.say(f"the program {command[0]!r} was not found; nothing ran")
        return errors.NOT_FOUND
    streams.say(f"the program {command[0]!r} could not be started ({errors.reason(error)})")
    return errors.CANNOT_EXECUTE


def _task(given: str | None) -> str:
    if given is None:
        raise Refused("no task: name it with --task TASK, the same for every restart")
    if len(task := keys.checked(given, "task")) > _MAX_TASK:
        raise Refused(f"the task has {len(task)} characters; the limit is {_MAX_TASK}")
    return task


def _place(option: str | None) -> str:
    """The ledger, spelled so that every descendant finds the same one."""
    with closing(places.open_ledger(option)) as ledger:
        ledger.store.foresee_refusal()
        return places.pinned(option, ledger)


def _missing(entry: Entry) -> str:
    programs = dict.fromkeys(match[0] for match in entry.rule.matches)
    names = [program for program in programs if not shims.locate(program)]
    return f"no {' or '.join(names)} is on PATH" if names else ""


def _show(entries: Sequence[Entry]) -> int:
    from idemrun.cli.render import tables

    rows = [
        (
            entry.rule.name,
            ", ".join(map(" ".join, entry.rule.matches)),
            "check"
            if table.CHECK in entry.rule.values or table.CREATES in entry.rule.values
            else "operator",
            entry.source or "built in",
            (_missing(entry), "yellow"),
        )
        for entry in entries
    ]
    if rows:
        tables.table(("RULE", "MATCHES", "DOUBT GOES TO", "FROM", "NOTE"), rows)
    return 0
