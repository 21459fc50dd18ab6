"""Which texts of a batch are filled in, which must not be, and the filling of `{item}`."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

from idemrun.core.quoting import is_shell
from idemrun.options import table
from idemrun.options.values import BadOption, Values

PLACEHOLDER = "{item}"
ITEM = re.compile(r"\{item(?::(lower|exact))?\}")
ID = "IDEMRUN_ID_"
NAMING = (table.KEY, table.TASK, table.STEP, table.CONTENT)
FILLED = (*NAMING, table.CONTAINS, table.CONTAINS_FILE, table.CREATES, table.NOTE)

Field = tuple[str, str | None]  # the name in a placeholder, and the word after its colon


def encoded(text: str, how: str | None) -> str:
    """`text` as it is put for a placeholder that has `how` after its colon."""
    if how is None or how == "exact":
        return text
    if how == "lower":
        return text.lower()
    return _encoders()[how](text)


@cache
def _encoders() -> dict[str, Callable[[str], str]]:
    """Imported on first use, since a batch of plain items needs neither."""
    import json
    from urllib.parse import quote

    return {
        "json": json.JSONEncoder(ensure_ascii=False).encode,
        "url": partial(quote, safe="", errors="surrogateescape"),
    }


def has_placeholder(texts: Iterable[str]) -> bool:
    return any(map(ITEM.search, texts))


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


def _filled(text: str, item: str) -> str:
    if "{item:" not in text:
        return text.replace(PLACEHOLDER, item)
    return ITEM.sub(lambda found: encoded(item, found[1]), text)


def _fill(texts: Iterable[str], item: str) -> tuple[str, ...]:
    return tuple(_filled(text, item) for text in texts)


def with_item(
    values: Values, command: tuple[str, ...], item: str
) -> tuple[Values, tuple[str, ...]]:
    for option in FILLED:
        if "{item" in (text := values.get(option, "")):
            values = values.having(option, _filled(text, item))
    if table.INPUT in values:
        values = values.having(table.INPUT, _fill(values[table.INPUT], item))
    return values, _fill(command, item)


def id_variable(name: str) -> str:
    """The variable that holds the id of the plan's step `name`."""
    return ID + name.upper().replace("-", "_")
