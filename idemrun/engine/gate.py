"""What must hold, besides an action's own record, before its intent may be written."""

from idemrun.core.action import Action
from idemrun.core.known import Known
from idemrun.core.light_typing import NamedTuple
from idemrun.engine.recheck import Recheck


class Obstacle(NamedTuple):
    """Another action that stands in the way, because it is done, in doubt or at work."""

    key: str
    known: Known | None = None  # None: someone holds its key and has not written yet


class Gate:
    """This gate lets every action pass. `series.SeriesGate` looks at a task's other calls."""

    recheck: Recheck | None = None  # how to ask the check about an obstacle that is in doubt
    is_once = False  # whether another action that is done stands for this one

    def marked(self, action: Action) -> Action:
        """The action, with the details by which the gate will know its records later."""
        return action

    def obstacle_before_check(self) -> Obstacle | None:
        """Asked first, with no key held, so that the check is not asked for nothing."""
        return None

    def admit(self) -> Obstacle | None:
        """Asked while the action's key is held. If there is no obstacle, the intent comes next."""
        return None

    def obstacle_in_sight(self) -> Obstacle | None:
        """What `admit` would meet, found without writing anything."""
        return None


OPEN = Gate()
