"""Make any shell command, or Python function, safe to run twice. See idemrun-python(7)."""

__version__ = "0.3.0"
__all__ = [
    "Busy",
    "CannotTell",
    "Error",
    "InDoubt",
    "Ledger",
    "Refused",
    "ResultLost",
    "Unrecorded",
]

TYPE_CHECKING = False  # not from `typing`, which the command line would then pay for
if TYPE_CHECKING:
    from idemrun.api.errors import (
        Busy,
        CannotTell,
        Error,
        InDoubt,
        Refused,
        ResultLost,
        Unrecorded,
    )
    from idemrun.api.public_ledger import Ledger
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'idemrun' has no attribute {name!r}")
        from idemrun.api import errors, public_ledger

        return public_ledger.Ledger if name == "Ledger" else getattr(errors, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
