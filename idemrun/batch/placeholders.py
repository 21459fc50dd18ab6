"""Which texts of a batch are filled in, which must not be, and the filling of `{item}`."""

import re
from collections.abc import Iterable, Sequence

from idemrun.core.quoting import is_shell
from idemrun.options import table
from idemrun.options.values import BadOption, Values

PLACEHOLDER = "{item}"
NAMING = (table.KEY, table.TASK, table.STEP, table.CONTENT)
FILLED = (*NAMING, table.CONTAINS, table.CONTAINS_FILE, table.CREATES, table.NOTE)


def has_placeholder(texts: Iterable[str]) -> bool:
    return any(PLACEHOLDER in text for text in texts)


def scripts_in(command: Sequence[str]) -> list[int]:
    """The positions of the arguments that are scripts.

    A script follows `-c`, if the program is a shell or the text has spaces. So this finds one in
    `sudo bash -o pipefail -ec TEXT` and `flock FILE -c 'A B'`, but not in `grep -c WORD`.
    """
    found, in_shell, wanted = [], False, False
    for at, word in enumerate(command):
        if re.fullmatch(r"[-+][-\w]*", word):
            flags = r"-[A-Za-z]*c[A-Za-z]*" if in_shell else r"-[a-z]{0,2}c"
            wanted = wanted or bool(re.fullmatch(rf"{flags}|--command", word))
        elif wanted and not re.fullmatch(r"[-+][A-Za-z]*[oO]", command[at - 1]):
            if in_shell or re.search(r"\s", re.sub(r"\{[\w -]*(:\w+)?\}", "", word)):
                found.append(at)
            in_shell = wanted = False
        elif is_shell(word) or word.rpartition("/")[2] in ("rbash", "ash", "mksh", "su"):
            in_shell = True
    return found


def unexpanded_in_key(values: Values) -> BadOption | None:
    """An error for `$NAME` in a key. No shell expands it, so the key would never change."""
    for option in NAMING:
        if found := re.search(r"\$(\{\w+\}?|[A-Za-z_]\w*|\()", values.get(option, "")):
            problem = f" holds {found[0]}, which no shell expands, so it is the same on every run"
            return BadOption(option, problem)
    return None


def _fill(texts: Iterable[str], item: str) -> tuple[str, ...]:
    return tuple(text.replace(PLACEHOLDER, item) for text in texts)


def with_item(
    values: Values, command: tuple[str, ...], item: str
) -> tuple[Values, tuple[str, ...]]:
    for option in FILLED:
        if PLACEHOLDER in (text := values.get(option, "")):
            values = values.having(option, text.replace(PLACEHOLDER, item))
    if table.INPUT in values:
        values = values.having(table.INPUT, _fill(values[table.INPUT], item))
    return values, _fill(command, item)
