"""Writing to stdout and stderr. Nothing is buffered, and a failed write is never an exception."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from idemrun.core.errors import REFUSED
from idemrun.core.notices import Caution, Notice
from idemrun.core.quoting import Paste, printable
from idemrun.system import stdio

_PIECE = 64 * 1024


def as_text(lines: Iterable[str]) -> str:
    """Join lines, without wrapping. Lines to paste are set apart, so they are easy to select."""
    shown: list[str] = []
    after_paste = False
    for line in lines:
        is_paste = isinstance(line, Paste)
        if line and (is_paste != after_paste):
            shown.append("")
        shown.append(f"  {line}" if is_paste else printable(line))
        after_paste = is_paste
    return "".join(f"{line}\n" for line in shown)


def say(headline: str, *more: str) -> None:
    """Print a message on stderr."""
    stdio.try_write(2, stdio.fresh_line() + as_text([f"idemrun: {headline}", *more]).encode())


def say_about(subject: str, lines: Sequence[str]) -> None:
    """Print a message from `idemrun.wording`, with its subject, such as a key, in front."""
    say(f"{subject}: {lines[0]}", *lines[1:])


def notifier(subject: str | None = None, quiet: bool = False) -> Callable[[Notice], None]:
    """A function that prints the engine's notices. With `quiet`, it prints only warnings."""

    def tell(notice: Notice) -> None:
        from idemrun.wording.notice_lines import describe

        if not quiet or isinstance(notice, Caution):
            say(f"{subject}: {describe(notice)}" if subject else describe(notice))

    return tell


def write(data: bytes) -> bool:
    """Write to stdout. If that fails, warn and return False, unless the reader simply left."""
    warnings = stdio.loss(stdio.try_write(1, data))
    for warning in warnings:
        say(f"warning: {warning}")
    return not warnings


def write_lines(lines: Iterable[str]) -> bool:
    """As `write`, for any number of lines, of which only a few are held at a time."""
    remaining = iter(lines)
    while some := list(islice(remaining, 1000)):
        if not write("\n".join([*some, ""]).encode()):
            return False
    return True


def show(*lines: str) -> int:
    """Print a command's answer on stdout. Returns 0, or the exit status for a failed write."""
    return 0 if not lines or write(as_text(lines).encode()) else REFUSED


def decode_in_pieces(data: bytes) -> Iterator[str]:
    """Decode UTF-8 piece by piece, since megabytes of text grow several times once escaped."""
    pieces = (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
    return codecs.iterdecode(pieces, "utf-8")


def show_json(fields: Mapping[str, object]) -> int:
    """Print one object on one line. A value given as bytes is UTF-8 text, of any length.

    Such a value is escaped in pieces here, because JSON encoders, even streaming ones, escape a
    string whole, which takes many times its size in memory.
    """
    import json

    text = ""
    for name, value in fields.items():
        text += f"{', ' if text else '{'}{json.dumps(name)}: "
        if not isinstance(value, bytes):
            text += json.dumps(value)
            continue
        text += '"'
        for piece in decode_in_pieces(value):
            if len(text) > _PIECE:
                if not write(text.encode()):
                    return REFUSED
                text = ""
            text += json.dumps(piece)[1:-1]
        text += '"'
    return 0 if write(f"{text}}}\n".encode()) else REFUSED
