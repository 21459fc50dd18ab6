"""What the caller asked for, whatever kind of effect it is going to make."""

from typing import NamedTuple

SETTLE = 5.0
LEASE = 60.0
KEEP_OUTPUT = 64 * 1024


class Action(NamedTuple):
    key: str
    # What a record says about it.
    program: str | None = None
    fingerprint: str | None = None  # of its arguments
    command: tuple[str, ...] | None = None  # only if they may be stored
    note: str | None = None
    # How it is decided.
    is_file: bool = False  # so its effect may be half made, or be in another place
    settle: float | None = None  # None: not given, which matters on a shared ledger
    wait: float = 0.0
    lease: float = LEASE
    strict: bool = False
    need_ledger: bool = False
