"""A check, as options describe one."""

from collections.abc import Callable

from idemrun.core.decision import Verdict
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import Record

TIMEOUT = 60.0

# A check in Python. It is given the environment of the command, and what is known of the key.
Ask = Callable[[dict[str, str], Record | None], Verdict]


class Question(NamedTuple):
    """A shell line with a way to read it, a path, or the code of a built-in rule."""

    shell: str = ""
    arguments: tuple[str, ...] = ()  # the shell line's "$@"
    contains: str | None = None
    exact: bool = False
    any_output: bool = False
    absent_on: frozenset[int] = frozenset()
    timeout: float = TIMEOUT
    creates: str | None = None
    ask: Ask | None = None
    is_built_in: bool = False  # the user did not write it, so no message tells them to mend it
