"""The directories on this host for the user's default ledger, rescue copies and other state."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

from idemrun import environment
from idemrun.core.errors import Refused
from idemrun.core.light_typing import NamedTuple
from idemrun.system import durable


class Home(NamedTuple):
    states: tuple[str, ...]  # state directories: none in a bare container, and two on some Macs
    spare: str  # used when no state directory can be written, as when it shares a full disk

    def default_ledger(self) -> str:
        ledgers = [f"{state}/ledger" for state in self.states]
        if not ledgers:
            raise Refused(
                "there is no home directory to keep the default ledger in",
                "Set HOME or XDG_STATE_HOME, or name a ledger with --ledger or IDEMRUN_LEDGER.",
            )
        if len(ledgers) > 1 and len(used := list(filter(os.path.isdir, ledgers))) > 0:
            if len(used) > 1 and not os.path.samefile(*used):
                raise Refused(
                    f"there are two default ledgers, {used[0]} and {used[1]}",
                    "Add one to the other with `idemrun copy` and move it away, or use --ledger.",
                )
            return used[0]
        return ledgers[0]

    def _places(self, name: str) -> Iterator[tuple[str, str]]:
        """Each place for the directory `name`, as (the directory that this user must own, the
        path).
        """
        for state in self.states:
            yield f"{state}/{name}", f"{state}/{name}"
        yield self.spare, self.spare if name == "rescue" else f"{self.spare}/{name}"

    def existing(self, name: str) -> list[str]:
        """The paths that may hold files of the kind `name`, such as "rescue". Creates nothing."""
        return [path for root, path in self._places(name) if _is_ours(root)]

    def made(self, name: str) -> Iterator[str]:
        """Yield each usable directory for files of the kind `name`, best first, creating it."""
        for root, path in self._places(name):
            with suppress(OSError):
                durable.make_directory(root)
                if _is_ours(root):
                    durable.make_directory(path)
                    yield path


def find() -> Home:
    state = environment.state_directory()
    return Home((state,) if state else _state_directories(), environment.spare_directory())


def _state_directories() -> tuple[str, ...]:
    import platformdirs

    states = []
    with suppress(RuntimeError, KeyError):  # neither HOME nor a passwd entry
        states.append(platformdirs.user_state_dir("idemrun"))
    if sys.platform == "darwin":  # where only newer versions of platformdirs honour the variable
        for base in ("~/Library/Application Support", os.environ.get("XDG_STATE_HOME", "")):
            states.append(os.path.join(os.path.expanduser(base), "idemrun"))
        states.sort(key=lambda state: not os.path.isdir(state))
    elif states and not states[0].startswith("/"):
        # A relative XDG_STATE_HOME is to be ignored, but older versions of platformdirs use it.
        states = [os.path.expanduser("~/.local/state/idemrun")]
    return tuple(dict.fromkeys(state for state in states if state.startswith("/")))


def _is_ours(root: str) -> bool:
    """Whether `root` is a directory that this user owns.

    In anyone else's directory, a planted file could make idemrun skip a command.
    """
    try:
        found = os.lstat(root)
    except OSError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()
