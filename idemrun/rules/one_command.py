"""Shell text that is one command and nothing else, as a plan's `run` must be to have a rule."""

import os
import re
import shlex

from idemrun.checks.question import TIMEOUT
from idemrun.checks.shell import ShellRun
from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt

# Words, quoted or not, and perhaps a comment. Expanding them runs nothing: there is no operator,
# no `$(...)` and no backquote.
_ONE_COMMAND = re.compile(
    r"""(?:[ \t]+\#[^\n]*\Z|'[^']*'|"(?:\\.|\$(?!\()|[^"\\$`])*+"|\\.|[^'"\\();<>|&`\n])*+""",
    re.DOTALL,
)


def words_as_written(script: str) -> list[str] | None:
    """The words of the one command, or None if the script is anything more."""
    script = script.replace("\\\n", "").strip()
    try:
        words = shlex.split(script, comments=True) if _ONE_COMMAND.fullmatch(script) else []
    except ValueError:  # shlex takes a `#` inside a word for a comment, too
        words = []
    return words if words and "=" not in words[0] else None


def expanded_words(script: str, environment: dict[str, str]) -> tuple[str, ...]:
    """The words that the shell makes of one command, with its variables and globs expanded."""
    run = ShellRun(f"printf '%s\\0' {script.strip()}", (), environment, TIMEOUT)
    printed = b"".join(run.output())
    if run.status != 0:
        said = excerpt(run.stderr.decode(errors="replace").strip())
        raise Refused(f"the shell could not expand the words of `run`: {said}")
    return tuple(map(os.fsdecode, printed.split(b"\0")[:-1]))
