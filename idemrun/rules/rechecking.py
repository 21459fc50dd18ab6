"""A rule's check as a function of one call's data, so that a later call can ask it too."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from idemrun.checks.asking import Subject, as_check
from idemrun.checks.question import Ask, Question
from idemrun.core import keys
from idemrun.core.decision import Check
from idemrun.engine.output import OutputRules
from idemrun.engine.recheck import Recheck
from idemrun.ledger.ledger import Ledger
from idemrun.options import build, table
from idemrun.options.rule_table import IDENTITY, RECHECK, REMEMBER
from idemrun.options.values import Values
from idemrun.rules import scripts

# Every way in which shell text can get at "$@". A false match only keeps more than is needed.
_READS_WORDS = re.compile(r"\$\{?[#!]?[@*#\d]|\b(for|getopts|source|eval)\b|(^|[\s;&|(])\.\s")


class CallData(NamedTuple):
    """All that a rule's check is told about one call."""

    variables: Mapping[str, str] = {}  # such as $identity and $opt_title
    words: Sequence[str] | None = ()  # "$@". None: they were not kept
    environment: Mapping[str, str] = {}
    period: str | None = None
    sources: Mapping[str, str] = {}  # for a variable that a rule's shell made, that shell's digest

    def bound(self, question: Question) -> Question:
        text, arguments = scripts.bound(question.shell, self.variables, self.words or ())
        return question._replace(shell=text, arguments=arguments)

    def read_by(self, shell: str) -> "CallData":
        """Only the data that this check reads, since a command line may hold a secret."""
        variables = {name: self.variables.get(name, "") for name in scripts.variables_in(shell)}
        words = self.words if _READS_WORDS.search(shell) else None
        return self._replace(variables=variables, words=words)

    def is_enough_for(self, shell: str) -> bool:
        has_words = self.words is not None or not _READS_WORDS.search(shell)
        return has_words and self.variables.keys() >= set(scripts.variables_in(shell))


class CodedCheck(NamedTuple):
    """The data and the check of a call, for a built-in rule whose check is written in Python."""

    data: object  # all that the check reads about the call, as JSON and with no secret
    ask_from: Callable[[Any], Ask | None]  # the check for an earlier call's data

    def recheck(self, values: Values, ledger: Ledger) -> Recheck | None:
        def check_from(key: str, kept: Any) -> Check | None:
            ask = self.ask_from(kept)
            return ask and as_check(Question(ask=ask), Subject(key), ledger, OutputRules())

        if not values.get(RECHECK):
            return None
        return Recheck(self.data if _keeps_data(values) else None, check_from)


def _keeps_data(values: Values) -> bool:
    return table.NO_EVIDENCE not in values and values.get(table.KEEP_OUTPUT) != 0


def recheck(
    values: Values,
    own: CallData | None,
    ledger: Ledger,
    with_secrets: Callable[[CallData], CallData] = lambda data: data,
) -> Recheck | None:
    """For a rule with these `values`. `own` is the present call's data, if that may be kept.

    `with_secrets` adds to an earlier call's data what was left out of it.
    """
    if not values.get(RECHECK) or (question := build.question(values)) is None:
        return None

    sources = _sources(values, question.shell)

    def check_from(key: str, kept: Any) -> Check | None:
        try:
            data = with_secrets(CallData(**kept))
        except TypeError:  # a later release wrote it
            return None
        # An `identity` that has been rewritten may print another form than the one that was kept.
        if not (data.is_enough_for(question.shell) and sources.items() <= data.sources.items()):
            return None
        subject = Subject(key, data.environment, data.period)
        return as_check(data.bound(question), subject, ledger, build.output_rules(values))

    if own is None or not _keeps_data(values):
        return Recheck(None, check_from)
    return Recheck(own.read_by(question.shell)._replace(sources=sources)._asdict(), check_from)


def _sources(values: Values, check: str) -> dict[str, str]:
    return {
        name: keys.digest_of_texts([values.get(field, "")])
        for name, field in (("identity", IDENTITY), (scripts.REMEMBERED, REMEMBER))
        if name in scripts.variables_in(check)
    }
