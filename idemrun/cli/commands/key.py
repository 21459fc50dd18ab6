"""`idemrun key`: printing the key that a run with the same options would use."""

import time

from idemrun.cli.parse.parser import Request
from idemrun.cli.render import streams
from idemrun.core.errors import REFUSED
from idemrun.options import build, relations


def main(request: Request) -> int:
    if request.wrapped and build.is_auto(request.values):
        from idemrun.rules import auto

        calls = auto.calls(request.values, request.wrapped, time.time())
        listed = "".join(f"{call.job.key}\n" for call in calls)
        return 0 if streams.write(listed.encode()) else REFUSED
    relations.enforce(request.values, relations.ACTION)
    digests = build.inputs(request.values).digests
    key = build.key(request.values, request.wrapped or (), digests, time.time())
    return 0 if streams.write(f"{key}\n".encode()) else REFUSED
