import os
import tempfile
from contextlib import closing

import pytest

from idemrun.ledger.places import open_ledger


@pytest.fixture
def ledger(request, make_ledger):
    """The sandbox's ledger, of the kind that `ledgers.on` names."""
    return make_ledger(request.param).use()


@pytest.fixture
def inside(box, monkeypatch):
    """Gives this process the sandbox's environment and directory."""
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", str(box.tmp))
    monkeypatch.chdir(box.work)


@pytest.fixture
def store(request, box, ledger):
    """The ledger, opened in this process."""
    request.getfixturevalue("inside")
    with closing(open_ledger(ledger.given)) as opened:
        yield opened.store
    assert not list(box.tmp.iterdir())
