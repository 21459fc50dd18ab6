"""The files in a directory of shims.

A shim is a script that has a program's name and comes before it on PATH, so that guard sees the
program's calls. The files hold all that a call needs, so that nothing depends on the caller's
directory or environment. Only a ledger's password is left to the environment, because the files
stay on disk.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from idemrun.rules import rulebook
from idemrun.rules.rulebook import ListedRule
from idemrun.system import host

_HERE = Path(__file__).absolute().parent
INSIDE = "IDEMRUN_UNSHIMMED"  # set within a guarded call, where no shell may bring the shims back


class File(NamedTuple):
    data: bytes
    mode: int


class ShimPlan(NamedTuple):
    """What the shims do: they call `main` in `module` with the rules' path and `settings`."""

    task: str
    names: Sequence[str]  # of all the rules in force
    entries: Sequence[ListedRule]
    matches: Sequence[Sequence[str]]
    module: str
    settings: Mapping[str, object]


def locate(program: str) -> str | None:
    found = shutil.which(program, path=host.unshimmed_path())
    return found and os.path.abspath(found)


def files(plan: ShimPlan, root: str) -> dict[str, File]:
    """Every file of the directory `root`, by its path within that directory."""
    marker = json.dumps({"task": plan.task, "rules": list(plan.names)})
    found = {
        "rules.yaml": File(rulebook.dump(plan.entries), 0o600),  # these two may hold secret URLs
        "entry.py": File(_entry(plan, f"{root}/rules.yaml").encode(), 0o600),
        f"bin/{host.SHIM_MARKER}": File(marker.encode(), 0o755),
    }
    watched = {"git"} if any(entry.rule.watches_pushes for entry in plan.entries) else set()
    for program in sorted(watched | {match[0] for match in plan.matches}):
        if real := locate(program):
            own = [match[1:] for match in plan.matches if match[0] == program]
            found[f"bin/{program}"] = File(
                _shim(root, program, real, own, program in watched), 0o755
            )
    return found | {name: File(data, 0o644) for name, data in _start_up_files(root).items()}


def environment(root: str) -> dict[str, str]:
    """The variables that make a program, and any shell that it starts, use the shims."""
    return {
        "PATH": f"{root}/bin:{host.search_path()}",
        "BASH_ENV": re.sub(r"([$`\\])", r"\\\1", f"{root}/bash_env"),  # which bash expands
        "ZDOTDIR": f"{root}/zsh",
    }


def _entry(plan: ShimPlan, rules: str) -> str:
    """The source of entry.py, which imports this same idemrun whatever PYTHONPATH says later."""
    path = [os.path.abspath(name) for name in sys.path[0 if sys.flags.safe_path else 1 :]]
    path.append(str(_HERE.parents[2]))
    call = f"main({rules!a}, **{dict(plan.settings)!a})"
    return f"import sys\nsys.path[:] = {path!a}\nfrom {plan.module} import main\n{call}\n"


def _filled(template: str, parts: Mapping[str, str]) -> bytes:
    text = (_HERE / template).read_text()
    return os.fsencode(re.sub("@([A-Z]+)@", lambda found: parts[found[1]], text))


def _shim(root: str, program: str, real: str, matches: list[Sequence[str]], pushes: bool) -> bytes:
    settings = {
        "program": program,
        "real": real,  # for when PATH no longer leads to it
        "own": f"{root}/bin",
        "marker": host.SHIM_MARKER,
        "python": sys.executable,
        "entry": f"{root}/entry.py",
    }
    wanted = (shlex.quote("".join(f"{word} " for word in words)) for words in matches)
    tests = [f'_idemrun_may_match {words} "$@"' for words in wanted]
    parts = {
        "PUSHES": _push_screen(root, real) if pushes else "",
        "SETTINGS": "\n".join(f"_idemrun_{n}={shlex.quote(v)}" for n, v in settings.items()),
        "MATCHES": " ||\n    ".join(tests + ['[ -n "$_idemrun_is_push" ]'] * pushes),
    }
    return _filled("shim.sh", parts)


def _push_screen(root: str, git: str) -> str:
    from idemrun.checks.question import TIMEOUT
    from idemrun.rules.programs.git_push import VALUED, Git

    built_in = Git((git,), TIMEOUT).run("--list-cmds=builtins").stdout.split()
    parts = {
        "BUILTINS": shlex.quote(f" {' '.join(built_in)} "),
        "VALUED": " | ".join(f":{option}" for option in VALUED),
        "RESTORE": shlex.quote(f"PATH={shlex.quote(f'{root}/bin')}:$PATH; "),
    }
    return f"\n{os.fsdecode(_filled('git_push.sh', parts))}"


def _start_up_files(root: str) -> dict[str, bytes]:
    """Start-up files for bash and zsh that keep the shims on PATH.

    Each takes the place of the user's own file, or of an outer guard's, and runs that file too.
    """
    bash_env = os.path.expanduser(os.environ.get("BASH_ENV", "")).replace('"', '\\"')
    shared = {"BIN": shlex.quote(f"{root}/bin"), "INSIDE": INSIDE}
    found = {"bash_env": _filled("bash_env.sh", {**shared, "THEIRS": f'"{bash_env}"'})}
    shared |= {"OURS": shlex.quote(f"{root}/zsh"), "KEPT": f"_idemrun_{os.path.basename(root)}"}
    shared["THEIRS"] = shlex.quote(os.environ.get("ZDOTDIR", ""))
    for name in (".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"):
        found[f"zsh/{name}"] = _filled("start_up.zsh", {**shared, "NAME": name})
    return found
