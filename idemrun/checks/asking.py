"""Making the engine's `Check` from a `Question`, and the environment in which it is asked."""

from collections.abc import Mapping

from idemrun.checks.question import Question
from idemrun.core.decision import Check, Verdict
from idemrun.core.light_typing import NamedTuple
from idemrun.core.record import Record
from idemrun.engine.output import OutputRules
from idemrun.ledger.ledger import Ledger
from idemrun.system import host, lineage


class Subject(NamedTuple):
    """The action that a check is asked about, as the check and the command are told of it."""

    key: str
    variables: Mapping[str, str] = {}  # added to the environment
    period: str | None = None
    control: str | None = None  # unless `period` is the current one, a period far in the future

    def environment(self, ledger: Ledger, attempt: int) -> dict[str, str]:
        ours = {"IDEMRUN_KEY": self.key, "IDEMRUN_ATTEMPT": str(attempt)}
        ours |= {"IDEMRUN_PERIOD": self.period} if self.period else {}
        whole = {**host.environment(), **self.variables, **ours}
        return lineage.marking(whole, ledger.mark(self.key))

    def in_period(self, period: str) -> "Subject":
        return self._replace(key=self.key.removesuffix(self.period or "") + period, period=period)


def as_check(
    question: Question | None, subject: Subject, ledger: Ledger, output: OutputRules
) -> Check | None:
    """`output` says how to find an id in what the check prints."""
    if question is None:
        return None

    def ask(about: Subject, earlier: Record | None) -> Verdict:
        from idemrun.checks import unset_variables, verdicts

        environment = about.environment(ledger, earlier.attempt + 1 if earlier else 1)
        unset_variables.refuse_unset(question.shell, environment)
        return verdicts.ask(question, environment, output, earlier)

    def check(earlier: Record | None) -> Verdict:
        if not (subject.period and subject.control):
            return ask(subject, earlier)
        from idemrun.checks.other_period import ask_warily

        return ask_warily(
            question,
            subject.period,
            subject.control,
            earlier,
            lambda period, record: ask(subject.in_period(period), record),
        )

    return check
