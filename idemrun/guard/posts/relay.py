"""A program of its own, for a command that prints the head of an HTTP reply before the body.

    relay.py SHOW COMMAND...

It passes the output on, with the head only if SHOW is not empty, and gives a 429 an exit status.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

TOO_MANY_REQUESTS = 75  # EX_TEMPFAIL
_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


def main(show: str, *command: str) -> int:
    reader, writer = os.pipe()
    child = subprocess.Popen(command, stdout=writer, close_fds=False)
    os.close(writer)
    for number in _FORWARDED:
        signal.signal(number, lambda number, _: child.send_signal(number))
    with open(reader, "rb") as output:
        head = [output.readline()]
        while head[0].startswith(b"HTTP/") and head[-1].strip():
            head.append(output.readline())
        data = b"".join(head) if show or len(head) == 1 else b""
        while data or (data := output.read1()):
            data = data[os.write(1, data) :]
    if (status := child.wait()) < 0:
        with suppress(OSError):  # SIGKILL takes no handler
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    if status and re.match(rb"HTTP/\S+ 429\b", head[0]):
        return TOO_MANY_REQUESTS
    return 1 if status == TOO_MANY_REQUESTS else status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
