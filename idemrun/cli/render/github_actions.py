"""--github: step outputs and annotations for GitHub Actions."""

import os

from idemrun.cli.render import streams
from idemrun.core.errors import reason
from idemrun.core.outcome import Outcome, Status
from idemrun.core.quoting import printable
from idemrun.system import host, stdio
from idemrun.wording import evidence_lines


def publish(outcome: Outcome, lines: list[str]) -> None:
    if outcome.status in (Status.UNRECORDED, Status.IN_DOUBT, Status.MISSING):
        text = "%0A".join(
            printable(line).replace("%", "%25")
            for line in (f"{outcome.key}: {lines[0]}", *evidence_lines.without_evidence(lines[1:]))
        )
        stdio.try_write(2, f"::error::{text}\n".encode())  # the runner reads both streams
    if not (path := os.environ.get("GITHUB_OUTPUT")):
        streams.say("warning: --github wrote no outputs, because GITHUB_OUTPUT is not set")
        return
    remote_id = (outcome.remote_id if outcome.done or outcome.ending else None) or ""
    end = host.token()  # an id with a line break must not be able to set another output
    id_line = f"id={remote_id}" if remote_id.isprintable() else f"id<<{end}\n{remote_id}\n{end}"
    try:
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"status={outcome.status}\n{id_line}\n")
    except OSError as error:
        streams.say(f"warning: --github cannot write {path}: {reason(error)}")
