"""The exceptions of the Python API."""

from collections.abc import Iterable


class Error(Exception):
    """The base of idemrun's exceptions.

    `key` is the action's key, or None if the error came before that was known. `recovery` holds
    shell lines to paste.
    """

    def __init__(self, message: str, key: str | None = None, recovery: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.key = key
        self.recovery = [str(line) for line in recovery]

    def __str__(self) -> str:
        headline = f"{self.key}: {self.args[0]}" if self.key else self.args[0]
        return "\n  ".join([headline, *self.recovery])


class InDoubt(Error):
    """An attempt may have had its effect. Give a check, or resolve the key."""


class Busy(Error):
    """Another attempt has the key. The function was not called."""


class CannotTell(Error):
    """The check gave no answer. The function was not called, and nothing is in doubt."""


class Unrecorded(Error):
    """The function succeeded, but the ledger could not record that. Do not call it again."""

    value: object = None  # what it returned


class ResultLost(Error):
    """The action is done, but its value could not be stored."""


class Refused(Error):
    """Bad usage, or an unusable ledger or record. The function was not called."""
