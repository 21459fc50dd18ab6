"""`prune` lists the old records first and removes them afterwards. A run can come in between."""

import re

import pytest

from idemrun.engine import pruning
from idemrun.ledger.ledger import Ledger
from idemrun.ledger.local.local_store import LocalStore
from idemrun.system.home import Home

DAY = 86400
RUN = ("--key", "k", "--no-effect-on", "7")


@pytest.mark.parametrize(
    ("listed_after", "then", "status"),
    [
        pytest.param("exit 7", ":", 0, id="cleared, then done"),
        pytest.param("exit 7", "exit 3", 122, id="cleared, then in doubt"),
        pytest.param(":", ":", 0, id="done, then undone and done again"),
    ],
)
def test_a_key_that_came_back_into_use_after_it_was_listed_stays(box, listed_after, then, status):
    box.run(*RUN, "--", "sh", "-c", listed_after)
    box.path("k").write_text(re.sub(r'"20\d\d-', '"2001-', box.path("k").read_text()))
    ledger = Ledger(LocalStore(str(box.ledger)), Home((), str(box.tmp)))
    listed = pruning.find_old(ledger, DAY, None)
    assert [old.name for old in listed] == ["k"]
    box.run("resolve", "k", "--not-done", "--force").expect(0)
    box.run(*RUN, *box.effect(then))
    assert list(pruning.remove(ledger, listed)) == []
    box.run(*RUN, *box.effect()).expect(status)
    assert box.effects() == 1
