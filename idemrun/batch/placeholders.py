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


def script_at(command: Sequence[str]) -> int | None:
    """Which argument is shell text, as in `sudo bash -o pipefail -ec TEXT`."""
    in_shell = wanted = False
    for at, word in enumerate(command):
        if not in_shell:
            in_shell = is_shell(word)
        elif word.startswith(("-", "+")) and " " not in word:
            wanted = wanted or bool(re.fullmatch(r"-[A-Za-z]*c[A-Za-z]*|--command", word))
        elif wanted and not re.fullmatch(r"[-+][A-Za-z]*[oO]", command[at - 1]):
            return at
    return None


def unexpanded_in_key(values: Values) -> BadOption | None:
    """No shell reads a key, so `$NAME` in it stays the same whatever NAME is."""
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
