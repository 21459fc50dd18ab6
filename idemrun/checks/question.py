"""A check, as options describe one."""

from typing import NamedTuple

TIMEOUT = 60.0


class Question(NamedTuple):
    """A shell line with a way to read it, or a path."""

    shell: str = ""
    arguments: tuple[str, ...] = ()  # the shell line's "$@"
    contains: str | None = None
    exact: bool = False
    any_output: bool = False
    absent_on: frozenset[int] = frozenset()
    timeout: float = TIMEOUT
    creates: str | None = None
