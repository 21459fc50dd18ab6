"""Turning the output of an effect into its id and the bytes that its record keeps."""

from idemrun.core.ids import Finder, Matcher
from idemrun.core.light_typing import NamedTuple, Protocol
from idemrun.core.record import CLEARED, DONE, FAILED, READING, Result


class Output(Protocol):
    """What a command or a check printed, or what an MCP tool returned.

    These methods run between an effect and its record, so each must end quickly and raise nothing.
    """

    @property
    def is_intact(self) -> bool:
        """False if a part was lost by accident, as when memory ran out."""

    def fits(self, limit: int) -> bool:
        """Whether the output has at most `limit` bytes."""

    def texts(self) -> list[bytes]:
        """The parts of the output that are searched. The middle of a long one is in none."""

    def find(self, finder: Finder) -> str | None:
        """The id that `finder` finds, or None if the finder fails or takes too long."""

    def last_line(self) -> str | None: ...

    def whole(self, limit: int) -> bytes | None:
        """All of the output if it fits in `limit` bytes, and never a part."""


class OutputRules(NamedTuple):
    """What the user has said about an action's output."""

    find_id: Finder | None = None  # None: the id is the last line
    need_id: bool = False  # a success with no id leaves the key in doubt
    keep_output: int | None = None  # the most bytes to keep; None: the store's default
    no_effect_if: Matcher | None = None  # engine/replies.py says what these two mean
    exists_if: Matcher | None = None

    @property
    def has_patterns(self) -> bool:
        return bool(self.no_effect_if or self.exists_if)

    @property
    def is_secret(self) -> bool:
        """Whether the user asked to keep no output. Then even its last line is not recorded."""
        return self.keep_output == 0

    def limit(self, store_default: int) -> int:
        """The most bytes of output that a record may keep."""
        return store_default if self.keep_output is None else self.keep_output

    def id_in(self, output: Output) -> str | None:
        if self.find_id:
            return output.find(self.find_id)
        return None if self.is_secret else output.last_line()

    def with_id(self, result: Result, output: Output) -> Result:
        """Add the id that `output` shows. An attempt that had no effect has no id."""
        if result.state == CLEARED:
            return result._replace(remote_id=None)
        return result._replace(remote_id=self.id_in(output) or result.remote_id)

    def with_kept_output(self, result: Result, output: Output, store_default: int) -> Result:
        """Add the whole of `output`, or else a note that it was too long to keep."""
        limit = self.limit(store_default)
        kept = output.whole(limit) if limit else None
        return result._replace(output=kept, output_dropped=True if limit and kept is None else None)

    def lacks_id(self, result: Result) -> bool:
        """Whether `result` claims a success without the id that must prove it."""
        is_claimed = result.state == DONE and READING not in result.details
        return self.need_id and is_claimed and not result.remote_id

    def doubted_without_id(self, result: Result, how: str) -> Result:
        """Turn a success that lacks its id into doubt. `how` words that ending for the record."""
        return result._replace(state=FAILED, how=how) if self.lacks_id(result) else result
