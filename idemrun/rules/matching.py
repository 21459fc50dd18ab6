"""From a call that a rule caught to its key and its Job.

The way in which a call is encoded must never change, or finished actions would run again.
"""

import os
import time
from collections.abc import Sequence

from idemrun.core import keys
from idemrun.core.action import Input
from idemrun.options import table
from idemrun.options.rule_table import FILTER, IDENTITY, MIME, REMEMBER
from idemrun.options.values import Values
from idemrun.rules import call_inputs, programs, rule_keys, scripts
from idemrun.rules.call_inputs import CallInputs
from idemrun.rules.caught import Caught
from idemrun.rules.command_line import Given, ParsedCall
from idemrun.rules.definition import Rule
from idemrun.rules.ruled_call import RuledCall
from idemrun.system import files


def catch(
    task: str | None,
    rule: Rule,
    command: Sequence[str],
    line: Values | None = None,
    now: float | None = None,
    *,
    executable: str | None = None,
    has_stdin: bool = True,
    launcher: tuple[str, ...] = (),
) -> list[RuledCall]:
    """One call for each effect that the command would have, or none if the rule does not match.

    `line` holds the options of a run under --auto, which win over the rule's.
    """
    if (parsed := rule.catch(os.path.basename(command[0]), command[1:])) is None:
        return []
    inputs, now = CallInputs(command[1:], has_stdin), time.time() if now is None else now
    caught = Caught(
        rule, tuple(command), parsed, inputs, task, line or Values(), now, executable, launcher
    )
    if rule.code:
        found: list[RuledCall] = programs.load(rule.code).calls(caught)
        return found
    return [_described_call(caught)]


def _described_call(caught: Caught) -> RuledCall:
    """The call of a rule that is all in YAML."""
    rule, read, program = caught.rule, caught.inputs, caught.program
    reading = _KeyMaterial(rule, caught.parsed, read, program)
    content, name = reading.content(), reading.variables.get("identity", "")
    variables = reading.variables | _remembered(caught, reading.variables)
    if caught.line_names_key:
        return _watching(caught.call(content)._replace(variables=variables), content)
    narrower, former = tuple[str, ...](), None
    if MIME in rule.values and (said := _mail_digest(read)):
        narrower, content = (caught.key(content, name),), reading.content([said])
    old = rule.formerly or rule
    if (rule.formerly or reading.found_inside) and (then := old.catch(program, caught.command[1:])):
        former = caught.key(_KeyMaterial(old, then, read, program, after=reading).content(), name)
    call = caught.call(content, name=name)
    if rule.unique and call.job.question:
        call = _confirming_changes(call)
    return call._replace(variables=variables, former=former, narrower=narrower)


def _remembered(caught: Caught, variables: dict[str, str]) -> dict[str, str]:
    """What the check must know about the surroundings of this call, such as the current commit."""
    script, check = caught.values.get(REMEMBER), caught.values.get(table.CHECK, "")
    if script is None or scripts.REMEMBERED not in scripts.variables_in(check):
        return {}
    caught.inputs.rewind()
    text, arguments = scripts.bound(script, variables, caught.inputs.arguments)
    printed = b"".join(scripts.output(caught.rule, REMEMBER.name, text, arguments))
    return {scripts.REMEMBERED: os.fsdecode(printed.rstrip(b"\n"))}


def _confirming_changes(call: RuledCall) -> RuledCall:
    """A unique key is only a name, so a changed command may ask for more than was done under it.

    For example, a release was made as a draft, and now the command is to publish it. The check
    decides whether what exists will do.
    """
    action = call.job.action
    trusted = (None, action.fingerprint)
    action = action._replace(distrusts=lambda recorded, _: recorded not in trusted)
    return call._replace(job=call.job._replace(action=action))


def _watching(call: RuledCall, content: bytes) -> RuledCall:
    """Under a key that the line names, an earlier attempt may have been about something else.

    The rule's check looks for what the command names now, so its "absent" would say nothing then.
    """
    action, digest = call.job.action, keys.digest(content)
    watched = action.watched._replace(
        inputs=(*action.watched.inputs, Input("the command", digest, is_checked=True)),
        texts={**action.watched.texts, "identity": digest},
    )
    return call._replace(job=call.job._replace(action=action._replace(watched=watched)))


class _KeyMaterial:
    """The options, files and identity of one call, read in order to make its key.

    With `after`, the call's present key material, this gives what the key was made from formerly: a
    file then counted only if its name was an option's whole value, and not inside one, as in
    `name=@FILE`.
    """

    def __init__(
        self,
        rule: Rule,
        call: ParsedCall,
        read: CallInputs,
        program: str,
        after: "_KeyMaterial | None" = None,
    ) -> None:
        self._rule, self._call, self._read, self._program = rule, call, read, program
        self._looks_inside, self.found_inside = after is None, False
        self._options, self._digests = self._files()
        variables = {scripts.variable(option.name): option.value for option in self._options}
        variables |= {f"arg{number}": word for number, word in enumerate(call.operands, 1)}
        variables["operands"] = "\n".join(call.operands)
        self._inputs = [
            _read_input(rule, path, read, variables) for path in rule.values.get(table.INPUT, ())
        ]
        if after and "identity" in after.variables:
            variables["identity"] = after.variables["identity"]
        if IDENTITY in rule.values and not (
            after and after._rule.values.get(IDENTITY) == rule.values[IDENTITY]
        ):
            variables["identity"] = _identity(rule, read, variables)
        self.variables: dict[str, str] = variables

    def content(self, in_place_of_inputs: list[str] | None = None) -> bytes:
        digests = self._digests + (in_place_of_inputs or self._inputs)
        if IDENTITY not in self._rule.values:
            words = _normalized_call(self._program, self._rule, self._call, self._options)
            return keys.content(words, digests)
        identity = self.variables["identity"]
        return keys.content([identity], digests) if digests else os.fsencode(identity)

    def _files(self) -> tuple[list[Given], list[str]]:
        """The options, with `--body-file F` made `--body TEXT`, and other files' digests."""
        options, texts, digests = [], [], []
        for option in sorted(self._call.options, key=lambda option: option.name):
            if stands_for := self._rule.files.get(option.name):
                data = b"".join(files.chunks(self._read.path(option), option.name))
                texts.append(Given(stands_for, os.fsdecode(data), option.at))
                continue
            if option.name in self._rule.files:
                digests.append(self._digest(option))
            options.append(option)
        return sorted(options + texts, key=lambda option: option.name), digests

    def _digest(self, option: Given) -> str:
        part = call_inputs.file_in(option.value)
        around = [option.value[: part.start], option.value[part.stop :]] if part else []
        # mail's -a is an attachment in one version, and a header in another.
        if part is None or (any(around) and not self._looks_inside):
            return keys.digest(b"name:" + os.fsencode(option.value))
        digest = files.digest_of(files.chunks(self._read.path(option, part), option.name))
        if not any(around):
            return digest
        self.found_inside = True
        return keys.digest(b"within:" + keys.content(around, [digest]))


def _mail_digest(read: CallInputs) -> str | None:
    from idemrun.rules import mail_identity

    return mail_identity.digest(b"".join(files.chunks(read.stdin_path(), "stdin")))


def _read_input(rule: Rule, path: str, read: CallInputs, variables: dict[str, str]) -> str:
    if path != "-":
        return files.digest(path)
    if FILTER not in rule.values:
        return files.digest_of(files.chunks(read.stdin_path(), "stdin"))
    text, arguments = scripts.bound(rule.values[FILTER], variables, read.arguments)
    text = f"exec <{read.stdin_path()}; {text}"
    return files.digest_of(scripts.output(rule, "filter", text, arguments))


def _identity(rule: Rule, read: CallInputs, variables: dict[str, str]) -> str:
    read.rewind()
    text, arguments = scripts.bound(rule.values[IDENTITY], variables, read.arguments)
    return rule_keys.printed_identity(rule, text, arguments)


def _normalized_call(program: str, rule: Rule, call: ParsedCall, options: list[Given]) -> list[str]:
    """The call with one spelling and one order for its declared options, and no file's name."""
    declared = (f"{o.name}={'' if o.name in rule.files else o.value}" for o in options)
    return [program, *declared, *call.others]
