"""What `skip.py` shares with the full path. This imports nothing that Python has not already."""

import os
import sys

CI = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE", "CIRCLECI", "TF_BUILD", "JENKINS_URL")


def is_ci() -> bool:
    return any(os.environ.get(name, "") not in ("", "false") for name in CI)


def state_directory() -> str | None:
    """Where every platformdirs puts it, or None. Asking that takes a fifth of a whole run."""
    home, moved = os.environ.get("HOME", ""), os.environ.get("XDG_STATE_HOME")
    below = {"linux": ".local/state", "darwin": "Library/Application Support"}.get(sys.platform)
    if not below or not home.startswith("/") or (moved and sys.platform == "darwin"):
        return None
    base = moved or f"{home.rstrip('/')}/{below}"
    return os.path.join(base, "idemrun") if base.startswith("/") else None


def spare_directory() -> str:
    temporary = os.environ.get("TMPDIR", "")
    return f"{temporary if temporary.startswith('/') else '/tmp'}/idemrun-{os.getuid()}"
