"""All the SQL of one psql command: what identifies it, and the parts in which it is run."""

import re
from collections.abc import Callable
from typing import NamedTuple

from idemrun.sql.arguments import Arguments
from idemrun.sql.cutter import Cutter, Piece, UnsafeAtLine, WitnessStep
from idemrun.sql.sources import from_option

_PSQLS_OWN = re.compile(
    r"ON_ERROR_STOP|ON_ERROR_ROLLBACK|AUTOCOMMIT|ECHO|ECHO_HIDDEN|QUIET|VERBOSITY|SHOW_CONTEXT"
)


class Script(NamedTuple):
    content: tuple[str, ...]  # what identifies the action: the SQL, and the -v values
    paths: tuple[str, ...]  # of the files that were read
    parts: tuple[Piece | WitnessStep, ...] = ()
    unsafe: str | None = None  # where and why it cannot have a witness; it has no parts then
    needs_standard_strings: bool = False
    is_ascii: bool = True
    data: tuple[str, ...] = ()  # the files that it copies in and does not write; "-" is stdin


def read(arguments: Arguments, read_stdin: Callable[[], bytes]) -> Script:
    """Read every file now, so that what runs is what was looked at."""
    sources = [from_option(option, value, read_stdin) for option, value in arguments.scripts]
    cutter, unsafe, parts = Cutter(arguments), None, tuple[Piece | WitnessStep, ...]()
    try:
        cutter.set_variables(arguments.variables)
        for source in sources:
            cutter.add(source)
        parts = cutter.finish()
    except UnsafeAtLine as error:
        unsafe = str(error)
    everything = [*sources, *cutter.included]
    written = cutter.written_among(cutter.data)
    values = sorted(
        f"-v {name}={value}"
        for name, value in arguments.variables.items()
        if value is not None and not _PSQLS_OWN.fullmatch(name)
    )
    return Script(
        (*(_normal(source.text) for source in everything), *values),
        tuple(source.name for source in everything),
        parts,
        unsafe,
        cutter.scanner.has_string_with_two_readings,
        all(source.text.isascii() for source in everything),
        tuple(path for path in cutter.data if path not in written),
    )


def _normal(text: str) -> str:
    r"""Without what differs between two checkouts or two dumps: line ends, and \restrict's key."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"(?m)^(\\(?:un)?restrict) \w+$", r"\1", text)
