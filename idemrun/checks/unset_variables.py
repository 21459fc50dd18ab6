"""Refusing a check that reads a variable of a batch which will not be set for it.

Such a check looks for a blank. It then says "absent" of an effect that is there, or finds the
effect of another action.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from idemrun.core.errors import UnsetVariable

_NAME = re.compile(r"\bIDEMRUN_(?:ITEM|(?:ROW|VAR|ID)_\w+)\b")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# How a check allows for a missing variable, which stands for NAME here.
_WITH_DEFAULT = (
    r"\$\{NAME:?[-=+?]",  # ${NAME:-other} and the shell's other forms
    r"""(?<![$\w{.])NAME=(?!=|\\?["']?\$\{?NAME\b)""",  # the check sets it, and not to itself
    r"""(?<![$\w{])NAME["'\])]*\s*(?://|\?\?)""",  # as in jq's env.NAME // "other"
    # As in process.env.NAME || "other". Before anything but a value, this joins two conditions.
    r"""(?<![$\w{])NAME["'\])]*\s*(?:\|\||or\b)\s*(?:\\?["'`]|[0-9]|null\b|None\b)""",
    r"""\(["']NAME["']\s*,""",  # as in Python's os.getenv("NAME", "other")
)


def named_in(line: str) -> tuple[str, ...]:
    """The variables of a batch that a shell line names outside its comments."""
    return tuple(dict.fromkeys(_NAME.findall(_COMMENT.sub("", line))))


@lru_cache(maxsize=256)
def needed_by(line: str) -> tuple[str, ...]:
    """The variables that a shell line reads with no default, also inside a program that it runs."""
    if "IDEMRUN_" not in line:
        return ()
    line = _COMMENT.sub("", line)
    return tuple(
        name
        for name in named_in(line)
        if not any(re.search(form.replace("NAME", name), line) for form in _WITH_DEFAULT)
    )


def refuse_unset(line: str, environment: Mapping[str, str]) -> None:
    for name in needed_by(line):
        if name not in environment:
            raise UnsetVariable(name)
