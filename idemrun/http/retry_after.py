"""Whether an HTTP request is worth sending again, and how long the server asked us to wait."""

import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

from idemrun.core.record import CLEARED, READING, Record
from idemrun.http.judge import RETRY_AFTER, STATUS, is_refusal


def is_final(record: Record) -> bool:
    """The server refused the request itself, and would refuse it again."""
    if READING in record.details:  # the user has said that this reply is worth another try
        return False
    status = int(record.details.get(STATUS, 0))
    return record.state == CLEARED and is_refusal(status) and status != 429


def asked_for(details: Mapping[str, str]) -> float:
    """The seconds that Retry-After asks for, as a number or a date. Anything else gives 0."""
    text = details.get(RETRY_AFTER, "")
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return 0.0
    return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time(), 0.0)
