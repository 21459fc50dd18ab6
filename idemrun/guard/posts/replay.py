"""Giving a repeated POST the reply of the first, in whatever shape its caller wants it now.

The record's output is the first call's stdout, and its fingerprint says what shape that had.
"""

import binascii
import os
import re
from contextlib import suppress

from idemrun.core import keys
from idemrun.core.errors import Refused, reason
from idemrun.core.record import READING, Reading, Record
from idemrun.engine.attempt import amend_done
from idemrun.http.judge import STATUS
from idemrun.http.posts import Shape
from idemrun.ledger.ledger import Ledger

_BODY, _FORM = "httpBody", "httpBodyForm"  # details, for a body that is not simply the output
_WRITTEN = re.compile(r"%\{([^}]*)\}|%header\{|%time\{|%%|\\[nrt]")
_LITERAL = {"%%": "%", r"\n": "\n", r"\r": "\r", r"\t": "\t"}


class Unreproducible(Refused):
    pass


def fingerprint(shape: Shape) -> str:
    return keys.fingerprint(["stdout" if shape.to == "-" else "file", shape.write_out, *shape.form])


def keep(ledger: Ledger, done: Record, shape: Shape) -> None:
    """Add the body to the record of a success. Without it, a repeat that wants it stops."""
    with suppress(OSError):
        if (body := _body_given(done, shape, ledger.store.keep_output)) is not None:
            text = binascii.b2a_base64(body, newline=False).decode()
            details = {_BODY: text, _FORM: " ".join(shape.form)}
            amend_done(ledger, done, lambda record: record.detailed(details))


def _body_given(done: Record, shape: Shape, limit: int) -> bytes | None:
    if shape.to == "-":
        if not shape.write_out or done.output is None:
            return None
        tail = _written(shape.write_out, done)
        return done.output.removesuffix(tail) if done.output.endswith(tail) else None
    if not limit or not os.path.isfile(shape.to) or os.path.getsize(shape.to) > limit:
        return None
    with open(shape.to, "rb") as file:
        return file.read()


def reproduce(record: Record, shape: Shape) -> bytes | None:
    """Write the caller's file, and return its stdout. None: it wants a body that was not kept."""
    if shape.lost:
        raise Unreproducible(f"what {shape.lost} writes is not kept")
    if (
        record.fingerprint == fingerprint(shape)
        and record.output is not None
        and _is_own_reply(record)
    ):
        tail, shown = record.output, False
    else:
        tail, shown = _written(shape.write_out, record), shape.to == "-"
    if not shown and shape.to in ("-", os.devnull):
        return tail
    if (body := _body(record, shape)) is None:
        if shown and not shape.write_out and not shape.form:
            return None
        raise Unreproducible("its reply was not kept in the form that this call asks for")
    if shown:
        return body + tail
    try:
        if shape.makes_directories:
            os.makedirs(os.path.dirname(shape.to) or ".", 0o750, exist_ok=True)
        with open(shape.to, "wb") as file:
            file.write(body)
    except OSError as error:
        raise Unreproducible(
            f"its reply cannot be written to {shape.to}: {reason(error)}"
        ) from None
    return tail


def _is_own_reply(record: Record) -> bool:
    """Whether the reply on record is what made it done, and not a person's ruling or a check."""
    return record.exit == 0 or record.details.get(READING) == Reading.EXISTS


def _body(record: Record, shape: Shape) -> bytes | None:
    if record.fingerprint == fingerprint(Shape(form=shape.form)) and _is_own_reply(record):
        return record.output
    if _BODY in record.details and record.details.get(_FORM) == " ".join(shape.form):
        with suppress(ValueError):
            return binascii.a2b_base64(record.details[_BODY])
    return None


def _written(write_out: str, record: Record) -> bytes:
    """What curl's --write-out would print, as far as the record can say."""
    status = record.details.get(STATUS) if _is_own_reply(record) else None
    known = {"http_code": status, "response_code": status, "exitcode": "0"}

    def value(found: re.Match[str]) -> str:
        if (text := _LITERAL.get(found[0]) or known.get(found[1])) is None:
            raise Unreproducible(f"{found[0]} in --write-out was not kept")
        return text

    return os.fsencode(_WRITTEN.sub(value, write_out))
