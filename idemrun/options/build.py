"""Build an action's key, its check and its Job from the values of its options."""

import os
import re
import time
from functools import cache
from itertools import product

from idemrun.checks.question import TIMEOUT, Question
from idemrun.command.job import KILL_AFTER, Job
from idemrun.core import keys
from idemrun.core.action import LEASE, Action, Input, Resaved, Watched
from idemrun.core.errors import Refused
from idemrun.core.light_typing import NamedTuple
from idemrun.core.quoting import shell_word
from idemrun.engine.output import OutputRules
from idemrun.options import relations, table
from idemrun.options.values import BadOption, Values
from idemrun.system import host

MAX_TEXT_MIB = 1
_MOST_MIXED = 4  # up to this many inputs, each may have been saved in a way of its own
_CENTURY = 100 * 365 * 86400


class InputDigests(NamedTuple):
    digests: tuple[str, ...]
    stdin: int | None  # if hashing used up stdin, a descriptor that holds a copy of it


def names_key(values: Values) -> bool:
    """Whether these options name the action, by --key or by --step."""
    return table.KEY in values or table.STEP in values


def gives_check(values: Values) -> bool:
    """Whether these options give a check, by --check or by --creates."""
    return table.CHECK in values or table.CREATES in values


def check_timeout(values: Values) -> float:
    return values.get(table.CHECK_TIMEOUT, TIMEOUT)


def passes_stdout_through(values: Values) -> bool:
    """Whether the command's stdout is passed on. --json and --print-id use stdout themselves."""
    return table.JSON not in values and table.PRINT_ID not in values


def is_auto(values: Values) -> bool:
    """Whether a rule is to complete these options: --auto says so, or they name no action."""
    return table.AUTO in values or not names_key(values)


def inputs(values: Values) -> InputDigests:
    """Hash each file that --input names."""
    digests, stdin = [], None
    for path in values.get(table.INPUT, ()):
        from idemrun.system import files, rereading

        if path == "-":
            digest, stdin = rereading.copy_with_digest(path, "stdin")
        else:
            digest = files.digest(path)
        digests.append(digest)
    return InputDigests(tuple(digests), stdin)


def key(values: Values, command: tuple[str, ...], digests: tuple[str, ...], now: float) -> str:
    """The named or derived key, with the period appended if --per is given."""
    text = values[table.KEY] if table.KEY in values else _derived_key(values, command, digests)
    if table.PER in values:
        from datetime import datetime

        when = datetime.fromtimestamp(moment(values, now), values.get(table.TZ))
        text = keys.with_period(keys.checked(text), values[table.PER], when)
    return keys.checked(text)


def period(values: Values, now: float) -> str | None:
    """The label of the period that --per and --at select, such as 2026-12-29."""
    if table.PER not in values:
        return None
    from idemrun.core import periods

    return periods.label(values[table.PER], moment(values, now), values.get(table.TZ))


def current_period(values: Values, now: float) -> str | None:
    """The label of the period that holds `now`, whatever --at and --grace say."""
    return period(values.without(table.AT, table.GRACE), now)


def _far_future_period(values: Values, now: float) -> str | None:
    """If --at or --grace selects a period other than the current one, a period a century from now.

    The check is asked about that period too. If it finds an effect there, it cannot tell periods
    apart, and its answer is not trusted.
    """
    if table.AT not in values and table.GRACE not in values:
        return None
    if period(values, now) == current_period(values, now):
        return None
    return current_period(values, now + _CENTURY)


def moment(values: Values, now: float) -> float:
    """A time that lies in the period that --at selects, or else `now` less --grace."""
    if (at := values.get(table.AT)) is None:
        return max(now - values.get(table.GRACE, 0.0), 0)
    from idemrun.core import periods

    try:
        return periods.moment_of(at, values[table.PER], values.get(table.TZ))
    except ValueError as error:
        raise BadOption(table.AT, f" {at.text}: {error}") from None


def _derived_key(values: Values, command: tuple[str, ...], digests: tuple[str, ...]) -> str:
    task, step = values.get(table.TASK, os.environ.get("IDEMRUN_TASK")), values.get(table.STEP)
    if step is None:
        if table.TASK in values:
            raise BadOption(table.TASK, " needs ", table.STEP)
        raise Refused("no key: name the action with --key KEY, or with --task and --step")
    if task is None:
        raise BadOption(table.STEP, " needs ", table.TASK, ", or IDEMRUN_TASK in the environment")
    if table.CONTENT in values:
        return keys.derived(task, step, os.fsencode(values[table.CONTENT]))
    if not command and table.INPUT not in values:
        raise Refused("nothing to derive the key from: give the command after --, or --content")
    return keys.derived(task, step, keys.content(command, digests))


def text_to_find(given: str | None, path: str | None, option: str) -> str | None:
    """The text `given`, or that in the file `path`. `option` names the file in an error."""
    if path is not None:
        from idemrun.system import files

        given = files.read_text(path, option, MAX_TEXT_MIB)
    if given is not None and not any(char.isascii() and char.isalnum() for char in given):
        from idemrun.checks.text.characters import refuse_blank

        try:
            refuse_blank(given)
        except ValueError as error:
            raise Refused(f"{option} {path}: {error}" if path else str(error)) from None
    return given


def question(values: Values) -> Question | None:
    """The check that --check or --creates describes, or None if neither is given."""
    if path := values.get(table.CREATES):
        if not path.startswith("/"):
            meant = os.path.join(host.working_directory(), path)
            raise BadOption(
                table.CREATES,
                f" {path} is a relative path, which the command may resolve from "
                f"another directory; use {shell_word(os.path.normpath(meant))}",
            )
        return Question(creates=path)
    if table.CHECK not in values:
        return None
    given, path = values.get(table.CONTAINS), values.get(table.CONTAINS_FILE)
    return Question(
        values[table.CHECK],
        contains=text_to_find(given, path, "--contains-file"),
        exact=table.EXACT in values,
        any_output=table.ANY_OUTPUT in values,
        absent_on=values.get(table.ABSENT_ON, frozenset[int]()),
        timeout=check_timeout(values),
    )


def output_rules(values: Values) -> OutputRules:
    return OutputRules(
        find_id=values.get(table.ID_REGEX) or values.get(table.ID_JSON),
        need_id=table.NEED_ID in values,
        keep_output=values.get(table.KEEP_OUTPUT),
        no_effect_if=values.get(table.NO_EFFECT_IF),
        exists_if=values.get(table.EXISTS_IF),
    )


def action(
    values: Values,
    name: str,
    command: tuple[str, ...] = (),
    digests: tuple[str, ...] = (),
    asked: Question | None = None,
    stdin: int | None = None,
) -> Action:
    """The action with the key `name`. `digests` and `stdin` are what `inputs` gave."""
    described = digests if table.KEY in values else ()  # a derived key holds them already
    return Action(
        name,
        program=command[0].rpartition("/")[2] if command else None,
        fingerprint=keys.fingerprint(command, described) if command else None,
        command=command if table.KEEP_COMMAND in values else None,
        note=values.get(table.NOTE),
        is_file=table.CREATES in values,
        settle=values.get(table.SETTLE),
        wait=values.get(table.WAIT, 0.0),
        lease=values.get(table.LEASE, LEASE),
        strict=table.STRICT in values,
        accepts_changes=table.ACCEPT_CHANGES in values,
        need_ledger=table.NEED_LEDGER in values,
        watched=_watched(values, described, asked or Question()),
        resaved=_resaved(values, command, described, stdin) if command and described else None,
    )


def _resaved(
    values: Values, command: tuple[str, ...], digests: tuple[str, ...], stdin: int | None
) -> Resaved:
    @cache
    def forms() -> tuple[str, ...]:
        from idemrun.system import text_forms

        each = [
            text_forms.digests(stdin if path == "-" and stdin is not None else path, digest)
            for path, digest in zip(values[table.INPUT], digests, strict=True)
        ]
        ways = product(*each) if len(each) <= _MOST_MIXED else zip(*each, strict=True)
        return tuple(keys.fingerprint(command, way) for way in ways)

    return Resaved(keys.fingerprint(command, digests), forms)


def _watched(values: Values, digests: tuple[str, ...], asked: Question) -> Watched:
    paths, text_file = values.get(table.INPUT, ()), values.get(table.CONTAINS_FILE)
    inputs = tuple(
        Input("stdin" if path == "-" else path, digest, _is_named_in(asked.shell, path))
        for path, digest in zip(paths, digests, strict=False)
    )
    texts = {table.CONTAINS_FILE.name: asked.contains or ""} if text_file else {}
    return Watched(inputs, texts=texts)


def _is_named_in(shell: str, path: str) -> bool:
    """Whether the file's own name is a word of the shell line, with or without a directory."""
    name = re.escape(os.path.basename(path))
    return path != "-" and bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", shell))


def job(
    values: Values,
    command: tuple[str, ...],
    now: float | None = None,
    identity: tuple[str, ...] | None = None,
    recorded: tuple[str, ...] | None = None,
) -> Job:
    """Validate the options, and build the Job that runs `command`.

    `now` selects the period for --per. A derived key is made from the words of `identity` if they
    are given, and otherwise from the command. So is the fingerprint from those of `recorded`.
    """
    relations.enforce(values, relations.ACTION)
    if table.MARK_APPLIED in values:  # the rule psql takes it out, and nothing else may ignore it
        raise BadOption(table.MARK_APPLIED, " is only for a psql command under ", table.AUTO)
    if command and not command[0]:
        raise Refused("the command's name is empty (an unset variable?)")
    if command and table.HTTP in values:
        from idemrun.http import one_request

        one_request.vet_early(command, host.environment(), table.NEED_ID in values)
    asked = question(values)
    digests, stdin = inputs(values)
    now = time.time() if now is None else now
    name = key(values, identity or command, digests, now)
    return Job(
        action(values, name, recorded or command, digests, asked, stdin),
        command,
        stdin=stdin,
        question=asked,
        verify=table.VERIFY in values,
        http=table.HTTP in values,
        no_effect_on=values.get(table.NO_EFFECT_ON, frozenset[int]()),
        timeout=values.get(table.TIMEOUT),
        kill_after=values.get(table.KILL_AFTER, KILL_AFTER),
        output=output_rules(values),
        evidence=table.NO_EVIDENCE not in values and values.get(table.KEEP_OUTPUT) != 0,
        tty=table.TTY in values,
        period=period(values, now),
        control=_far_future_period(values, now),
    )
