"""`idemrun key`."""

from idemrun.cli.parse.commands import Request
from idemrun.cli.render import streams
from idemrun.core.errors import REFUSED
from idemrun.options import build


def main(request: Request) -> int:
    build.refuse_contradictions(request.values)
    key, _ = build.key(request.values, request.wrapped or ())
    return 0 if streams.write(f"{key}\n".encode()) else REFUSED
