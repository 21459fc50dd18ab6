"""Random histories make no duplicate and no false "done", and do once a rule is taken out.

tests/support/world.py is the model. tests/bench/model.py runs it for a million steps.
"""

import pytest

from idemrun.core import decision, known
from idemrun.core.decision import Decision, Standing
from idemrun.core.known import Weight
from idemrun.core.record import DONE, completed
from idemrun.core.units import moment
from idemrun.engine import inquiry
from idemrun.ledger import ledger
from idemrun.ledger.local import local_hold as local
from idemrun.ledger.shared import shared_hold as shared
from idemrun.ledger.shared.compare_and_swap import few_tries, with_nonce
from idemrun.ledger.shared.lease_observations import Moment
from idemrun.system import host

from support.world import SETTLE, explore


@pytest.mark.parametrize("is_shared", [False, True])
def test_no_history_makes_a_duplicate_or_a_false_done(tmp_path, is_shared):
    assert explore(tmp_path, range(150), is_shared) >= 3000


def no_intent(patch):
    patch.setattr(ledger.Held, "begin", lambda *_: None)
    patch.setattr(ledger.Held, "finish", lambda _, result: (result, None, False))


def copies_judged_by_number(patch):
    def weigh(copy, record):
        result = copy.record
        if record is None or (record.state != DONE and record.attempt < result.attempt):
            return Weight.LATER
        own = result.state == DONE and result.is_attempt_of(record) and not record.settled
        return Weight.LATER if own else Weight.SPENT

    for module in (known, ledger):
        patch.setattr(module, "weigh", weigh)


def copies_follow_a_link(patch):
    find = ledger.Rescue.find

    def under_any_name(rescue, slug):
        return [
            copy._replace(foreign=False)
            for at in range(len(rescue._folders))
            for copy in find(_turned(rescue, at), slug)
        ]

    def _turned(rescue, at):
        turned = ledger.Rescue(rescue._store, rescue._home)
        turned._folders = rescue._folders[at:]
        return turned

    patch.setattr(ledger.Rescue, "find", under_any_name)


def settle_by_the_wall_clock(patch):
    def left(_, record):
        return min(max(moment(record.ended_at) + SETTLE - host.stamp().time, 0), SETTLE)

    patch.setattr(inquiry, "_settle_left", left)


def no_settle_for_a_file(patch):
    row = (Decision.IN_DOUBT, Decision.IN_DOUBT, Decision.RUN, Decision.IN_DOUBT)
    patch.setitem(decision.TABLE, Standing.DOUBT_FILE, row)


def a_start_on_any_lease(patch):
    def claim(hold, intent, _):
        hold._writer.swap(with_nonce(intent), few_tries())
        return 0

    patch.setattr(shared.SharedHold, "_claim", claim)


def lease_observations_by_the_wall_clock(patch):
    patch.setattr(Moment, "now", lambda: Moment(host.stamp().time, host.stamp().time))


def no_fence(patch):
    patch.setattr(local.LocalHold, "_require_key", lambda _: None)


def a_late_result_replaces_all(patch):
    for module in (local, shared):
        patch.setattr(module, "completed", lambda ours, theirs: completed(ours, theirs) and ours)


@pytest.mark.parametrize(
    ("mutation", "is_shared", "seed", "finding"),
    [
        (no_intent, False, 3, "no licence"),
        (copies_judged_by_number, False, 1018, "a second effect|a ruling"),
        (copies_judged_by_number, True, 85, "a second effect|a ruling"),
        (copies_follow_a_link, False, 183, "with no effect|a second effect"),
        (settle_by_the_wall_clock, False, 48, "no licence"),
        (no_settle_for_a_file, False, 118, "no licence"),
        (a_start_on_any_lease, True, 0, "no licence"),
        (lease_observations_by_the_wall_clock, True, 1203, "silent early"),
        (no_fence, False, 36, "no licence|a ruling"),
        (a_late_result_replaces_all, False, 19, "a ruling"),
        (a_late_result_replaces_all, True, 13, "a ruling"),
    ],
)
def test_the_model_notices_a_missing_rule(
    tmp_path, monkeypatch, mutation, is_shared, seed, finding
):
    """`seed` only saves time: it is where a search from 0 first found it."""
    explore(tmp_path, [seed], is_shared)
    mutation(monkeypatch)
    with pytest.raises(AssertionError) as failure:
        explore(tmp_path, range(seed, seed + 3000), is_shared)
    assert any(words in str(failure.value) for words in finding.split("|")), failure.value
