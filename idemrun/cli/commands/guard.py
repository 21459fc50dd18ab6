"""`idemrun guard`: starting a program with shims on its PATH, which catch its risky calls."""

import errno
import os
from collections.abc import Mapping, Sequence
from contextlib import closing

from idemrun.cli.commands import ledgers
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.core import errors, keys
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt, nearest
from idemrun.guard.shims import contents, handover, lifetime
from idemrun.ledger import places
from idemrun.options import table
from idemrun.options.guard_table import LIST, ONCE, RULES, SERIAL, URL
from idemrun.options.values import BadOption, Values
from idemrun.rules import rulebook, url_fields
from idemrun.rules.rulebook import ListedRule
from idemrun.system import guards, home, host
from idemrun.system.yamltext import Fields

_MAX_TASK = 900  # leaves room in a key for a rule's name, a digest and a period


def main(request: Request) -> int:
    values, command = request.values, request.wrapped
    if LIST in values:
        if command:
            raise Refused("--list runs nothing; leave out either --list or the program")
        entries = _rules_in_force(values)
        return _show_rules(entries, _names_of_once_rules(values, entries))
    task = checked_task(values.get(table.TASK, os.environ.get("IDEMRUN_TASK")))
    if not command:
        raise Refused("no program: put it after --, as in idemrun guard --task TASK -- PROGRAM")
    if not command[0]:
        raise Refused("the program's name is empty (an unset variable?)")
    entries = _rules_in_force(values)
    once = _names_of_once_rules(values, entries)
    place, secrets = _ledger_for_descendants(values.get(table.LEDGER))
    ledgers.warn_if_ledger_is_unsafe(values)
    for entry in entries:
        if entry.source and entry.rule is not rulebook.URL and (missing := _not_on_path(entry)):
            streams.say(f"{entry.source}: warning: {missing}, so it is not guarded")
        elif entry.rule.name in once and not any(contents.locate(m[0]) for m in entry.rule.matches):
            streams.say(
                f"--once {entry.rule.name}: warning: {_not_on_path(entry)}, so it is not guarded"
            )
    settings = {
        "task": task,
        "place": place,
        "directory": host.working_directory(),
        "once": once,
        "serial": SERIAL in values,
        "urls": values.get(URL, ()),
        "url_options": url_fields.as_words(entries[-1].fields) if URL in values else (),
    }
    plan = contents.ShimPlan(
        task,
        [entry.rule.name for entry in entries],
        [entry for entry in entries if entry.rule is not rulebook.URL],
        [
            match
            for entry in entries
            if not entry.rule.watches_pushes
            for match in entry.rule.matches
        ],
        "idemrun.cli.commands.shim",
        settings,
    )
    ours = contents.environment(lifetime.make(plan, home.find()))
    environment = {**host.environment(), **ours, **secrets, guards.TASK: task}
    environment.pop(contents.INSIDE, None)
    return replace_process(command[0], command, environment)


def _rules_in_force(values: Values) -> list[ListedRule]:
    entries = rulebook.for_guard(values.get(RULES), values.get(ONCE, ()))
    # Only what a rules file says about the rule `url` has no match.
    url_rule = next((entry.fields for entry in entries if not entry.rule.matches), Fields())
    entries = [entry for entry in entries if entry.rule.matches]
    if URL not in values:
        return entries
    for entry in entries:
        if entry.rule.name == rulebook.URL.name:
            raise Refused(f"{entry.source}: --url needs the name {entry.rule.name!r} for its rule")
    return [*entries, ListedRule(rulebook.URL, url_rule, "--url")]


def _names_of_once_rules(values: Values, entries: Sequence[ListedRule]) -> list[str]:
    """The rules that allow only one action for the task, by --once or by their own `once`."""
    rules = {entry.rule.name: entry.rule for entry in entries}
    for name in values.get(ONCE, ()):
        if name not in rules:
            meant = nearest(name, rules)
            hint = f"did you mean {meant}?" if meant else "`idemrun guard --list` shows them"
            hint = "give --url too" if name == rulebook.URL.name else hint
            raise BadOption(ONCE, f" {excerpt(name, 60)}: no rule in force has that name; {hint}")
        if table.PER in rules[name].values:
            raise BadOption(ONCE, f" {name}: it is for the whole task, but that rule has `per`")
    return [name for name, rule in rules.items() if rule.once or name in values.get(ONCE, ())]


def replace_process(name: str, command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Replace this process with the command. If that fails, say why and return the exit status."""
    error = handover.become(name, command, environment)
    if error.errno == errno.ENOENT:
        streams.say(f"the program {command[0]!r} was not found; nothing ran")
        return errors.NOT_FOUND
    streams.say(f"the program {command[0]!r} could not be started ({errors.reason(error)})")
    return errors.CANNOT_EXECUTE


def checked_task(given: str | None) -> str:
    if given is None:
        raise Refused("no task: name it with --task TASK, the same for every restart")
    if len(task := keys.checked(given, "task")) > _MAX_TASK:
        raise Refused(f"the task has {len(task)} characters; the limit is {_MAX_TASK}")
    return task


def _ledger_for_descendants(option: str | None) -> tuple[str, dict[str, str]]:
    """An address of the ledger that works from any directory, and variables to go with it.

    The address is written into the shims. If the full address holds a secret, it travels in a
    variable instead, so that it stays off the disk.
    """
    with closing(places.open_ledger(option)) as ledger:
        ledger.store.refuse_if_unwritable()
        place, whole = ledger.store.place, places.pinned(option, ledger)
    return place, {} if whole == place else {secret_variable(place): whole}


def secret_variable(place: str) -> str:
    """The variable for a ledger's full address. Each ledger has its own, so guards can nest."""
    return f"IDEMRUN_GUARD_{keys.digest(os.fsencode(place))[:12].upper()}"


def _not_on_path(entry: ListedRule) -> str:
    programs = dict.fromkeys(match[0] for match in entry.rule.matches)
    names = [program for program in programs if not contents.locate(program)]
    return f"no {' or '.join(names)} is on PATH" if names else ""


def _show_rules(entries: Sequence[ListedRule], once: Sequence[str]) -> int:
    from idemrun.cli.render import tables

    rows = [
        (
            entry.rule.name,
            ", ".join(map(" ".join, entry.rule.matches)),
            "check" if entry.rule.has_check else "operator",
            entry.source or "built in",
            (_not_on_path(entry) or "once" * (entry.rule.name in once), "yellow"),
        )
        for entry in entries
    ]
    if rows:
        tables.table(("RULE", "MATCHES", "DOUBT GOES TO", "FROM", "NOTE"), rows)
    return 0
