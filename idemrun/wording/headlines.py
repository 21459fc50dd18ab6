"""The first sentence of each stop: what happened, and whether the effect was tried.

Every front end uses these sentences. `Terms` holds the few words in which front ends differ.
"""

from typing import NamedTuple

from idemrun.core.outcome import Ending


class Terms(NamedTuple):
    """The words that one front end uses for its kind of effect."""

    not_tried: str  # says that the effect was not tried this time
    joint: str = "; "  # stands between the reason for a stop and `not_tried`
    names_the_stop: bool = True  # False where the class of an exception does that

    def after(self, ending: Ending | None) -> "Terms":
        """For a stop that may come after the command was tried, which it must then not deny."""
        return self._replace(not_tried=f"the command {ending.how}") if ending else self


COMMAND = Terms("the command was not run")
RESOLVE = Terms("nothing was changed")
FUNCTION = Terms("the function was not called", names_the_stop=False)
TOOL_CALL = Terms("the call was not made", ", so ")
# For a sentence that has just named another call, after which "the call" would be unclear.
LATER_TOOL_CALL = TOOL_CALL._replace(not_tried="this one was not made")
LATER_COMMAND = COMMAND._replace(not_tried="this one was not run")

LATER_FUNCTION = FUNCTION._replace(not_tried="this one was not made")

MAY_HAVE_ACTED = "may have had its effect"
AFTER_OTHER_SUCCEEDED = (
    "If this call is that one in other words, the work is done: do not repeat it. "
    "Only if it is different work, make this call again, and it will run."
)


def _stop(terms: Terms, name: str, reason: str) -> str:
    label = f"{name}: " if terms.names_the_stop else ""
    return f"{label}{reason}{terms.joint}{terms.not_tried}"


def busy(terms: Terms, holder: str) -> str:
    """`holder` is a clause that says who has the key, such as "an attempt is alive"."""
    return _stop(terms, "busy", holder)


def in_doubt(terms: Terms, earlier: str, ending: str | None = None) -> str:
    """`earlier` names the attempt that is in doubt. `ending` says how it ended: "exited 1"."""
    subject = f"{earlier} {ending} and" if ending else earlier
    return _stop(terms, "IN DOUBT", f"{subject} {MAY_HAVE_ACTED}")


def other_succeeded(terms: Terms, earlier: str, with_id: str) -> str:
    """`earlier` names another call, which was in doubt until the check found its effect."""
    return f"{earlier} was cut short, but it SUCCEEDED{with_id}{terms.joint}{terms.not_tried}"


def cannot_tell(terms: Terms) -> str:
    return f"the check can't tell whether the effect exists{terms.joint}{terms.not_tried}"


def other_bytes(terms: Terms) -> str:
    return _stop(terms, "CONFLICT", "the name exists already, but with other bytes")


def done_but_absent(terms: Terms) -> str:
    return _stop(terms, "CONFLICT", "it is recorded as done, but the target does not have it")


def partly_committed(terms: Terms) -> str:
    return _stop(terms, "IN DOUBT", "the script makes its own commits, and only some were made")
