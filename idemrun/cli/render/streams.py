"""Writing to stdout and stderr. Nothing is buffered, and a failed write is never an exception."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from idemrun.core.errors import REFUSED
from idemrun.core.notices import Notice, Untracked
from idemrun.core.quoting import Paste, printable
from idemrun.system import stdio

_PIECE = 64 * 1024


def block(lines: Iterable[str]) -> str:
    """Lines as text, never wrapped. Those to paste stand apart, so that they are easy to select."""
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
    stdio.try_write(2, block([f"idemrun: {headline}", *more]).encode())


def say_about(subject: str, lines: Sequence[str]) -> None:
    """Print a message from `idemrun.wording`, with its subject, such as a key, in front."""
    say(f"{subject}: {lines[0]}", *lines[1:])


def notifier(subject: str | None = None, quiet: bool = False) -> Callable[[Notice], None]:
    def tell(notice: Notice) -> None:
        from idemrun.wording.notice_lines import describe

        if not quiet or isinstance(notice, Untracked):
            say(f"{subject}: {describe(notice)}" if subject else describe(notice))

    return tell


def write(data: bytes) -> bool:
    """False, after a warning, if stdout was lost for any reason but a reader that left."""
    warnings = stdio.loss(stdio.try_write(1, data))
    for warning in warnings:
        say(f"warning: {warning}")
    return not warnings


def show(*lines: str) -> int:
    """Print what a command was asked for. Returns its exit status."""
    return 0 if not lines or write(block(lines).encode()) else REFUSED


def decoded(data: bytes) -> Iterator[str]:
    """In pieces, because megabytes of text take several times their size once escaped."""
    pieces = (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
    return codecs.iterdecode(pieces, "utf-8")


def show_json(fields: Mapping[str, object]) -> int:
    """One object on one line. A value in bytes is UTF-8 text, of any length.

    JSON encoders, streaming ones too, escape a string whole, which takes many times its size.
    """
    import json

    text = ""
    for name, value in fields.items():
        text += f"{', ' if text else '{'}{json.dumps(name)}: "
        if not isinstance(value, bytes):
            text += json.dumps(value)
            continue
        text += '"'
        for piece in decoded(value):
            if len(text) > _PIECE:
                if not write(text.encode()):
                    return REFUSED
                text = ""
            text += json.dumps(piece)[1:-1]
        text += '"'
    return 0 if write(f"{text}}}\n".encode()) else REFUSED
