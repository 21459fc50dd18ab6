"""Running git, in the user's checkout to read its settings and in a scratch repository to work."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from idemrun.core.errors import reason
from idemrun.core.units import span
from idemrun.ledger.shared.backend import TIMEOUT, Fault
from idemrun.system import host

# git sets these for a hook or an alias. They would point our git at the user's repository.
_OF_THE_CHECKOUT = (
    *("GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_CONFIG"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"),
    *("GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_REPLACE_REF_BASE", "GIT_PREFIX"),
)
# Tracing would put headers in our messages. The others let a fetch pass over refs.
_UNWANTED = ("GIT_TRACE", "GIT_CURL_VERBOSE", "GIT_REF_PARANOIA", "GIT_SMART_HTTP")
_NOISE = ("hint:", "To ", "From ", "Done", "error: failed to push", "Please make sure", "and the")
# In a program that ignores SIGCHLD or reaps its own children, subprocess gives every status as 0.
# So a shell prints git's status. The trap makes that shell outlast a git that is clearing up.
_TELLING_ITS_STATUS = 'trap : TERM; git "$@"; printf %s "$0$?"'

# While git is being started we hold its ends of the pipes. A fork then would keep them open, and
# so hold up a renewal for as long as that child lives.
_no_forks = threading.RLock()
os.register_at_fork(
    before=_no_forks.acquire, after_in_parent=_no_forks.release, after_in_child=_no_forks.release
)


def environment() -> dict[str, str]:
    given = {name: value for name, value in os.environ.items() if not name.startswith(_UNWANTED)}
    # Under `guard`, a rule for `git push` could skip a record's write and call it a success.
    return {**given, "PATH": host.unshimmed_path(), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


@contextmanager
def scratch() -> Iterator[dict[str, str]]:
    """The environment for an empty repository.

    One for each request, so that threads share nothing and a crash seldom leaves one behind.
    """
    with ExitStack() as undo:
        try:
            made = tempfile.TemporaryDirectory(prefix="idemrun-git-", ignore_cleanup_errors=True)
            path = undo.enter_context(made)
            # As gitrepository-layout(5) has it; `git init` would be one more process to wait for.
            os.mkdir(f"{path}/objects")
            os.mkdir(f"{path}/refs")
            with open(f"{path}/HEAD", "wb") as head:
                head.write(b"ref: refs/heads/none\n")
        except OSError as error:
            raise Fault(f"cannot make a scratch repository in TMPDIR: {reason(error)}") from None
        kept = {name: text for name, text in environment().items() if name not in _OF_THE_CHECKOUT}
        yield {**kept, "GIT_DIR": path}


def run(
    arguments: Sequence[str], env: Mapping[str, str], data: bytes = b"", timeout: float = TIMEOUT
) -> bytes:
    """Run git and return its stdout. A Fault holds git's message, which the caller must redact."""
    mark = host.token()
    with _start([mark, *arguments], env, data) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Fault(f"git got no answer in {span(timeout)}") from None
        finally:
            _end(process)
    output, told, status = output.rpartition(mark.encode())
    if not told or status != b"0":
        ending = f"ended with status {status.decode()}" if told else "was killed"
        raise Fault(_complaint(errors) or f"git {ending}")
    return output


def _start(words: list[str], env: Mapping[str, str], data: bytes) -> "subprocess.Popen[bytes]":
    """Start git.

    Its stdin is a file, since a fork of this process would keep a pipe from ending.
    """
    if shutil.which("git", path=env["PATH"]) is None:
        raise Fault("cannot start git: it is not on PATH", lasting=True)
    try:
        with tempfile.TemporaryFile() as given:
            given.write(data)
            given.seek(0)
            with _no_forks:
                # A session of its own: Ctrl-C must not stop a write, nor git ask the terminal.
                return subprocess.Popen(
                    ["/bin/sh", "-c", _TELLING_ITS_STATUS, *words],
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=env,
                    cwd=None if _has_directory() else "/",
                    start_new_session=True,
                )
    except OSError as error:
        raise Fault(f"cannot start git: {reason(error)}", lasting=True) from None


def _has_directory() -> bool:
    """Whether the working directory exists. The command may have removed it, and git needs one."""
    with suppress(OSError):
        return os.path.isdir(os.getcwd())
    return False


def _end(process: "subprocess.Popen[bytes]") -> None:
    # TERM first: a git that is killed outright leaves a ref of a local remote locked.
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.returncode is None:
            with suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(2)


def _complaint(errors: bytes) -> str:
    lines = (" ".join(line.split()) for line in errors.decode(errors="replace").splitlines())
    telling = (
        line for line in lines if line not in ("", "remote:") and not line.startswith(_NOISE)
    )
    words = (line.removeprefix("fatal: ").removeprefix("error: ").rstrip(".") for line in telling)
    return "; ".join(list(dict.fromkeys(words))[:4])
