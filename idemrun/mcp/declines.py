"""Noticing that the user has declined or dismissed a question that the server asked.

A server commonly answers such a call with an ordinary result, such as "not sent". That is no
success. It is no proof of "no effect" either, since the server may have acted before it asked.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from idemrun.mcp import wire
from idemrun.mcp.wire import Json

_REFUSALS = ("decline", "cancel")
WORDS = tuple(word.encode() for word in _REFUSALS)  # a line that has none of these is no refusal


def is_in(message: Json) -> bool:
    """Whether a client's message holds a refusal, as a reply or among the answers of a request."""
    answers = (message.get("result"), *wire.part(message, "params", "inputResponses").values())
    return any(wire.part(answer).get("action") in _REFUSALS for answer in answers)


class Declines:
    """Over stdio, a server's question does not say which call it belongs to.

    So a refusal that comes in a message of its own counts for every guarded call in flight.
    """

    def __init__(self) -> None:
        self._in_flight: set[threading.Event] = set()

    def notice(self, message: Json) -> None:
        """Call this for each message of the client, before the server gets it."""
        if message.get("method") != "tools/call" and is_in(message):
            for declined in self._in_flight.copy():
                declined.set()

    @contextmanager
    def watching(self) -> Iterator[threading.Event]:
        """Gives an event that is set if a refusal passes while the context is open."""
        self._in_flight.add(declined := threading.Event())
        try:
            yield declined
        finally:
            self._in_flight.discard(declined)
