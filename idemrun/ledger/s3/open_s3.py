"""Opens `s3://BUCKET/PREFIX`.

This module imports without botocore, so it can say that is missing.
"""

import re

from idemrun.core.errors import Refused
from idemrun.ledger.shared.backend import Backend, need_extra


def backend(place: str) -> Backend:
    bucket, _, path = place.removeprefix("s3://").partition("/")
    if not re.fullmatch(r"[A-Za-z0-9._-]+", bucket):  # not repeated: it may hold a secret
        raise Refused("expected s3://BUCKET/PREFIX; credentials and endpoint go in AWS_ variables")
    # Not `a//b` or `a/../b`, which some servers take for another prefix and some do not.
    parts = [part for part in path.split("/") if part]
    if {".", ".."} & set(parts) or not path.isprintable():
        raise Refused("the prefix must be printable text with no . or .. between its slashes")
    need_extra("s3", "botocore")
    from idemrun.ledger.s3.s3_backend import S3Backend

    return S3Backend(bucket, "/".join(parts))
