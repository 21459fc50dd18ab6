"""The steps of a batch: an item, a row or a step of a plan, and the job that each stands for."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from idemrun.batch.placeholders import has_placeholder, with_item
from idemrun.command.job import Job
from idemrun.core import keys
from idemrun.core.errors import Refused
from idemrun.core.quoting import printable
from idemrun.options import build, table
from idemrun.options.values import Values

if TYPE_CHECKING:  # a batch of plain items need not import these
    from idemrun.batch.columns import Row
    from idemrun.batch.template import Template
    from idemrun.rules.ruled_call import RuledCall


class Step(NamedTuple):
    """One item, row or step of a plan.

    The steps of a list share `values` and `command`, so that a long list stays small.
    """

    where: str  # the file and line, for messages
    values: Values
    command: tuple[str, ...]
    item: str | None = None
    executable: str | None = None
    name: str | None = None
    needs: frozenset[str] = frozenset()  # the id variables that it uses, in shell text or in braces
    check_needs: frozenset[str] = frozenset()  # those of them that its check uses
    template: "Template | None" = None  # `values` and `command`, ready to be filled
    row: "Row | None" = None  # what they are filled with: its cells, or its variables
    # Variables as NAME=VALUE. `deciding` holds those that shape the effect, which join a derived
    # key. `bearing` adds those that the check reads, and joins the fingerprint.
    deciding: tuple[str, ...] = ()
    bearing: tuple[str, ...] = ()
    always: bool = False  # it has no record, and its job's key is only what messages call it
    # Set once it is validated.
    now: float | None = None  # the time that names its period: unless given, the batch's start
    key: str = ""
    repeats: str | None = None  # where the same step was listed before
    # Set when its turn comes: the ids of earlier steps, and more if it awaits a rule.
    ids: Mapping[str, str] = {}
    call: "RuledCall | None" = None
    refusal: Refused | None = None

    @property
    def is_row(self) -> bool:
        return self.row is not None and self.row.columns.is_table

    @property
    def labels(self) -> dict[str, object]:
        """What a batch adds to an action's JSON."""
        if self.row and self.is_row:
            return {"row": dict(self.row.own())}
        return {"name": self.name} if self.item is None else {"item": self.item}

    def meaning(self) -> Sequence[str]:
        """The cells or variables that join its fingerprint."""
        return self.row.meaning() if self.row and self.is_row else self.bearing

    def filled(self) -> tuple[Values, tuple[str, ...]]:
        """An id that is not known stands as its variable's name. Such a command is never run."""
        if (template := self.template) and self.row:
            cells = self.row.named()
            if not template.ids:
                return template.filled_options(cells), template.filled_command(cells)
            cells |= {name: self.ids.get(name) or name for name in template.ids}
            unknown = [name for name in template.ids if not self.ids.get(name)]
            values = template.without_files_named_by(unknown, template.filled_options(cells))
            return values, template.filled_command(cells)
        if self.item is not None:
            return with_item(self.values, self.command, self.item)
        return self.values, self.command

    @property
    def awaits_rule(self) -> bool:
        """Whether a rule has yet to turn it into steps. See auto_steps.py."""
        return not (self.always or self.call) and build.is_auto(self.values)

    def _identified(self) -> tuple[Values, tuple[str, ...], tuple[str, ...]]:
        """Its options and command, and the words from which a key is derived."""
        values, command = self.filled()
        # An item or a variable that the command reads from its environment is not among its
        # arguments, so it is added to what identifies the action.
        more: Sequence[str] = ()
        if self.item is not None and not has_placeholder(self.command):
            more = (self.item,)
        elif self.deciding:
            more = self.deciding
            if table.CONTENT in values:
                values = values.having(table.CONTENT, "\0".join((values[table.CONTENT], *more)))
        return values, command, (*(self._without_ids() or command), *more)

    def _without_ids(self) -> tuple[str, ...] | None:
        """Its command for its key and fingerprint, if an id is filled in. Another id is not a new
        action, whether the command gets it in an argument or in a variable.
        """
        if not (self.template and self.template.ids):
            return None
        return self._replace(ids={}).filled()[1]

    def derived_key(self) -> str:
        """The key that its task and step give, without a period."""
        values, _, identity = self._identified()
        return build.key(values.without(table.PER), identity, build.inputs(values).digests, 0)

    def outline(self) -> Job:
        """The step's job without its environment: enough to find its key and to validate it."""
        if self.refusal:
            raise self.refusal
        if self.call:
            return self.call.job
        values, command, identity = self._identified()
        refuse_stdin(values)
        if self.always:
            values = values.having(table.KEY, self.name or printable(self.where[-200:]))
        return build.job(values, command, self.now, identity, self._without_ids())

    def environment(self) -> dict[str, str]:
        """The variables that hold its item, its cells or the plan's variables."""
        if self.row:
            cells = self.row.environment()
            if self.is_row:
                return cells
            return {n: text for n, text in cells.items() if f"{n}={text}" in self.bearing}
        return {} if self.item is None else {"IDEMRUN_ITEM": self.item}

    def _own_part_of_fingerprint(self) -> str:
        meaning = self.meaning()
        return keys.JOINT + keys.digest_of_texts(meaning)[:32] if meaning else ""

    def plain_fingerprint(self) -> str:
        """That of its job, for an item or a row that has no rule and reads no file."""
        if self.template and self.row:
            command = self.template.filled_command(self.row.named())
        else:
            command = self.filled()[1]
        return keys.fingerprint(command) + self._own_part_of_fingerprint()

    def job(self) -> Job:
        job = self.outline()
        # A rule's key, or a fingerprint that the target confirms, says all that the step means.
        if (own := self._own_part_of_fingerprint()) and not (
            job.is_keyed_by_rule or job.action.distrusts
        ):
            fingerprint = f"{job.action.fingerprint}{own}"
            job = job._replace(action=job.action._replace(fingerprint=fingerprint))
        return job._replace(
            executable=job.executable if self.call else self.executable,
            environment={**job.environment, **self.environment()},
        )


def refuse_stdin(values: Values) -> None:
    """Refuse a step whose filled options name stdin as a file."""
    if "-" in (*values.get(table.INPUT, ()), values.get(table.CONTAINS_FILE)):
        raise Refused("a batch cannot read - (stdin) for one of its steps; name a file")
