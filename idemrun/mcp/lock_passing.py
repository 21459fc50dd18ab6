"""Keeping an attempt alive for as long as the server that was given its call.

A command inherits its attempt's lock. A server is older than any attempt, so it inherits a socket,
which it never reads, and the locks are sent to that. The kernel keeps a descriptor open while it
waits in a socket, and so until the last of the server's processes has gone, whatever becomes of us.
"""

import os
import socket
import threading

from idemrun.system import locks

_AT_ONCE = 200  # descriptors in one message, of which Linux allows 253


class LockPassing:
    def __init__(self) -> None:
        self._near, far = socket.socketpair()
        self.far = socket.socket(fileno=locks.raised(far.detach()))
        self._tied: set[int] = set()
        self._waiting = 0  # messages in the socket
        self._changing = threading.Lock()

    def tie(self, descriptor: int) -> None:
        """Keep this lock held while any of the server's processes lives, or until `untie`."""
        with self._changing:
            self._replace(self._tied | {descriptor})

    def untie(self, descriptor: int) -> None:
        with self._changing:
            self._replace(self._tied - {descriptor})

    def let_go(self) -> None:
        """Close our copy of the server's socket, so that only its processes keep the locks held."""
        with self._changing:
            self.far.close()

    def _replace(self, tied: set[int]) -> None:
        """Make `tied` the locks in the socket. The new set goes in first, so none is free in
        between.
        """
        if self.far.fileno() < 0:
            return
        old, descriptors = self._waiting, list(tied)
        for at in range(0, len(descriptors), _AT_ONCE):
            socket.send_fds(self._near, [b"."], descriptors[at : at + _AT_ONCE])
            self._waiting += 1
        self._tied = tied
        for _ in range(old):
            for copy in socket.recv_fds(self.far, 1, _AT_ONCE)[1]:
                os.close(copy)
            self._waiting -= 1
