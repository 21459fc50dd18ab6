"""An interactive shell with idemrun's completion loaded, in which a test presses Tab."""

import shutil
from pathlib import Path

import pytest

from support import programs
from support.sandbox import IDEMRUN, quote
from support.terminal import Terminal

ROOT = Path(__file__).parents[2]
BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"
SHELLS = ("bash", "bash-completion", "zsh", "fish")

# Where each script goes under a prefix's share/, for its shell to find it.
INSTALLED = {
    "idemrun.bash": "bash-completion/completions/idemrun",
    "_idemrun": "zsh/site-functions/_idemrun",
    "idemrun.fish": "fish/vendor_completions.d/idemrun.fish",
}
_PROMPT = "ready%"


def share_from_checkout(box):
    share = box.root / "share"
    for name, place in INSTALLED.items():
        (share / place).parent.mkdir(parents=True)
        shutil.copy(ROOT / "completions" / name, share / place)
    return share


def _command(box, kind, share, setup):
    """Each loads the completion in the way that the manual gives for it."""
    program = programs.need(kind.partition("-")[0])
    if kind == "fish":
        # With this directory missing, fish would start indexing every man page in the background.
        (box.home / ".local/share/fish/generated_completions").mkdir(parents=True)
        (box.home / ".cache/fish/generated_completions").mkdir(parents=True)
        return [program, "-i", "-C", f"function fish_prompt; echo '{_PROMPT} '; end; {setup}"]
    if kind == "zsh":
        load = f"fpath=({quote(share)}/zsh/site-functions $fpath); autoload compinit; compinit -uD"
        (box.home / ".zshrc").write_text(f"{load}\nbindkey -e\nPS1='{_PROMPT}% '\n{setup}\n")
        return [program, "--no-globalrcs", "-i"]
    script = share / INSTALLED["idemrun.bash"]
    if kind == "bash-completion":
        script = BASH_COMPLETION
        if not Path(script).exists():
            (pytest.fail if programs.required else pytest.skip)("bash-completion is not installed")
    # Sourced by hand: with --rcfile, the system's bashrc might load bash-completion first.
    (box.home / "rc").write_text(f". {quote(script)}\nPS1='{_PROMPT} '\n{setup}\n")
    return [program, "--norc", "-i"]


class Shell:
    """Its `idemrun` answers `__keys` as the real one, and otherwise only notes its arguments.

    The real one is asked once for each ledger, so write the records before the first Tab.
    """

    def __init__(self, box, kind, share, setup="", real=IDEMRUN):
        self._noted = box.root / "arguments"
        box.script(
            "idemrun",
            'if [ "$1" = __keys ]; then\n'
            f'  answer={quote(box.root)}/keys-$(echo "$PWD $IDEMRUN_LEDGER $# $*" | cksum)\n'
            f'  [ -e "$answer" ] || {quote(real)} "$@" > "$answer" || exit\n'
            '  exec cat "$answer"\n'
            "fi\n"
            f"printf '%s\\0' \"$@\" > {quote(self._noted)}; echo arguments-noted",
        )
        env = {"XDG_DATA_DIRS": f"{share}:/usr/share", "fish_features": "no-query-term"}
        command = _command(box, kind, share, setup)
        self.terminal = Terminal(box, *command, columns=200, env=env)
        if kind.startswith("bash"):
            self.terminal.send(". ~/rc\r")
        self.terminal.expect(_PROMPT)

    def enter(self, typed):
        """The arguments that idemrun gets when `typed`, with its Tabs, follows its name."""
        self.terminal.send(f"idemrun {typed}\r")
        self.terminal.expect("arguments-noted")
        self.terminal.expect(_PROMPT)
        return self._noted.read_text().split("\0")[:-1]

    def close(self):
        self.terminal.hang_up()
