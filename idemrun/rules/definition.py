"""One rule, from its YAML fields. Every mistake that can be seen before a call is refused here."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.options import build, document, relations, rule_table, table
from idemrun.options.rule_table import FILTER, IDENTITY, MIME, PROMPTS, REMEMBER
from idemrun.options.values import BadOption, Values
from idemrun.rules import command_line
from idemrun.rules.command_line import Declared, ParsedCall
from idemrun.rules.url_fields import IGNORE_HEADERS
from idemrun.system.yamltext import Fields, Malformed, Node, Text

OPERAND = "operand"
_GIT_BRANCH = "git_branch"
_NEVER_EFFECTS = ("--help", "--dry-run")
_SPELLING = re.compile(r"--?\w[\w.-]*", re.ASCII)

# The task and the rule's name stand in for a key, and the caller expects its own stdout.
_UNFIT = (table.KEY, table.TASK, table.STEP, table.CONTENT, table.PRINT_ID)
OPTIONS = (
    *rule_table.OPTIONS,
    *(row for row in (*table.ACTION, *table.OUTPUT) if row not in _UNFIT),
)
_NOT_FOR_TOOLS = ("unique", "code", "opt-in")
_ABOUT_ARGUMENTS = ("options", "files", "when", "unless", "no-check-with", "formerly")
KEYED = ("options", "files", "identity", "filter")  # the fields that `formerly` may give
FIELDS = (
    "name",
    "match",
    "tool",
    "once",
    *_NOT_FOR_TOOLS,
    *_ABOUT_ARGUMENTS,
    *(option.name for option in OPTIONS),
)
_PROGRAMS = os.path.join(os.path.dirname(__file__), "programs")
# A tool has no command line, no stdin and no process.
_ONLY_FOR_PROGRAMS = (
    FILTER,
    MIME,
    PROMPTS,
    REMEMBER,
    table.HTTP,
    table.NO_EFFECT_ON,
    table.KILL_AFTER,
)


class Rule(NamedTuple):
    name: str
    matches: list[list[str]]  # each is a program and its subcommands
    spellings: Mapping[str, Declared]
    files: Mapping[str, str | None]  # each option that names a file, and the option it stands for
    when: frozenset[str]
    unless: frozenset[str]
    no_check_with: frozenset[str]
    values: Values
    tools: tuple[str, ...] = ()  # globs for the names of MCP tools, in place of `matches`
    once: bool = False
    formerly: "Rule | None" = None
    unique: bool = False  # it names something that can exist only once, so it needs no task
    code: str | None = None  # the module of `idemrun.rules.programs` that makes its calls
    opt_in: bool = False  # `guard` leaves it off, unless --once names it
    has_built_in_check: bool = False  # no rules file has replaced its check

    @property
    def watches_pushes(self) -> bool:
        """Such a rule limits what git may do and skips nothing, so only `guard` has use for it."""
        return self.code == _GIT_BRANCH

    @property
    def writes_witness(self) -> bool:
        """Such a rule's check can speak only of an attempt that was made under the rule."""
        return self.code == "psql"

    @property
    def asks_registry(self) -> bool:
        """Such a rule's check asks about a name that can be published only once."""
        return self.code in ("npm_publish", "twine_upload")

    @property
    def has_check(self) -> bool:
        return bool(self.code) or build.gives_check(self.values)

    def catch(self, program: str, arguments: Sequence[str]) -> ParsedCall | None:
        """The parsed command line if this rule guards it, or else None."""
        for name, *subcommands in self.matches:
            if name == program and (
                call := command_line.parse(arguments, subcommands, self.spellings)
            ):
                given = self.given(call)
                if not given & self.unless and (not self.when or given & self.when):
                    return call
        return None

    def given(self, call: ParsedCall) -> set[str]:
        last = {option.name: option.value for option in call.options}
        names = {name for name, value in last.items() if value or self.spellings[name].valued}
        names |= {self.files.get(name) or name for name in names}
        return names | {OPERAND} if call.operands else names


def name_of(fields: Fields) -> str:
    if "name" not in fields:
        raise Malformed(fields.line, "a rule needs a name, which becomes part of its keys")
    name = document.text(fields["name"], "name").strip()
    if not re.fullmatch(r"\w[\w.-]{0,59}", name, re.ASCII):
        problem = f"the name {excerpt(name, 60)!r} must be 1 to 60 of A-Z, a-z, 0-9, _, . and -"
        raise Malformed(fields["name"].line, problem)
    return name


def rule(fields: Fields) -> Rule:
    if (headers := fields.get(IGNORE_HEADERS.name)) is not None:
        raise Malformed(headers.line, "ignore-headers is for the rule url, which has no match")
    matches = [_match(entry) for entry in entries(fields, "match")]
    if tools := tuple(entry.strip() for entry in entries(fields, "tool")):
        _refuse_what_no_tool_has(fields)
    elif not matches:
        raise Malformed(fields.line, "a rule needs a match, such as `match: tickets create`")
    spellings = _spellings(fields)
    files = dict(_file(entry, spellings) for entry in entries(fields, "files"))
    when, unless, no_check_with = (
        frozenset(_condition(entry, spellings) for entry in entries(fields, field))
        for field in ("when", "unless", "no-check-with")
    )
    unless |= {spellings.setdefault(word, Declared(word, False)).name for word in _NEVER_EFFECTS}
    values = _values(fields)
    once = _is_set(fields, "once")
    if once and table.PER in values:
        raise Malformed(fields["once"].line, "once is for the whole task, so it cannot go with per")
    made = Rule(name_of(fields), matches, spellings, files, when, unless, no_check_with, values)
    formerly = rule(former_fields(fields)) if "formerly" in fields else None
    code = _code(fields["code"]) if "code" in fields else None
    if code == _GIT_BRANCH:  # its code reads this option as git does, which lets it be undone
        made = made._replace(unless=unless - {"--dry-run"})
    unique, opt_in = _is_set(fields, "unique"), _is_set(fields, "opt-in")
    if unique and not (code or IDENTITY in values):
        problem = "unique needs an identity, which prints the name that can exist only once"
        raise Malformed(fields["unique"].line, problem)
    return made._replace(
        tools=tools, once=once, formerly=formerly, unique=unique, code=code, opt_in=opt_in
    )


def _is_set(fields: Fields, name: str) -> bool:
    return name in fields and document.flag(fields[name], name)


def _code(node: Node) -> str:
    name = document.text(node, "code")
    if not (re.fullmatch(r"[a-z][a-z_]{0,59}", name) and os.path.exists(f"{_PROGRAMS}/{name}.py")):
        raise Malformed(node.line, f"code: idemrun has no built-in code {excerpt(name, 60)!r}")
    return name


def former_fields(fields: Fields) -> Fields:
    then = Fields({**fields, **document.fields(fields["formerly"], "formerly", KEYED)})
    then.line = then.pop("formerly").line
    return then


def _refuse_what_no_tool_has(fields: Fields) -> None:
    for field in (
        "match",
        *_NOT_FOR_TOOLS,
        *_ABOUT_ARGUMENTS,
        *(option.name for option in _ONLY_FOR_PROGRAMS),
    ):
        if field in fields:
            raise Malformed(fields[field].line, f"{field} is for a program, and not for a tool")
    for entry in entries(fields, "input"):
        if entry == "-":
            raise Malformed(entry.line, "input: a tool has no stdin")


def entries(fields: Fields, field: str) -> list[Text]:
    """A field that is one text or a list of them, each with its line."""
    if (node := fields.get(field)) is None:
        return []
    items = node if isinstance(node, list) else [node]
    for item in items:
        if not document.text(item, field).strip():
            raise Malformed(item.line, f"{field} is blank")
    return [item for item in items if isinstance(item, Text)]


def _match(entry: Text) -> list[str]:
    words = entry.split()
    for word in words:
        if word.startswith("-"):
            problem = f"match takes subcommands, not the option {excerpt(word, 60)}; use `when`"
        elif "/" in words[0]:
            problem = "match takes a program's name, not a path: only calls through PATH are seen"
        elif not re.fullmatch(r"\w[\w.:/@+=-]{0,99}", word):
            problem = f"match takes plain words, not {excerpt(word, 60)!r}; for several, use a list"
        else:
            continue
        raise Malformed(entry.line, problem)
    return words


def _spellings(fields: Fields) -> dict[str, Declared]:
    spellings: dict[str, Declared] = {}
    for entry in entries(fields, "options"):
        words = re.split(r"[\s,=]+", entry.strip())
        valued = not words[-1].startswith("-")
        names = words[:-1] if valued else words
        if not names or not all(map(_SPELLING.fullmatch, names)):
            shown = excerpt(entry, 60)
            raise Malformed(entry.line, f"options: {shown!r} is not like `-t --title VALUE`")
        if sum(name.startswith("--") for name in names) > 1:
            raise Malformed(entry.line, "options: give each long option an entry of its own")
        for name in names:
            if name in spellings:
                raise Malformed(entry.line, f"options: {name} is declared twice")
            spellings[name] = Declared(max(names, key=len), valued)
    return spellings


def _declared(word: str, line: int, spellings: dict[str, Declared], valued: bool) -> Declared:
    """The option that `word` spells. One that `options` does not list is declared here."""
    if not _SPELLING.fullmatch(word):
        raise Malformed(line, f"{excerpt(word, 60)!r} is not one option, such as -n or --draft")
    return spellings.setdefault(word, Declared(word, valued))


def _file(entry: Text, spellings: dict[str, Declared]) -> tuple[str, str | None]:
    words = re.split(r"\s+as\s+", entry.strip(), maxsplit=1)
    options = [_declared(word, entry.line, spellings, valued=True) for word in words]
    for option in options:
        if not option.valued:
            raise Malformed(entry.line, f"files: {option.name} is declared without a value")
    return options[0].name, options[1].name if options[1:] else None


def _condition(entry: Text, spellings: dict[str, Declared]) -> str:
    word = entry.strip()
    return word if word == OPERAND else _declared(word, entry.line, spellings, valued=False).name


def _values(fields: Fields) -> Values:
    values = document.values(fields, OPTIONS)
    try:
        relations.enforce(values, relations.RULE)
        if table.CONTAINS_FILE not in values:  # that file may not exist before the call
            build.question(values)
    except BadOption as error:
        raise Malformed(
            fields.get(error.option.name, fields).line, error.without_dashes()
        ) from None
    except Refused as error:
        raise Malformed(fields.line, str(error)) from None
    return values
