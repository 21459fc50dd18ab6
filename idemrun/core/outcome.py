"""What became of an action."""

from enum import StrEnum

from idemrun.core import errors
from idemrun.core.decision import Answer, Standing, Verdict
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import DONE, READING, Record


class Status(StrEnum):
    CREATED = "created"
    SKIPPED = "skipped"
    ALREADY_EXISTED = "already_existed"
    FAILED = "failed"
    BUSY = "busy"
    CANNOT_TELL = "cannot_tell"
    OTHER_SUCCEEDED = "other_succeeded"  # an earlier call, which this one may reword, is found done
    IN_DOUBT = "in_doubt"
    UNRECORDED = "unrecorded"
    REFUSED = "refused"
    WOULD_RUN = "would_run"
    # Only reconciling gives these two.
    NOT_RUN = "not_run"
    MISSING = "missing"  # it is recorded as done, but the check does not find it


_EXIT = {
    Status.BUSY: errors.NOT_NOW,
    Status.CANNOT_TELL: errors.NOT_NOW,
    Status.OTHER_SUCCEEDED: errors.NOT_NOW,
    Status.IN_DOUBT: errors.IN_DOUBT,
    Status.MISSING: errors.IN_DOUBT,
    Status.UNRECORDED: errors.UNRECORDED,
    Status.REFUSED: errors.REFUSED,
}


class Ending(NamedTuple):
    """How a command ended."""

    exit: int
    how: str  # completes "the command ..."
    signal: int = 0
    started: bool = True
    exited: bool = False  # it ended by itself, so `exit` is the status that it chose


class Outcome(NamedTuple):
    status: Status
    key: str
    record: Record | None = None
    ending: Ending | None = None  # only if this run tried the command
    row: Standing | None = None  # the row of the decision table, if the table was read
    verdict: Verdict = Verdict(Answer.NO_CHECK)
    error: errors.Refused | None = None
    rescued: bool = False  # a rescue copy holds what the ledger lacks
    rivals: tuple[Record, ...] = ()  # the successes of other attempts, which rescue copies held
    differs: bool = False  # the key was done with other arguments
    marked: bool = False  # an operator has said that it is done, and its witness was written
    accepted: bool = False  # `record` has taken on the present arguments in place of others
    said_it_exists: bool = False  # this run tried the effect, whose reply says it was there already
    warnings: tuple[str, ...] = ()

    @property
    def exit(self) -> int:
        if self.status is Status.FAILED and self.ending:
            return self.ending.exit
        return _EXIT.get(self.status, 0)

    @property
    def signal(self) -> int:
        """The signal that ended the command or kept it from starting, or 0."""
        return self.ending.signal if self.ending else 0

    @property
    def skipped(self) -> bool:
        return self.status in (Status.SKIPPED, Status.ALREADY_EXISTED)

    @property
    def done(self) -> bool:
        return self.skipped or self.status is Status.CREATED

    @property
    def is_contradicted(self) -> bool:
        """Whether it stopped because the target is not as the action or its `done` record says."""
        is_unlike = self.verdict.answer in (Answer.OTHER, Answer.PARTLY)
        denies = self.row is Standing.DONE_UNCONFIRMED or is_unlike
        return denies and self.status is Status.IN_DOUBT

    @property
    def is_recorded_done(self) -> bool:
        """Whether its record says `done`, even if a check or --strict has something against it."""
        return self.record is not None and self.record.state == DONE

    @property
    def remote_id(self) -> str | None:
        return (self.record and self.record.remote_id) or None

    @property
    def reading(self) -> str | None:
        """The `Reading` of the reply, if the record's latest attempt has one."""
        return self.record.details.get(READING) if self.record else None

    def warning(self, *lines: str) -> "Outcome":
        return self._replace(warnings=self.warnings + lines)
