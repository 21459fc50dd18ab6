"""`idemrun status`: listing the keys that need attention, or all of them."""

import glob
import os
import re
import time

from idemrun.cli.commands import operator_arguments
from idemrun.cli.parse.parser import Request
from idemrun.cli.render import metrics, streams, tables
from idemrun.cli.render.key_conditions import grouped_next_steps, label, next_steps, result
from idemrun.core.errors import IN_DOUBT, REFUSED
from idemrun.core.quoting import excerpt, shell_option
from idemrun.engine import matching_doubts
from idemrun.engine.survey import Condition, Scope, Survey, SurveyedKey, survey
from idemrun.ledger import codec
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.store import Store
from idemrun.options import build, relations
from idemrun.options.operator_table import (
    ALL,
    EXPECT,
    FAILED,
    MATCH,
    MAX_AGE,
    PROMETHEUS,
    Glob,
)
from idemrun.options.table import JSON, KEY, NEED_LEDGER
from idemrun.options.values import Values
from idemrun.wording import attempt_lines, paste, recovery

_MOST_WITH_OWN_LINES = 5
_FIRST_WORD = re.compile(r"[\W_]*[^\W_]+[\W_]")  # with the character that ends it
_HEADINGS = ("STATUS", "KEY", "AGE", "HOST", "RESULT", "NOTE")
_STYLES = {Condition.RUNNING: "cyan", Condition.DONE: "green", Condition.CLEARED: ""}


def main(request: Request) -> int:
    operator_arguments.refuse_words(request, "to choose keys, give --match")
    values = request.values
    relations.enforce(values, relations.STATUS)
    expected = _expected(values)
    scope = Scope(
        ALL in values, values.get(MATCH), values.get(MAX_AGE), FAILED in values, expected.values()
    )
    with operator_arguments.open_ledger(request, must_exist=True) as ledger:
        if NEED_LEDGER in values:
            ledger.refuse_if_new()
        store, found = (
            ledger.store,
            survey(ledger, operator_arguments.lease_watcher(request), scope),
        )
        if PROMETHEUS in values:
            # Exit 0 whatever the metrics say, or `status > new && mv new old` would hide bad news.
            return (
                0 if streams.write(metrics.text(found, store.place, expected).encode()) else REFUSED
            )
        failed = _print_json(found, store) if JSON in values else _print(found, ledger, values)
    return IN_DOUBT if found.needs_attention else failed


def _expected(values: Values) -> dict[str, str]:
    """Map each name given with --expect to its key, which under --per includes the period."""
    now, names = time.time(), values.get(EXPECT, ())
    return {name: build.key(values.having(KEY, name), (), (), now) for name in names}


def _row(item: SurveyedKey) -> list[tables.Cell]:
    record = item.record
    return [
        (label(item.condition), _STYLES.get(item.condition, "bold red")),
        (item.name, "bold"),
        attempt_lines.age(item.since),
        (record and record.host) or "",
        result(item),
        excerpt((record and record.note) or "", 200),
    ]


def _print(found: Survey, ledger: Ledger, values: Values) -> int:
    store = ledger.store
    if found.items:
        tables.table(_HEADINGS, [_row(item) for item in found.items])
    lines = (
        ["", "The ledger has vanished.", *recovery.restore_ledger(store.address)]
        if found.vanished
        else []
    )
    lines += _next_steps(found.items, ledger, values.get(MATCH))
    counts = [f"{found.totals[each]} {label(each)}" for each in Condition if found.totals[each]]
    verdict = "" if found.needs_attention else "; nothing needs attention"
    nothing = "no key matches" if MATCH in values else "no records"
    totals = f"{', '.join(counts) or nothing} in {store.place}{verdict}"
    return streams.show(*lines, *([""] if found.items else []), totals)


def _next_steps(items: list[SurveyedKey], ledger: Ledger, given: Glob | None) -> list[str]:
    """Many keys of one job get one line of `resolve --match`, in place of two lines each."""
    in_doubt = (item for item in items if item.condition is Condition.IN_DOUBT)
    alike = {item.name for item in in_doubt if not matching_doubts.exemption(item, ledger)}
    if len(alike) <= _MOST_WITH_OWN_LINES or recovery.is_guarded():
        return grouped_next_steps(items, ledger.store)
    jobs = {given.text: alike} if given else _by_pattern(alike)
    lines = [
        "",
        f"{len(alike)} keys are in doubt. If they are a batch's, run its line with --reconcile.",
        "Keep a pattern to the keys of one job, since one job's check cannot speak for another.",
    ]
    for pattern, names in sorted(jobs.items()):
        lines += [
            f"To settle {len(names)} by hand, start from this line, which only lists them:",
            paste.idemrun("resolve", ledger.store.address, rest=shell_option("match", pattern)),
        ]
    if len(others := alike.difference(*jobs.values())) > _MOST_WITH_OWN_LINES:
        lines.append(
            f"{len(others)} keys may belong to different jobs. For the line that settles those of "
            "one job, give status a --match that fits only them."
        )
    else:
        alike -= others
    return lines + grouped_next_steps((i for i in items if i.name not in alike), ledger.store)


def _by_pattern(names: set[str]) -> dict[str, set[str]]:
    """The large groups of keys that have the same first word, each under a pattern for it alone.

    A pattern that spans two jobs would invite one ruling or check for both. The check of one job
    says "absent" about the keys of the other, which would then run again.
    """
    groups: dict[str, set[str]] = {}
    for name in names:
        if first_word := _FIRST_WORD.match(name):
            groups.setdefault(first_word[0], set()).add(name)
    return {
        glob.escape(os.path.commonprefix(list(group))) + "*": group  # noqa: RUF071 (no paths)
        for group in groups.values()
        if len(group) > _MOST_WITH_OWN_LINES
    }


def _print_json(found: Survey, store: Store) -> int:
    records = []
    for item in found.items:
        fields: dict[str, object] = {"slug": item.slug}
        fields |= {"key": item.key} if item.key else {}
        fields |= codec.fields(item.record) if item.record else {}
        fields |= {"status": item.condition, "record": store.locate(item.slug)}
        if item.condition.needs_attention:
            way = [*next_steps(item, store), *recovery.restore_if_vanished(store)]
            fields |= {"message": result(item), "recovery": recovery.prose_and_pastes(way)[1]}
        records.append(fields)
    totals = {condition: found.totals[condition] for condition in Condition}
    return streams.show_json({"totals": totals, "records": records})
