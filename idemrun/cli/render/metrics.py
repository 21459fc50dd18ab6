"""`idemrun status --prometheus`. The number of series does not grow with the ledger."""

import time
from collections.abc import Iterator, Mapping

from idemrun.core.quoting import printable
from idemrun.engine.survey import Condition, Survey


def text(found: Survey, place: str, expected: Mapping[str, str]) -> str:
    """The survey in Prometheus's text format.

    `expected` maps each name given with --expect to its key. The name is the label, because the key
    may hold a period, and would then start a new series every period.
    """
    now = time.time()
    doubts = [item.since or now for item in found.items if item.condition is Condition.IN_DOUBT]

    def gauge(name: str, meaning: str, values: Mapping[str, float]) -> Iterator[str]:
        yield f"# HELP idemrun_{name} {meaning}\n# TYPE idemrun_{name} gauge\n"
        for labels, value in values.items():
            yield f"idemrun_{name}{{ledger={_quoted(place)}{labels}}} {int(value)}\n"

    totals = {f",state={_quoted(each)}": found.totals[each] for each in Condition}
    done = {f",key={_quoted(name)}": key not in found.unmet for name, key in expected.items()}
    age = max(now - min(doubts, default=now), 0)
    return "".join(
        (
            *gauge("keys", "Keys in each state.", totals),
            *gauge(
                "oldest_doubt_age_seconds", "Since the oldest attempt in doubt began.", {"": age}
            ),
            *gauge("expected_done", "Whether a key given with --expect is done.", done),
            *gauge("needs_attention", "Whether anything does.", {"": found.needs_attention}),
            *gauge("status_timestamp_seconds", "When the ledger was read.", {"": now}),
        )
    )


def _quoted(label: str) -> str:
    return '"' + printable(label).replace("\\", "\\\\").replace('"', '\\"') + '"'
