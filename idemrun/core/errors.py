"""Exit statuses, and the errors that end a request early."""

UNRECORDED = 120
NOT_NOW = 121
IN_DOUBT = 122
TIMED_OUT = 124
REFUSED = 125
CANNOT_EXECUTE = 126
NOT_FOUND = 127

# Status: (meaning, what the caller should do). --help and the manual are made from this.
EXIT_STATUSES = {
    0: ("Done, now or before", "go on"),
    UNRECORDED: (
        "The command succeeded, but its record, promised file or needed id did not land, "
        "or its reply casts doubt on it",
        "not retry; follow the printed steps",
    ),
    NOT_NOW: (
        "Not now: the key is busy, or the check can't tell and nothing is in doubt",
        "try later. Under --serial, 121 can also mean `other_succeeded`: the check has just found "
        "the effect of an earlier call, which this one may be a rewording of. Making the call "
        "again then runs it, so do that only if it is new work",
    ),
    IN_DOUBT: (
        "An earlier attempt is in doubt, or the target holds something else; nothing was run",
        "give a working check, or resolve",
    ),
    TIMED_OUT: ("The command timed out, and is now in doubt", "run again with a check"),
    REFUSED: (
        "Refused: bad usage, or an unusable ledger or record; the command was not run",
        "fix the cause",
    ),
    CANNOT_EXECUTE: ("The command could not be started", "fix the command"),
    NOT_FOUND: ("The command was not found", "fix the command"),
}


class Refused(Exception):
    """The request cannot be served. The text names the cause; `advice` says what to type."""

    def __init__(self, cause: str, *advice: str) -> None:
        super().__init__(cause)
        self.advice = advice

    def at(self, where: str) -> "Refused":
        """A plain refusal with the same advice, led by a place such as FILE:LINE."""
        return Refused(f"{where}: {self}", *self.advice)


class Unreadable(Refused):
    """A record exists but cannot be understood, which is never the same as no record."""

    def __init__(self, location: str, problem: str) -> None:
        super().__init__(f"the record {location} cannot be used: {problem}")


class DamagedCopy(Refused):
    """A rescue copy exists but cannot be understood.

    This is not an Unreadable, because the remedy for that error replaces the ledger's own record.
    """


class Obstructed(Refused):
    """A file that is not idemrun's lies at the path of a key's lock file."""


class NoLedger(Refused):
    def __init__(self, place: str) -> None:
        super().__init__(f"there is no ledger at {place}")
        self.place = place


class Changed(Refused):
    """The key is done, but with another command, row, variable or input."""


class OtherArguments(Changed):
    """The key is done, but for another command than this one."""

    def __init__(self) -> None:
        super().__init__("this key was done with different arguments")


class NeedsForce(Refused):
    """A person's ruling, given with `resolve`, looks like a mistake and is taken only if forced."""


class NoRecord(NeedsForce):
    def __init__(self, place: str) -> None:
        super().__init__(f"no record of this key in {place}")


class AlreadyDone(NeedsForce):
    def __init__(self) -> None:
        super().__init__("it is recorded as done")


class OtherId(NeedsForce):
    def __init__(self, remote_id: str) -> None:
        super().__init__(f"it is already done with the id {remote_id}")


class Overtaken(Refused):
    """A ruling on an attempt that is no longer the latest."""

    def __init__(self) -> None:
        super().__init__("another attempt has been made meanwhile; look at the key again")


class Vanished(Refused):
    """A ledger directory that was in use is gone."""

    def __init__(self, place: str, witness: str) -> None:
        super().__init__(f"the ledger {place} has vanished since the key {witness} ran in it")
        self.place = place


class MissingId(Refused):
    """A step of a plan reads the id of an earlier one, which has none."""

    def __init__(self, variable: str, key: str, place: str) -> None:
        super().__init__(f"it reads ${variable}, but the key {key} has no id")
        self.variable, self.key, self.place = variable, key, place


class UnsetVariable(Refused):
    """A check reads a variable of a batch, which will not be set for it."""

    def __init__(self, variable: str) -> None:
        super().__init__(
            f"the check reads ${variable}, which is not set here, so it would look for a blank",
            f"Write the value itself. If a blank will do, write ${{{variable}:-}}.",
        )
        self.variable = variable


class DoneWithoutId(Refused):
    """The caller cannot go on without the id of a key that is done, and its record has none."""

    def __init__(self, key: str) -> None:
        super().__init__(f"the key {key} is done, but has no id")


class WriteFailed(Refused):
    """A record may not have landed."""

    def __init__(self, location: str, reason: str) -> None:
        super().__init__(f"cannot write {location}: {reason}")
        self.reason = reason


class TooLarge(WriteFailed):
    """A record was not written, since it could not have been read again."""

    def __init__(self, slug: str) -> None:
        super().__init__(f"the record of {slug}", "it would grow past the limits of a record")


class Taken(WriteFailed):
    """A result came too late: its key now belongs to another attempt."""

    def __init__(self, location: str) -> None:
        super().__init__(location, "the key was taken over while the command ran")


class DryRunFailed(Refused):
    """A guarded program failed when it was asked what it would do. Its status is passed on."""

    def __init__(self, status: int, cause: str, *said: str) -> None:
        super().__init__(cause, *said)
        self.status = status


class Busy(Exception):
    """Another process or thread holds the key."""


class Conflict(Exception):
    """The record changed since it was read. Nothing was written: read it and decide again."""


class Interrupted(BaseException):
    """A signal asked idemrun to stop while no command was running."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


def reason(error: OSError) -> str:
    return error.strerror or str(error)
