"""Replacing this process with another program, which keeps our pid, terminal and descriptors."""

import errno
import os
import signal
from collections.abc import Mapping, Sequence


def become(name: str, command: Sequence[str], environment: Mapping[str, str]) -> OSError:
    """Execute the program `name` in place of this one. Returns the error if that fails."""
    ignored = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and exec would keep that
    for number in ignored:
        signal.signal(number, signal.SIG_DFL)
    try:
        try:
            os.execvpe(name, list(command), environment)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no #! line, which is for the shell to recognise.
            os.execve("/bin/sh", ["sh", "-c", 'exec "$0" "$@"', name, *command[1:]], environment)
    except OSError as error:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)
        return error
