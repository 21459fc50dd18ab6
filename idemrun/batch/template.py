"""A command and its options with `{name}` in them, for a row's cells or a plan's variables."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from idemrun.batch.columns import VAR, Columns, name_of
from idemrun.batch.placeholders import FILLED, ID, NAMING, Field, encoded, id_variable, scripts_in
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt, nearest
from idemrun.options import table
from idemrun.options.values import BadOption, Values

_LETTER = r"[0-9A-Za-z_\x80-\U0010ffff]"
_NAME = rf"(?![0-9]+[:}}]){_LETTER}++(?:[ -]++{_LETTER}++)*+"  # a bare number is a regex's
_PLACEHOLDER = re.compile(
    rf"(?<![$%])\{{(?P<literal>\{{)?(?:(?P<step>[A-Za-z0-9_-]{{1,100}})\.id|(?P<name>{_NAME}))"
    r"(?(literal)(?::\w+)?\}|(?::(?P<how>json|url|lower|exact))?)\}"
)
_BRACES = re.compile(r"([$%]?)\{([^{}]{1,200})\}")
_UNSEEN = str.maketrans("\xa0\u202f", "  ", "\xad\u200b\u200e\u200f\u202a\u202c\ufeff")


class _Text:
    """One text, split at its placeholders once. A cell's own braces are never filled in.

    `{upload.id}` is a placeholder only if that step's variable is among `ids`, and it goes by the
    name of that variable. Any other name is one only if the text `has_names`.
    """

    def __init__(self, text: str, ids: Collection[str] = (), has_names: bool = True) -> None:
        self.unknown_steps: list[str] = []  # the names in `{name.id}` that were left alone
        self.written: dict[str, str] = {}  # how each name is spelt here
        self.is_open = False  # a cell could turn it into an option, or another kind of URL
        self.fields: list[Field] = []
        pieces, end = [""], 0
        for found in _PLACEHOLDER.finditer(text):
            name = id_variable(found["step"]) if found["step"] else name_of(found["name"])
            if not (name in ids if found["step"] else has_names):
                if found["step"] and not found["literal"]:
                    self.unknown_steps.append(found["step"])
                continue
            pieces[-1] += text[end : found.start()] + (found[0][1:-1] if found["literal"] else "")
            end = found.end()
            if not found["literal"]:
                self.written.setdefault(name, found[0])
                self.fields.append((name, found["how"]))
                self.is_open |= found["how"] not in ("json", "url") or found.start() == 0
                pieces.append("")
        pieces[-1] += text[end:]
        self.literals = pieces  # the fixed texts round the fields
        self._form = "%s".join(piece.replace("%", "%%") for piece in pieces)

    def filled(self, cells: Mapping[str, str]) -> str:
        if not (fields := self.fields):
            return self.literals[0]
        return self._form % tuple(
            [encoded(cells[n], how) if how else cells[n] for n, how in fields]
        )


def _written(texts: Iterable[_Text]) -> dict[str, str]:
    return {name: spelt for text in texts for name, spelt in text.written.items()}


class Template:
    """The texts of a step that can hold `{name}`, and which names each part of the step uses.

    Shell text reads the same names from the environment variables that begin with `prefix`. In a
    plan, `ids` holds the id variables of the earlier steps, and `has_names` is false if it declares
    no variables.
    """

    def __init__(
        self,
        values: Values,
        command: tuple[str, ...],
        prefix: str,
        ids: Collection[str] = (),
        has_names: bool = True,
    ) -> None:
        split = partial(_Text, ids=ids, has_names=has_names)
        self._values, self._command, self._prefix = values, command, prefix
        self._noun = "variable" if prefix == VAR else "column"
        self._words = [split(word) for word in command]
        self._inputs = [split(path) for path in values.get(table.INPUT, ())]
        self._options = {o: split(values[o]) for o in (*FILLED, table.CHECK) if o in values}
        self._refuse_code()
        check = values.get(table.CHECK, "")
        filled = _written((*self._words, *self._inputs, *self._options.values()))
        self.ids = {name: filled.pop(name) for name in [*filled] if name in ids}
        # Each name that must exist, with the way in which it was written.
        self.needed = dict(self._read("\n".join((*command, check))) if has_names else ()) | filled
        self.mentioned = {*filled, *self._mentioned("\n".join((*command, check)))}
        self.in_key = _written(self._options[o] for o in NAMING if o in values)
        telling = (table.CONTAINS, table.CONTAINS_FILE, table.CREATES)
        self.in_check = {*_written(self._options[o] for o in telling if o in values)}
        self.in_check.update(self._mentioned(check))
        # Whether the check's line picks out a row by columns, and leaves out some of the key's.
        self.check_may_confuse_rows = any(self._mentioned(check)) and not (
            "IDEMRUN_KEY" in check or self.in_key.keys() <= self.in_check
        )
        self.in_command = {*_written(self._words), *self._mentioned("\n".join(command))}
        made = [self._options[table.CREATES]] if table.CREATES in values else []
        self.in_effect = {*self.in_command, *self.in_key, *_written((*self._inputs, *made))}
        # Whether a row's cells can make its job invalid in more than its key. If not, validation
        # builds the job of the first row only.
        steers_curl = table.HTTP in values and any(word.is_open for word in self._words)
        reads = any(option in values for option in (*telling, table.INPUT))
        self.varies = bool(self._words[0].written) or steers_curl or reads

    def holds_name(self, position: int) -> bool:
        """Whether something is filled in for this word of the command."""
        return bool(self._words[position].written)

    def _mentioned(self, text: str) -> set[str]:
        return set(map(name_of, re.findall(rf"{self._prefix}([A-Z0-9_]+)", text)))

    def _read(self, text: str) -> Iterator[tuple[str, str]]:
        """Each name that shell text reads from the environment, and how it is written there.

        `${NAME:-other}` is left out, since it allows for a missing variable.
        """
        for found in re.finditer(rf"\$(\{{)?{self._prefix}(\w++)(\}}?)", text):
            name = name_of(found[2])
            if self._prefix + found[2] in os.environ:  # from a batch that runs this one
                continue
            if found[2] != name.upper():
                raise Refused(f"{found[0]} would be blank; write ${self._prefix}{name.upper()}")
            if found[3] or not found[1]:
                yield name, found[0] if found[1] else f"${self._prefix}{found[2]}"

    def _refuse_code(self) -> None:
        scripts = [("the command", self._words[at]) for at in scripts_in(self._command)]
        if table.CHECK in self._options:
            scripts.append(("the check", self._options[table.CHECK]))
        for what, script in scripts:
            for name, spelt in script.written.items():
                variable = name if name.startswith(ID) else self._prefix + name.upper()
                raise Refused(
                    f"{what} is a script, in which what is put for {spelt} could run as code; "
                    f'write "${variable}"',
                    f"For the braces themselves, write {{{spelt}}}.",
                )

    def unknown_steps(self) -> list[str]:
        """The names in each `{name.id}` that is passed as it is, outside scripts."""
        scripts = scripts_in(self._command)
        texts = [word for at, word in enumerate(self._words) if at not in scripts]
        texts += [text for option, text in self._options.items() if option is not table.CHECK]
        return [name for text in (*texts, *self._inputs) for name in text.unknown_steps]

    def ids_in_key(self) -> list[str]:
        """The placeholders for ids that would decide the key."""
        inputs = {} if table.KEY in self._values else _written(self._inputs)
        return [self.ids[name] for name in (*self.in_key, *inputs) if name in self.ids]

    def without_files_named_by(self, unknown: Collection[str], filled: Values) -> Values:
        """The `filled` options, so that no file is looked for whose name needs an `unknown` id."""

        def is_unknown(text: _Text | None) -> bool:
            return text is not None and any(name in unknown for name in text.written)

        if is_unknown(self._options.get(table.CREATES)):
            filled = filled.having(table.CREATES, "/" + filled[table.CREATES].lstrip("/"))
        if is_unknown(self._options.get(table.CONTAINS_FILE)):
            path = filled[table.CONTAINS_FILE]
            filled = filled.without(table.CONTAINS_FILE).having(table.CONTAINS, path)
        if any(map(is_unknown, self._inputs)):
            filled = filled.having(table.INPUT, ())
        return filled

    def missing(self, names: Collection[str], headings: Iterable[str]) -> Refused | None:
        """The refusal for the first name in use that is not among `names`."""
        for name, spelt in self.needed.items():
            if name not in names:
                known = {name_of(heading): heading for heading in headings if name_of(heading)}
                meant = nearest(name, known, cutoff=0)
                hint = f"; did you mean {excerpt(known[meant], 60)!r}?" if meant else ""
                literal = [f"For the braces themselves, write {{{spelt}}}."] * (spelt[0] == "{")
                return Refused(f"{spelt} names no {self._noun}{hint}", *literal)
        return None

    def brace_warnings(self, columns: Columns) -> Iterator[str]:
        """Warn of braces that look like a column but are not filled in; refuse clear mistakes."""
        place = self._values.get(table.LEDGER, "")
        for spelt in (s for name, s in _Text(place).written.items() if name in columns.at):
            raise BadOption(table.LEDGER, f" is not filled in; put {spelt} in the key")
        headings = {columns.headings[at].casefold(): name for name, at in columns.at.items()}
        scripts = scripts_in(self._command)
        texts = [word for at, word in enumerate(self._command) if at not in scripts]
        texts += [self._values.get(option, "") for option in FILLED]
        for found in (found for text in texts for found in _BRACES.finditer(_unfilled(text))):
            inside = found[2].casefold()
            name = headings.get(inside) or headings.get(inside.partition(":")[0].strip())
            if name and not found[1] and inside in headings and not name.isdigit():
                raise Refused(f"{found[0]} holds more than a name; write {{{name}}}")
            if name and found[1] != "%":
                yield f"{found[0]} is passed as it is; the {self._noun} is filled in for {{{name}}}"

    def naming(self) -> tuple[tuple[str, ...], tuple[Field, ...]]:
        """The fixed texts and the fields of the key, or of the task, step and content in turn."""
        first, *others = (self._options[option] for option in NAMING if option in self._options)
        literals, fields = [*first.literals], [*first.fields]
        for text in others:
            literals[-1:] = [f"{literals[-1]}\n{text.literals[0]}", *text.literals[1:]]
            fields += text.fields
        return tuple(literals), tuple(fields)

    def cells_of_key(self, cells: Mapping[str, str]) -> dict[str, str]:
        """Without invisible characters, or a row that was pasted anew would run again."""
        return {name: _as_seen(cells[name]) for name in self.in_key}

    def filled_options(self, cells: Mapping[str, str]) -> Values:
        plain = self.cells_of_key(cells)
        for name, spelt in self.in_key.items():
            if not plain[name]:
                raise Refused(f"{spelt} is blank, and it is part of the key")
        texts: dict[str, object] = {}
        for option, text in self._options.items():
            texts[option.name] = found = text.filled(plain if option in NAMING else cells)
            if not found and text.written and option is not table.NOTE:
                raise BadOption(option, f" {self._values[option]} is blank")
        if self._inputs:
            texts[table.INPUT.name] = tuple(path.filled(cells) for path in self._inputs)
        return self._values | Values(texts)

    def filled_command(self, cells: Mapping[str, str]) -> tuple[str, ...]:
        return tuple([word.filled(cells) for word in self._words])


def _unfilled(text: str) -> str:
    """Without its placeholders. `{user.id}` stays, since it may be meant for such a heading."""
    return _PLACEHOLDER.sub(lambda found: found[0] if found["step"] else "_", text)


def _as_seen(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_UNSEEN).strip()
