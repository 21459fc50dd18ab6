r"""Turning a script and its witness into the files and arguments that psql is given.

psql reads private copies, so that a file which is edited meanwhile cannot change what runs. Each
copy keeps its file's name and line numbers, for psql's error messages. Our own lines go in a file
that reads those copies with \i, and that keeps psql silent while it runs anything else.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from idemrun.core.errors import Refused, reason
from idemrun.sql import witness
from idemrun.sql.arguments import Arguments
from idemrun.sql.cutter import Piece, WitnessStep
from idemrun.sql.script import Script
from idemrun.system import host

_HUSH = r"\set idemrun_quiet :QUIET \set QUIET on \set ECHO none \timing off"


@contextmanager
def staged(
    script: Script, arguments: Arguments, key: str, fingerprint: str
) -> Iterator[tuple[str, ...]]:
    """psql's arguments. The files that they name are deleted when the block ends."""
    run = host.token()
    sql = {
        WitnessStep.BEGIN: "BEGIN READ WRITE;\n",
        WitnessStep.CLAIM: witness.claim(key, fingerprint, run),
        WitnessStep.CONFIRM: witness.seal(key, run, is_complete=False),
        WitnessStep.RESTORE: witness.restore(key, fingerprint, run),
        WitnessStep.SEAL: witness.seal(key, run, is_complete=True),
        WitnessStep.COMMIT: "COMMIT;\n",
    }
    with ExitStack() as cleanup:
        try:
            made = tempfile.TemporaryDirectory(prefix="idemrun-", ignore_cleanup_errors=True)
            scripts = _write(Path(cleanup.enter_context(made)), script, sql)
        except OSError as error:
            raise Refused(f"cannot keep a copy of the SQL: {reason(error)}") from None
        yield arguments.with_scripts(("-X", "-v", "ON_ERROR_STOP=1", "-v", "ECHO=none", *scripts))


def _write(directory: Path, script: Script, sql: dict[WitnessStep, str]) -> list[str]:
    words, ours = list[str](), f"{_HUSH}\n{witness.MAKE_TABLE}"

    def saved(number: int, name: str, text: str) -> str:
        (path := directory / str(number) / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode("latin-1"))
        return str(path)

    for number, part in enumerate(script.parts):
        if isinstance(part, WitnessStep):
            ours += sql[part]
            continue
        source = part.source
        text = source.text[part.start : part.end]
        if source.is_command:
            ours += _as_the_user_left_it(part) + "\n"
            command = os.fsdecode(text.encode("latin-1"))
            words += ["-f", saved(number, "witness.sql", ours), "-c", command]
            ours = f"{_HUSH}\n"
        else:
            lines_before = "\n" * source.text.count("\n", 0, part.start)
            path = saved(number, os.path.basename(source.name), lines_before + text)
            # All on one line, which psql has read before it starts to echo lines again.
            ours += f"{_as_the_user_left_it(part)} \\i {_quoted(path)} {_HUSH}\n"
    return [*words, "-f", saved(len(script.parts), "witness.sql", ours)]


def _as_the_user_left_it(piece: Piece) -> str:
    # For a -c, "queries" prints what "all" does, and does not echo our next line.
    echo = "queries" if piece.source.is_command and piece.echo == "all" else piece.echo
    timing = "on" if piece.timing else "off"
    return rf"\timing {timing} \set QUIET :idemrun_quiet \set ECHO {_quoted(echo)}"


def _quoted(text: str) -> str:
    """An argument of a backslash command. Every unusual byte is written in octal."""
    escaped = re.sub(rb"[^\w/.-]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(text))
    return f"'{escaped.decode()}'"
