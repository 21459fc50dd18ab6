"""`idemrun key`."""

import time

from idemrun.cli.parse.command import Request
from idemrun.cli.render import streams
from idemrun.core.errors import REFUSED
from idemrun.options import build


def main(request: Request) -> int:
    build.refuse_contradictions(request.values)
    digests = build.inputs(request.values).digests
    key = build.key(request.values, request.wrapped or (), digests, time.time())
    return 0 if streams.write(f"{key}\n".encode()) else REFUSED
