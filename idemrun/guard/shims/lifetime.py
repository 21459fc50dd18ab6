"""Making the directory of shims, and removing old ones.

Nobody can tell when the last descendant of a guarded program has gone, and one that lost its shims
would go on unguarded. So a directory is named by a hash of its contents, is reused, and can be
swept away only after the host has restarted.
"""

import fcntl
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from idemrun.core import keys
from idemrun.core.errors import Refused, reason
from idemrun.guard.shims import contents
from idemrun.guard.shims.contents import File, ShimPlan
from idemrun.system import host, locks
from idemrun.system.home import Home

_NAME = re.compile(r"[0-9a-f]{24}")


def _places(home: Home) -> list[Path]:
    """The directories to try, in order.

    Root tries the temporary directory first: its descendants may change user, and their search of
    PATH would then silently pass over shims in root's private home.
    """
    places = [Path(state, "shims") for state in home.states]
    spare = Path(f"{home.spare}-shims")
    return [*places, spare] if os.geteuid() else [spare, *places]


def _is_ours(place: Path) -> bool:
    found = place.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid()


def make(plan: ShimPlan, home: Home) -> str:
    """Write the shims and return their directory, which is locked while a descendant has it."""
    name = keys.digest(repr(contents.files(plan, "")).encode())[:24]
    problems = []
    for place in _places(home):
        try:
            _prepare(place)
            _fill(place / name, contents.files(plan, str(place / name)))
        except OSError as error:
            problems.append(f"  {place}: {reason(error)}")
        else:
            return str(place / name)
    raise Refused("there is nowhere to keep the shims; set TMPDIR", *problems)


def _prepare(place: Path) -> None:
    if ":" in str(place):
        raise OSError("its name holds a colon, which PATH cannot")
    os.makedirs(place.parent, 0o700, exist_ok=True)
    _make_world_readable(place)


def _make_world_readable(directory: Path) -> None:
    directory.mkdir(0o755, exist_ok=True)
    if not _is_ours(directory):
        raise OSError("it is not a directory of this user's")
    directory.chmod(0o755)


def _fill(root: Path, files: dict[str, File]) -> None:
    """Lock `root` and write each missing or altered file. Other guards may do so at once."""
    while True:
        _make_world_readable(root)
        with suppress(FileNotFoundError):  # `sweep` has just removed the directory
            lock = locks.raised(os.open(root, os.O_RDONLY))
            with suppress(OSError):  # systemd-tmpfiles too spares a directory that is locked
                fcntl.flock(lock, fcntl.LOCK_SH)
            if os.path.samestat(os.fstat(lock), root.stat()):
                break
    os.utime(root)
    for name, file in files.items():
        _write(root / name, file)
    # A search of PATH passes over a shim that it cannot use, and says nothing.
    if not os.access(root / "bin" / host.SHIM_MARKER, os.X_OK):
        raise OSError("it is mounted noexec")
    os.set_inheritable(lock, True)


def _write(path: Path, file: File) -> None:
    with suppress(OSError):
        if path.read_bytes() == file.data and stat.S_IMODE(path.stat().st_mode) == file.mode:
            return
    _make_world_readable(path.parent)
    temporary = path.with_name(f".{host.token()}.tmp")
    temporary.touch(0o600)
    temporary.write_bytes(file.data)
    temporary.chmod(file.mode)
    temporary.rename(path)


def sweep(home: Home, apply: bool) -> list[str]:
    """Name, and with `apply` remove, the shims that no guard has started with since the boot."""
    booted, stale = time.time() - host.uptime(), []
    for root in _shim_directories(home):
        with suppress(OSError):
            lock = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_mtime < booted:
                    if apply:
                        shutil.rmtree(root)
                    stale.append(str(root))
            finally:
                os.close(lock)
    return stale


def _shim_directories(home: Home) -> Iterator[Path]:
    for place in _places(home):
        with suppress(OSError):
            if _is_ours(place):
                yield from sorted(root for root in place.iterdir() if _NAME.fullmatch(root.name))
