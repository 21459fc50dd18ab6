"""An action whose effect is a command."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from idemrun.checks.asking import Subject, as_check
from idemrun.checks.question import Ask, Question
from idemrun.core.action import Action
from idemrun.core.decision import Check
from idemrun.core.light_typing import TYPE_CHECKING, NamedTuple
from idemrun.core.record import Result
from idemrun.engine.gate import OPEN, Gate
from idemrun.engine.output import Output, OutputRules
from idemrun.engine.replies import Exchange
from idemrun.ledger.ledger import Ledger

if TYPE_CHECKING:
    from idemrun.command.stdout_buffer import StdoutBuffer

KILL_AFTER = 10.0


class Job(NamedTuple):
    action: Action
    command: tuple[str, ...]
    executable: str | None = None  # what to start, when that is not command[0] on PATH
    environment: Mapping[str, str] = {}  # added for the command and the check
    stdin: int | None = None  # a descriptor to give the command in place of the caller's
    stream: bool = True  # pass the command's stdout on
    question: Question | None = None
    gate: Gate = OPEN  # what else must hold before its intent
    asks_after_failure: bool = False  # if the command leaves doubt, ask the check at once
    verify: bool = False
    http: bool = False
    # For a request that another program than curl makes: what is known of it, given its stdout.
    exchange: Callable[[Output], Exchange] | None = None
    no_effect_on: frozenset[int] = frozenset()
    timeout: float | None = None
    kill_after: float = KILL_AFTER
    output: OutputRules = OutputRules()
    evidence: bool = True
    tty: bool = False
    period: str | None = None
    control: str | None = None  # unless `period` is the current one, a period far in the future
    stdout_buffer: "StdoutBuffer | None" = None  # where stdout waits, unless the command succeeds
    # Set if a rule made the job.
    rule: str | None = None
    is_keyed_by_rule: bool = False  # so the rule has said that calls with this key are the same
    shown: tuple[str, ...] | None = None  # the command for messages, without secrets or additions
    # The rule's last word on a try's result. It runs before the record, so it must do no I/O.
    rejudge: Callable[[Result], Result] | None = None
    # Given the command's environment, it makes the files that the command needs while it runs, and
    # gives the arguments that take the place of the command's own. It may raise Refused.
    stage: Callable[[dict[str, str]], AbstractContextManager[tuple[str, ...]]] | None = None
    mark: Ask | None = None  # under --mark-applied: writes the witness, in place of the command

    @property
    def key(self) -> str:
        return self.action.key

    @property
    def subject(self) -> Subject:
        return Subject(self.key, self.environment, self.period, self.control)

    def check(self, ledger: Ledger) -> Check | None:
        return as_check(self.question, self.subject, ledger, self.output)

    @property
    def trusts_curl(self) -> bool:
        """Whether the command is curl, and its exit status is all that will be looked at."""
        is_curl = self.command[0].rpartition("/")[2] == "curl"
        return is_curl and not (self.http or self.output.need_id)
