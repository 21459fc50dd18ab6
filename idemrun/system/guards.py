"""What a process can learn about the `idemrun guard` commands that it runs under."""

import os

from idemrun.system import host

TASK = "IDEMRUN_GUARD"  # the variable that names the task of the innermost guard


def task() -> str | None:
    return os.environ.get(TASK) or None


def rules_by_task() -> dict[str, set[str]]:
    """The names of the rules in force for each task whose shims are on PATH."""
    import json

    found: dict[str, set[str]] = {}
    for directory in host.search_path().split(":"):
        try:
            with open(os.path.join(directory, host.SHIM_MARKER), "rb") as file:
                marker = json.load(file)
        except (OSError, ValueError):
            continue
        found.setdefault(marker["task"], set()).update(marker["rules"])
    return found
