"""A wrapper program for `gh api --include`, whose own exit status says too little.

Usage: gh_api_status.py SHOW ACCOUNT COMMAND...

It passes gh's output on, with the reply's headers only if SHOW is not empty, and exits 75 for HTTP
429. It also notices redirects, which gh follows, mostly with a GET, and shows only in its trace.
The last reply is then not about the POST: a 200 may be a login page, and a 429 may come after the
effect. So after a redirect it exits 1, unless the reply is 201.

To the descriptor ACCOUNT it writes the reply's status, or 0, and the number of redirects.
"""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

TOO_MANY_REQUESTS = 75  # EX_TEMPFAIL
_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_TRACE = re.compile(rb"\* Request (at|to|took) |\[git ")
_REDIRECTED = b"idemrun: gh followed a redirect, so this reply does not show that the POST worked\n"


def _say(line: bytes) -> None:
    with suppress(OSError):
        os.write(2, line)


def _count_requests(reader: int, show_trace: bool) -> int:
    count = 0
    with open(reader, "rb") as stderr:
        for line in stderr:
            count += line.startswith(b"* Request to ")
            if show_trace or not _TRACE.match(line):
                _say(line)
    return count


def main(show: str, account: str, *command: str) -> int:
    os.set_inheritable(int(account), False)
    tracing = os.environ.get("GH_DEBUG", "") not in ("", "0", "false", "no")
    environment = os.environ if tracing else {**os.environ, "GH_DEBUG": "1"}
    (reader, writer), (trace, tracer) = os.pipe(), os.pipe()
    child = subprocess.Popen(
        command, stdout=writer, stderr=tracer, env=environment, close_fds=False
    )
    os.close(writer)
    os.close(tracer)
    requests = ThreadPoolExecutor().submit(_count_requests, trace, tracing)
    for number in _FORWARDED:
        signal.signal(number, lambda number, _: child.send_signal(number))
    with open(reader, "rb") as output:
        head = [output.readline()]
        while head[0].startswith(b"HTTP/") and head[-1].strip():
            head.append(output.readline())
        data = b"".join(head) if show or len(head) == 1 else b""
        while data or (data := output.read1()):
            data = data[os.write(1, data) :]
    redirected = requests.result() > 1
    replied = re.match(rb"HTTP/\S+ (\d{3})\b", head[0])
    code = int(replied[1]) if replied else 0
    os.write(int(account), b"%d %d" % (code, max(requests.result() - 1, 0)))
    if (status := child.wait()) < 0:
        with suppress(OSError):  # SIGKILL takes no handler
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    if redirected and code != 201:  # no GET is answered "created"
        _say(_REDIRECTED)
        return 1
    if status and code == 429:
        return TOO_MANY_REQUESTS
    return 1 if status == TOO_MANY_REQUESTS else status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
