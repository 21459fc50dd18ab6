"""A command that a rule has matched, and how the rule and the line together make its job."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from idemrun.checks.question import Ask, Question
from idemrun.core import keys
from idemrun.core.action import Action
from idemrun.engine import same_text
from idemrun.options import build, relations, table
from idemrun.options.rule_table import PROMPTS, RECHECK
from idemrun.options.values import Values
from idemrun.rules import rule_keys
from idemrun.rules.call_inputs import CallInputs
from idemrun.rules.command_line import ParsedCall
from idemrun.rules.definition import Rule
from idemrun.rules.ruled_call import RuledCall
from idemrun.system import files

_CHECK_OPTIONS = tuple(o for o in (*table.CHECKING, *table.VERIFYING) if o is not table.SETTLE)
_ID_OPTIONS = (table.ID_REGEX, table.ID_JSON, table.NEED_ID, PROMPTS)
_FOR_ANY_CHECK = (table.CHECK_TIMEOUT, table.VERIFY)


class Caught(NamedTuple):
    rule: Rule
    command: tuple[str, ...]
    parsed: ParsedCall
    inputs: CallInputs  # its files and stdin, which can be read without using them up
    task: str | None
    line: Values  # the options that idemrun itself was given; under `guard` there are none
    now: float
    executable: str | None = None  # the real program, if that is not command[0] on PATH
    launcher: tuple[str, ...] = ()  # the words before `command`, such as `python -m`

    @property
    def program(self) -> str:
        return os.path.basename(self.command[0])

    @property
    def line_names_key(self) -> bool:
        return build.names_key(self.line)

    @property
    def values(self) -> Values:
        """The line's options, and those of the rule that the line leaves out."""
        ruled, line = self.rule.values.without(table.INPUT), self.line
        if self.rule.given(self.parsed) & self.rule.no_check_with:
            ruled = ruled.without(*_CHECK_OPTIONS)
        if build.gives_check(line):
            ruled = ruled.without(*_CHECK_OPTIONS, RECHECK)
        if table.ID_REGEX in line or table.ID_JSON in line:
            ruled = ruled.without(*_ID_OPTIONS)
        if self.line_names_key:  # which must be the same key with and without --auto
            ruled = ruled.without(table.PER, table.TZ, table.AT, table.GRACE)
        return relations.drop_unfit_defaults(ruled | line, set(line.names()))

    @property
    def check_timeout(self) -> float:
        return build.check_timeout(self.values)

    @property
    def uses_own_check(self) -> bool:
        """Whether a check that the rule's code supplies is used: no option replaces it."""
        return not build.gives_check(self.values)

    @property
    def real_program(self) -> str:
        """What to start in order to ask the program something: never a shim of `guard`."""
        return self.executable or self.command[0]

    def option(self, name: str) -> str | None:
        """The last value of a declared option, by its longest spelling."""
        return next((o.value for o in reversed(self.parsed.options) if o.name == name), None)

    def call(
        self,
        content: bytes,
        *,
        name: str = "",
        part: str = "",
        command: Sequence[str] | None = None,
        shown: Sequence[str] | None = None,
        ask: Ask | None = None,
    ) -> RuledCall:
        """One action of this command. `content` tells it from the rule's other actions.

        `name` is what a person calls it, which a unique rule must give. `part` is appended to a key
        that the line names, if the command has several effects. `command` is run in place of the
        caught one, and `shown` stands for it in keys, records and messages. `ask` is a check in
        Python, which a check among the options replaces.
        """
        command = tuple(command or (self.command[0], *self.inputs.arguments))
        command, visible = (*self.launcher, *command), (*self.launcher, *(shown or command))
        ask = ask if self.uses_own_check else None
        values = self._keyed(content, name, part, visible)
        job = build.job(values.without(*_FOR_ANY_CHECK) if ask else values, visible, self.now)
        if ask:
            question = Question(ask=ask, timeout=self.check_timeout)
            job = job._replace(question=question, verify=table.VERIFY in values)
        is_replaced = table.CHECK in self.line or table.CREATES in self.line
        if job.question and self.rule.has_built_in_check and not is_replaced:
            job = job._replace(question=job.question._replace(is_built_in=True))
        self.inputs.rewind()
        job = job._replace(
            command=command,
            shown=visible,
            stdin=self.inputs.stdin,
            executable=self.executable,
            rule=self.rule.name,
            is_keyed_by_rule=not self.line_names_key,
        )
        return RuledCall(self.rule, job, values=self.values, task=self.task)

    def refingerprinted(self, action: Action, fingerprint: str) -> Action:
        """Give it the rule's own fingerprint. A key that the line names also works with no rule."""
        if self.line_names_key:
            return same_text.refingerprinted(action, fingerprint)
        return action._replace(fingerprint=fingerprint)

    def key(self, content: bytes, name: str = "") -> str:
        """The key that the rule gives to `content`, with its period."""
        return build.key(self._keyed(content, name, "", ()), (), (), self.now)

    def _keyed(self, content: bytes, name: str, part: str, command: tuple[str, ...]) -> Values:
        values = self.values
        paths = tuple(
            self.inputs.stdin_path() if path == "-" else path
            for path in values.get(table.INPUT, ())
        )
        digests = tuple(map(files.digest, paths))
        self.inputs.rewind()
        if not self.line_names_key:
            content = keys.content([os.fsdecode(content)], digests) if digests else content
            values = values.without(table.TASK, table.INPUT)
            if self.task is None:
                return values.having(table.KEY, rule_keys.unique(self.rule.name, name, content))
            return rule_keys.keyed(values, self.task, self.rule.name, content)
        values = values.having(table.INPUT, paths) if paths else values
        if not part:
            return values
        whole = build.key(values.without(table.PER), command, digests, self.now)
        unnamed = values.without(table.TASK, table.STEP, table.CONTENT)
        return unnamed.having(table.KEY, f"{whole}-{part}")
