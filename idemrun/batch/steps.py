"""The steps of a batch, which are all checked before the first one runs."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.options import build, table
from idemrun.options.values import Values

PLACEHOLDER = "{item}"
_FILLED = (
    *(table.KEY, table.TASK, table.STEP, table.CONTENT),
    *(table.CONTAINS, table.CONTAINS_FILE, table.CREATES, table.NOTE),
)


class Step(NamedTuple):
    """The items of a list share `values` and `command`, so that a long list stays small."""

    where: str  # the file and line, for messages
    values: Values
    command: tuple[str, ...]
    item: str | None = None
    executable: str | None = None
    name: str | None = None
    needs: frozenset[str] = frozenset()  # the id variables that its shell text reads
    # Set once it is validated.
    now: float | None = None  # one period for the whole batch
    key: str = ""

    @property
    def labels(self) -> dict[str, object]:
        """What a batch adds to an action's JSON."""
        return {"name": self.name} if self.item is None else {"item": self.item}

    def job(self) -> Job:
        values, command, item = self.values, self.command, self.item
        if item is not None:
            values, command = _filled(values, item), _fill(command, item)
        if "-" in (*values.get(table.INPUT, ()), values.get(table.CONTAINS_FILE)):
            raise Refused("a batch cannot read - (stdin) for one of its steps; name a file")
        if item is None:
            return build.job(values, command, self.now)._replace(executable=self.executable)
        # A command that reads $IDEMRUN_ITEM has the same arguments for every item.
        identity = command if has_placeholder(self.command) else (*command, item)
        job = build.job(values, command, self.now, identity)
        return job._replace(environment={"IDEMRUN_ITEM": item})


def id_variable(name: str) -> str:
    return "IDEMRUN_ID_" + name.upper().replace("-", "_")


def has_placeholder(texts: Iterable[str]) -> bool:
    return any(PLACEHOLDER in text for text in texts)


def _fill(texts: Iterable[str], item: str) -> tuple[str, ...]:
    return tuple(text.replace(PLACEHOLDER, item) for text in texts)


def _filled(values: Values, item: str) -> Values:
    for option in _FILLED:
        if PLACEHOLDER in (text := values.get(option, "")):
            values = values.having(option, text.replace(PLACEHOLDER, item))
    if table.INPUT in values:
        values = values.having(table.INPUT, _fill(values[table.INPUT], item))
    return values


def validated(steps: Iterable[Step]) -> list[Step]:
    """The steps without repeats, once every one of them is known to be sound."""
    seen: dict[tuple[str | None, str], tuple[int, Step]] = {}
    made: dict[str, str] = {}  # the key that each --creates path is for
    unique, now = [], time.time()
    for step in steps:
        try:
            job = step._replace(now=now).job()
        except Refused as error:
            raise Refused(f"{step.where}: {error}", *error.advice) from None
        step = step._replace(now=now, key=job.key)
        work = int(keys.digest(keys.content((*job.command, step.item or ""))), 16)
        first_work, first = seen.setdefault((step.values.get(table.LEDGER), job.key), (work, step))
        if first_work != work:
            raise Refused(
                f"{step.where}: the key {job.key!r} is also that of {first.where}, "
                "which has a different command"
            )
        path = job.question and job.question.creates
        if path and made.setdefault(path, job.key) != job.key:
            raise Refused(
                f"{step.where}: --creates {path} is also the file of the key {made[path]!r}, "
                "so this one would be taken for done"
            )
        if first is step or step.name:  # later steps will want the id under this name too
            unique.append(step)
    return unique
