"""Refresh the part of each completion script that comes from the table of commands.

    python completions/build.py

That part stands between the lines `# generated` and `# end`. The rest is edited in place.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from idemrun.cli.parse.command_table import COMMANDS, Command
from idemrun.options.values import Option, flag
from idemrun.rules import rulebook

HELP = flag("help", "Show the usage.", short="h")
_BLOCK = re.compile(r"^# generated\n.*?^# end$", re.DOTALL | re.MULTILINE)
_KINDS = {"KEY": "keys", "FILE": "files", "ITEM": "files", "PLACE": "places"}


def _choices(option: Option) -> list[str]:
    """The words that an option takes. Of rules, only the built-in ones are known here."""
    if option.value == "RULE":
        return [*(entry.rule.name for entry in rulebook.load(None)), rulebook.URL.name]
    return list(option.choices or ())


def _kind(option: Option) -> str:
    """What completes an option's value: keys, files, places, choices or nothing."""
    return "choices" if _choices(option) else _KINDS.get(option.value or "", "nothing")


def _operand(command: Command) -> str:
    """The same for the arguments that belong to no option, as the usage names them."""
    own = (re.sub(r"--[\w-]+ [A-Z]+", "", usage.partition(" -- ")[0]) for usage in command.usage)
    names = re.findall(r"[A-Z]+", " ".join(own))
    return next((_KINDS[name] for name in names if name in _KINDS), "nothing")


def _brief(text: str) -> str:
    return text.partition(". ")[0].removesuffix(".")


def _quoted(text: str) -> str:
    """In the one way that bash, zsh and fish read alike. The tables hold no backslash."""
    return "'" + text.replace("'", "'\\''") + "'"


def _array(name: str, words: list[str]) -> list[str]:
    line = f"{name}=({' '.join(words)})"
    indents = {"initial_indent": " " * 8, "subsequent_indent": " " * 12}
    return textwrap.wrap(line, 100, break_on_hyphens=False, break_long_words=False, **indents)


def bash() -> Iterator[str]:
    yield f"_idemrun_commands='{' '.join(COMMANDS)}'"
    yield from ("", "_idemrun_table() {", "    case $1 in")
    for name, command in COMMANDS.items():
        valued = [
            f"{spelling}:{','.join(_choices(option)) or _kind(option)}"
            for option in command.options
            if option.value
            for spelling in option.spellings
        ]
        yield f"    {name})"
        yield f"        wraps={str(command.wraps).lower()} operand={_operand(command)}"
        yield from _array("options", [f"--{option.name}" for option in (*command.options, HELP)])
        yield from _array("valued", valued)
        yield "        ;;"
    yield from ("    esac", "}")


_ZSH = {"keys": "_idemrun_keys", "files": "_files", "places": "_files -/", "nothing": " "}


def _zsh_specs(option: Option) -> Iterator[str]:
    text = re.sub(r"[][:]", r"\\\g<0>", _brief(option.help))
    action = f"({' '.join(_choices(option))})" if _choices(option) else _ZSH[_kind(option)]
    value = f":{option.value.lower()}:{action}" if option.value else ""
    rivals = f"({' '.join(option.spellings)})" if option.short else ""
    for spelling in option.spellings:
        joint = ("=" if spelling.startswith("--") else "+") if option.value else ""
        yield _quoted(f"{'*' if option.many else rivals}{spelling}{joint}[{text}]{value}")


def zsh() -> Iterator[str]:
    yield from ("_idemrun_summaries() {", "    summaries=(")
    for name, command in COMMANDS.items():
        yield f"        {_quoted(f'{name}:{_brief(command.summary)}')}"
    yield from ("    )", "}", "", "_idemrun_table() {", "    case $1 in")
    for name, command in COMMANDS.items():
        yield f"    {name})"
        yield f"        wraps={str(command.wraps).lower()} specs=("
        for option in (*command.options, HELP):
            yield from (f"            {spec}" for spec in _zsh_specs(option))
        if (operand := _operand(command)) != "nothing":
            yield f"            '{'1:key' if operand == 'keys' else '*:item'}:{_ZSH[operand]}'"
        yield from ("        )", "        ;;")
    yield from ("    esac", "}")


_FISH = {
    "keys": "-x -a '(__idemrun_keys)'",
    "files": "-r -F",
    "places": "-x -a '(__fish_complete_directories)'",
    "nothing": "-x",
}


def fish() -> Iterator[str]:
    yield f"set -g __idemrun_commands {' '.join(COMMANDS)}"
    wrapping = " ".join(name for name, command in COMMANDS.items() if command.wraps)
    yield f"complete -c idemrun -n '__idemrun_past {wrapping}' -a '(__idemrun_wrapped)'"
    takers: dict[Option, list[str]] = {}
    for name, command in COMMANDS.items():
        summary = _quoted(_brief(command.summary))
        yield f"complete -c idemrun -n __idemrun_first -a {name} -d {summary}"
        if (operand := _operand(command)) != "nothing":
            yield f"complete -c idemrun -n '__idemrun_in {name}' {_FISH[operand].split(' ', 1)[1]}"
        for option in (*command.options, HELP):
            takers.setdefault(option, []).append(name)
    for option, names in takers.items():
        words = [f"complete -c idemrun -n '__idemrun_in {' '.join(names)}' -l {option.name}"]
        if option.short:
            words.append(f"-s {option.short}")
        if _choices(option):
            words.append(f"-x -a '{' '.join(_choices(option))}'")
        elif option.value:
            words.append(_FISH[_kind(option)])
        yield " ".join([*words, "-d", _quoted(_brief(option.help))])


def build(path: Path, lines: Iterator[str]) -> None:
    block = "\n".join(["# generated", *lines, "# end"])
    old = path.read_text(encoding="utf-8")
    if (new := _BLOCK.sub(lambda _: block, old)) != old:
        path.write_text(new, encoding="utf-8")
        print(f"wrote {path}")


if __name__ == "__main__":
    here = Path(__file__).parent
    build(here / "idemrun.bash", bash())
    build(here / "_idemrun", zsh())
    build(here / "idemrun.fish", fish())
