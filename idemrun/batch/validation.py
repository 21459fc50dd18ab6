"""Checking every step of a batch before the first one runs."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable

from idemrun.batch.steps import Step
from idemrun.checks.unset_variables import needed_by
from idemrun.command.job import Job
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.options import build, table


def validated(steps: Iterable[Step]) -> list[Step]:
    """All the steps with their keys, once every one of them is known to be sound."""
    # The first step with each key, by ledger and key.
    seen: dict[str | None, dict[str, Step]] = defaultdict(dict)
    check_targets: dict[str, str] = {}  # the key for which each file or text would show the effect
    checked_cells: dict[tuple[str, ...], Step] = {}  # the first row whose check is given them
    found: list[Step] = []
    now, is_utf8 = time.time(), sys.getfilesystemencoding() == "utf-8"
    for step in steps:
        try:
            step, job = _keyed(step, now if step.now is None else step.now, not found)
            if not is_utf8:
                _refuse_unspellable(step)
            if step.key:
                first = seen[step.values.get(table.LEDGER)].setdefault(step.key, step)
                step = _marked_if_repeat(step, first)
                _refuse_changed_report_key(step)
                _refuse_check_that_confuses_rows(step, checked_cells)
            if job and job.question:
                _refuse_shared_check_target(step, job, check_targets)
        except Refused as error:
            raise error.at(step.where) from None
        found.append(step)
    return found


def _keyed(step: Step, now: float, is_first: bool) -> tuple[Step, Job | None]:
    """The step with its key, and its job if that might be refused.

    Building a job costs more than all the rest of validation, so most rows go without.
    """
    if step.awaits_rule:
        from idemrun.batch import auto_steps

        return auto_steps.validated(step, now)
    if step.template and step.row and step.is_row and not (is_first or step.template.varies):
        key = build.key(step.template.filled_options(step.row.named()), (), (), now)
        return step._replace(now=now, key=key), None
    job = step._replace(now=now).outline()
    return step._replace(now=now, key="" if step.always else job.key), job


def _refuse_unspellable(step: Step) -> None:
    texts = (*step.command, step.key, step.item, step.row and step.row.packed)
    for text in (*texts, step.values.get(table.CHECK)):
        try:
            os.fsencode(text or "")
        except UnicodeEncodeError as error:
            raise Refused(
                f"no command can be given {error.object[error.start]!a} in this locale, "
                f"whose encoding is {error.encoding}; set LC_ALL=C.UTF-8"
            ) from None


def _what_it_does(step: Step) -> object:
    if step.row and step.is_row:  # by every cell, also one that no command gets
        return sorted(cell for _, cell in step.row.own() if cell), step.row.meaning()
    values, command = step.filled()
    inputs = values.get(table.INPUT) if table.KEY in values else None
    return command, step.item, inputs, step.meaning()


def _marked_if_repeat(step: Step, first: Step) -> Step:
    if first is step:
        return step
    if _what_it_does(first) == _what_it_does(step):
        # Later steps will want the id under this name too.
        return step if step.name else step._replace(repeats=first.where)
    same = f"the key {step.key!r} is also that of {first.where}"
    if step.is_row:
        raise Refused(
            f"{same}, which is a different row",
            "If they are one action, remove one. If they are two and no row has run yet, add a",
            "column to the key. Later that would run every row again, so run the second row",
            "from a file of its own, with another key and a check that tells the two apart.",
        )
    if step.item != first.item:
        raise Refused(f"{same}, which is a different item", "If they are one action, remove one.")
    raise Refused(f"{same}, which has a different command")


def _refuse_changed_report_key(step: Step) -> None:
    if not (step.row and step.row.columns.is_report and step.is_row):
        return
    if (reported := step.row.named().get("idemrun_key")) and reported != step.key.strip():
        raise Refused(
            f"its idemrun_key is {excerpt(reported, 100)!r}, but its key would now be {step.key!r}",
            "A spreadsheet may have retyped a cell, as 00123 to 123, or the options have changed.",
            "If this is meant to be a new action, empty its idemrun_key.",
        )


def _refuse_shared_check_target(step: Step, job: Job, check_targets: dict[str, str]) -> None:
    """Refuse two keys whose checks look for the same file or text.

    The effect of one would pass for the effect of the other.
    """
    assert job.question
    path, text = job.question.creates, job.question.contains
    if path and check_targets.setdefault(path, job.key) != job.key:
        raise Refused(
            f"--creates {path} is also the file of the key {check_targets[path]!r}, "
            "so this one would be taken for done"
        )
    by_text = step.is_row and step.template and step.template.in_check
    alike = by_text and "IDEMRUN_" not in job.question.shell
    if alike and text and check_targets.setdefault(text, job.key) != job.key:
        raise Refused(
            f"the check would look for {excerpt(text, 60)!r}, "
            f"as for the key {check_targets[text]!r}, so this row would be taken for done",
            "Look for the columns of the key, or have the check read $IDEMRUN_KEY.",
        )


def _refuse_check_that_confuses_rows(step: Step, seen: dict[tuple[str, ...], Step]) -> None:
    """Refuse a row for which the check's line reads only blanks, or the cells of another row."""
    template = step.template
    if not (template and step.row and step.is_row and template.check_may_confuse_rows):
        return
    named = step.row.named()
    cells = {name: named[name] for name in sorted(template.in_check) if name in named}
    if not cells:  # it reads the row of an outer batch
        return
    first = seen.setdefault((*cells, *cells.values()), step)
    is_blank = not any(cells.values()) and needed_by(step.values[table.CHECK])
    if is_blank or first.key != step.key:
        how = "blank here" if is_blank else f"the same as in {first.where}"
        raise Refused(
            f"what the check reads of this row ({', '.join(cells)}) is {how}, so it could take "
            "another row's effect for this one's",
            "Have the check's line read the columns of the key, or $IDEMRUN_KEY.",
        )
