"""A psql that runs with no witness: whether its exit status can be trusted."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from idemrun.core.errors import Refused
from idemrun.sql import arguments
from idemrun.sql.variables import is_on

_STOPS = re.compile(rb"(?m)^[^-\w\n]*\\set\s+ON_ERROR_STOP[ \t]*(?:'?(?i:on|true|yes|1)\b|\r?$)")
_HEAD = 1 << 16


def hides_errors(command: Sequence[str], environment: Mapping[str, str]) -> bool:
    """Whether psql would go on after an SQL error, and could then exit 0."""
    try:
        given = arguments.parse(command[1:])
    except Refused:  # psql will refuse it too
        return False
    (option, first), *others = given.scripts
    if not given.runs_sql or is_on(given.variables.get("ON_ERROR_STOP")):
        return False
    if option == "-c":
        if not others or _STOPS.search(os.fsencode(first)):
            return False
    elif _sets_stop(first):
        return False
    start_up = environment.get("PSQLRC") or f"{environment.get('HOME')}/.psqlrc"
    return given.has("-X") or not _sets_stop(start_up)


def _sets_stop(path: str) -> bool:
    """Only a plain file is read, since reading a stream would take it from psql."""
    if os.path.isfile(path) and not path.startswith("/dev/"):
        with suppress(OSError), open(path, "rb") as file:
            return _STOPS.search(file.read(_HEAD)) is not None
    return False
