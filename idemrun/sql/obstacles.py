"""Why a script cannot run with a witness in this database, and what to do instead."""

from idemrun.core.errors import Refused
from idemrun.sql.cutter import TRICKY_ENCODINGS
from idemrun.sql.database import Facts
from idemrun.sql.script import Script
from idemrun.sql.witness import TABLE

_WITHOUT_WITNESS = (
    "To run it with no witness, leave out --auto, name it with --key, and give psql",
    "-v ON_ERROR_STOP=1. Once it has succeeded, run this line with --mark-applied.",
)
_SEE_GRANTS = "`man 7 idemrun-sql` gives the grants that it needs."


def refuse_to_read(facts: Facts) -> None:
    """Raise Refused if what this connection sees of the witnesses proves nothing."""
    if facts.is_standby:
        raise Refused("this server is a standby, which may lag behind; connect to the primary")
    if not facts.may_read:
        raise Refused(f"this role may not read {TABLE}", _SEE_GRANTS)


def to_write(facts: Facts) -> Refused | None:
    if facts.is_read_only:
        return Refused("this connection is read-only, so it cannot write a witness")
    if not facts.may_write:
        verb = "write to" if facts.has_table else "make the table"
        return Refused(f"this role may not {verb} {TABLE}", _SEE_GRANTS)
    return None


def to_run(script: Script, facts: Facts) -> Refused | None:
    why = script.unsafe
    if script.needs_standard_strings and not facts.has_standard_strings:
        why = why or r"standard_conforming_strings is off, and a string in the script holds \'"
    if not script.is_ascii and facts.encoding in TRICKY_ENCODINGS:
        why = why or f"in the client encoding {facts.encoding}, a letter can hide a quote"
    if why:
        return Refused(f"this script cannot have a witness: {why}", *_WITHOUT_WITNESS)
    return to_write(facts)
