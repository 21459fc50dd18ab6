"""The few fields of a `done` record that a skip needs, read without parsing the others."""

import re
from typing import NamedTuple

from idemrun.core.record import DONE
from idemrun.ledger import codec
from idemrun.system.plain_yaml import QUOTED, unquoted

# A sealed record is as idemrun wrote it: one field on each line, in a fixed order.
_START = re.compile(
    rf'version: 1\nslug: .*+\nkey: ({QUOTED})\nstate: "done"\nremoteId: ({QUOTED})\n'
    rf"createdAt: ({QUOTED})\n(?:.*+\n)*?fingerprint: ({QUOTED})\n"
)
_OUTPUT = re.compile(rf"\noutput: ({QUOTED})\n")
_ATTEMPT_ID = re.compile(r'attemptId: "(\w+)"\n')
_LARGEST = 64 * 1024


class Summary(NamedTuple):
    key: str
    remote_id: str
    created_at: str
    fingerprint: str
    output: bytes | None
    text: str  # the whole record

    def attempt_ids(self) -> list[str]:
        """Those of its latest attempt and of its history."""
        return _ATTEMPT_ID.findall(self.text)


def summary(data: bytes) -> Summary | None:
    """None unless it is a sealed `done` record of the usual kind. `codec.decode` reads any."""
    if len(data) > _LARGEST or codec.sealed_state(data) != DONE:
        return None
    if not (start := _START.match(text := data.decode())):
        return None
    output = None
    if (at := text.find("\noutput")) >= 0:
        if not (found := _OUTPUT.match(text, at)):  # it was dropped, or is kept in Base64
            return None
        output = unquoted(found[1]).encode()
    key, remote_id, created_at, fingerprint = map(unquoted, start.groups())
    return Summary(key, remote_id, created_at, fingerprint, output, text)
